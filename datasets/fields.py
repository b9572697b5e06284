"""Plug-ins are dataclasses, with or without the decorator."""

import dataclasses
import inspect
from typing import Any, get_type_hints


def inherited_fields(cls: type) -> dict[str, Any]:
    inherited = {}
    for base in reversed(cls.__mro__[1:]):
        inherited |= getattr(base, "__dataclass_fields__", {})
    return inherited


def make_dataclass(cls: type, frozen: bool = False) -> None:
    """A plain dataclass would ignore `examples = 1000` in a subclass, for want of an annotation."""
    own = inspect.get_annotations(cls)
    if bare := (inherited_fields(cls).keys() & vars(cls).keys()) - own.keys():
        hints = get_type_hints(cls, include_extras=True)
        cls.__annotations__ = own | {name: hints[name] for name in sorted(bare)}
    dataclasses.dataclass(cls, kw_only=True, frozen=frozen)
