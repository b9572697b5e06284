"""Parameters that name a class of the user's own, as in `--set sampler=file.py:Class`."""

from functools import partial
from typing import Any, Self, get_args

from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from .discovery import Plugin, find, names_file


class Part[T](str):
    """A parameter of type `Part[Base]` takes a subclass of Base, or its `file.py:Class`.

    As text it is what the user wrote, for labels. Its class is loaded once, as the setting is
    read, and so every job runs the code whose digest its result is stored under.
    """

    plugin: Plugin[T]

    @classmethod
    def __get_pydantic_core_schema__(cls, hint: Any, handler: object) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(partial(cls._read, *get_args(hint)))

    @classmethod
    def _read(cls, base: type[T], value: object) -> Self:
        if isinstance(value, cls):
            return value
        if not (isinstance(value, type) or (isinstance(value, str) and names_file(value))):
            raise PydanticCustomError("part", "Input should be file.py:Class")
        plugin = find(value, base, "part")
        part = cls(value if isinstance(value, str) else plugin.name)
        part.plugin = plugin
        return part
