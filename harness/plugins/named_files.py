"""Parameters that name files. What those hold is part of a result's identity."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from ...datasets import fields
from ..contract import parameters
from ..system.files import digest, file_digest
from .parts import Part


def contents(instance: object) -> dict[str, Any]:
    """Parameters as JSON, with a digest for each file, folder or class that one names."""
    hints = get_type_hints(type(instance)) if fields.of(instance) else {}
    given = fields.values(instance)
    code = {name: [part.plugin.source()] for name, part in given.items() if isinstance(part, Part)}
    values = parameters.as_json(given)
    return {
        name: value if value in _choices(hints[name]) else _resolved(value)
        for name, value in values.items()
    } | code


def _choices(hint: Any) -> list[Any]:
    """A Literal's: `design="paper"` has nothing to do with a folder of that name."""
    if get_origin(hint) is Literal:
        return list(get_args(hint))
    return [choice for part in get_args(hint) for choice in _choices(part)]


def _resolved(value: Any) -> Any:
    match value:
        case dict():
            return {key: _resolved(item) for key, item in value.items()}
        case list():
            return [_resolved(item) for item in value]
        case str() if os.path.exists(name := os.path.expanduser(value)):  # noqa: PTH110, PTH111
            path = Path(name).resolve()
            if not Path.cwd().resolve().is_relative_to(path):  # "." is a place, and no data
                return [path.name, _held(path)]
    return value


def _held(path: Path) -> str:
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return digest(
        [(file.relative_to(path).as_posix(), _cached(file)) for file in files if file.is_file()]
    )


def _cached(file: Path) -> str:
    """A checkpoint of gigabytes is read once, however many seeds and settings name it."""
    status = file.stat()
    if status.st_size < 2**24:
        return file_digest(file)
    return _large_digest(file, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(256)
def _large_digest(file: Path, *status: int) -> str:
    return file_digest(file)
