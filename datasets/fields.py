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


def of(owner: Any) -> dict[str, dataclasses.Field]:
    return {field.name: field for field in dataclasses.fields(owner) if field.init}


def values(instance: Any) -> dict[str, Any]:
    return {name: getattr(instance, name) for name in of(instance)}


def defaults(cls: type) -> dict[str, Any]:
    found = {}
    for name, field in of(cls).items():
        if field.default is not dataclasses.MISSING:
            found[name] = field.default
        elif field.default_factory is not dataclasses.MISSING:
            found[name] = field.default_factory()
    return found


def changed(instance: Any) -> dict[str, Any]:
    """The fields that are not at their defaults."""
    usual = defaults(type(instance))
    return {k: v for k, v in values(instance).items() if k not in usual or v != usual[k]}
