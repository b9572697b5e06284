"""Dataclass fields as typed parameters: checked, read from text, and written as JSON."""

import inspect
import json
from collections.abc import Mapping
from types import GenericAlias
from typing import Annotated, Any, dataclass_transform, get_type_hints

from annotated_types import Ge, Gt
from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from ...datasets import fields
from ...datasets.errors import InputError, unknown

Count = Annotated[int, Ge(1)]
Positive = Annotated[float, Gt(0)]

_HARNESS = "sortofclevr.harness."
_SHOULD = "Input should be "
_CONFIG = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)


@dataclass_transform(kw_only_default=True)
class Parameterised:
    """Every subclass is a dataclass, with or without the decorator."""

    def __init_subclass__(cls, root: bool = False) -> None:
        if root:  # its annotations are attributes that the harness sets
            return
        own = inspect.get_annotations(cls)
        inherited = fields.inherited_fields(cls)
        fields.make_dataclass(cls)
        ours = [base for base in cls.__mro__[1:] if base.__module__.startswith(_HARNESS)]
        taken = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}
        for name in (own.keys() & fields.of(cls).keys() & taken) - inherited.keys():
            raise InputError(f"The harness uses the name {name!r} itself. Rename that parameter.")


def as_json(parameters: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return to_jsonable_python(dict(parameters))
    except ValueError as error:
        raise InputError(f"Parameters must be plain values, to be stored: {error}.") from None


def convert(cls: type, settings: Mapping[str, Any], label: str) -> dict[str, Any]:
    """Settings, whether text or values, as the types that `cls` declares for them."""
    hints = get_type_hints(cls, include_extras=True) if settings else {}
    for name in settings:
        if name not in fields.of(cls):
            raise unknown(f"parameter of {label}", name, fields.of(cls))
    return {
        name: _convert(hints[name], value, f"{label}: {name}") for name, value in settings.items()
    }


def create[T](cls: type[T], settings: Mapping[str, Any], label: str) -> T:
    settings = convert(cls, settings, label)
    if missing := fields.of(cls).keys() - fields.defaults(cls).keys() - settings.keys():
        raise InputError(f"{label} needs a value for {', '.join(sorted(missing))}.")
    return cls(**settings)


def _convert(hint: Any, value: Any, label: str) -> Any:
    readings = [value]
    if isinstance(value, str):
        try:
            readings.insert(0, json.loads("null" if value.lower() == "none" else value))
        except ValueError:
            readings.append(value.lower())
    # Inside a tuple, since pydantic takes no config for a hint that is itself a dataclass.
    wrapped: Any = GenericAlias(tuple, hint)
    adapter = TypeAdapter(wrapped, config=_CONFIG)
    problems = []
    for reading in readings:
        try:
            return adapter.validate_python([reading])[0]
        except ValidationError as error:
            problems.append(_requirement(error))
    raise InputError(f"{label} cannot be {value!r}: {problems[0]}.")


def _requirement(error: ValidationError) -> str:
    """What every member of a union asks for, so that no valid choice is left out."""
    faults = error.errors()
    for fault in faults:
        if isinstance(cause := fault.get("ctx", {}).get("error"), InputError):
            raise cause  # a validator's own message is complete
    wanted = [fault["msg"].removeprefix(_SHOULD) for fault in faults if _SHOULD in fault["msg"]]
    if not wanted:
        return faults[0]["msg"].replace("Input should", "it must")
    return "it must be " + ", or ".join(dict.fromkeys(wanted))


def require_range(**options: tuple[int | None, int | None]) -> None:
    """Each option is (value, its limit). A value that is given must be from 1 to the limit."""
    for name, (value, most) in options.items():
        if value is not None and (value < 1 or (most is not None and value > most)):
            allowed = "at least 1" if most is None else f"from 1 to {most:,}"
            raise InputError(f"--{name.replace('_', '-')} must be {allowed}, not {value:,}.")
