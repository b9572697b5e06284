"""CLEVR's programs, which are lists of steps, to and from ours."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..errors import InputError
from ..language.programs import Program
from .schema import SCHEMA

MAX_STEPS = 200  # counting a step again each time that it is used. The longest real program has 25


class Step(NamedTuple):
    function: str
    inputs: tuple[int, ...]  # earlier steps
    words: tuple[str, ...]


_OURS = {
    "scene": "everything",
    "unique": "unique",
    "relate": "relate",
    "union": "or",
    "intersect": "and",
    "count": "count",
    "exist": "exists",
    "equal_integer": "as_many",
    "less_than": "fewer",
    "greater_than": "more",
    **{f"filter_{name}": "filter" for name in SCHEMA.attributes},
    **{f"query_{name}": name for name in SCHEMA.attributes},
    **{f"same_{name}": f"others_of_{name}" for name in SCHEMA.attributes},
    **{f"equal_{name}": f"equal_{name}" for name in SCHEMA.attributes},
}
_THEIRS = {ours: theirs for theirs, ours in _OURS.items()}
# The function that takes each word.
_TAKER = dict.fromkeys(SCHEMA.directions, "relate") | {
    word: f"filter_{name}" for name, words in SCHEMA.attributes.items() for word in words
}
_FAMILIES = {
    "count": "count",
    "exists": "exist",
    **dict.fromkeys(["as_many", "fewer", "more"], "compare-numbers"),
    **dict.fromkeys(SCHEMA.attributes, "query-attribute"),
    **{f"equal_{name}": "compare-attribute" for name in SCHEMA.attributes},
}


def family(program: Program) -> str:
    """Which of the five published types of question it is."""
    return _FAMILIES[program.operation]


def outline(step: Step) -> object:
    """Equal for two steps if either in place of the other changes no type, family or depth."""
    function, inputs, words = step
    valid = len(words) == 1 and _TAKER.get(words[0]) == function
    return (_OURS[function], inputs) if valid else step


def from_steps(steps: Sequence[Step]) -> Program:
    done: list[Program] = []
    sizes: list[int] = []
    for function, inputs, words in steps:
        if function not in _OURS:
            raise InputError(f"CLEVR has no function {function!r:.60}")
        if words and _TAKER.get(words[0]) != function:
            raise InputError(f"{function} cannot take the value {words[0]!r:.60}")
        arguments = list[Program | str](words)
        size = 1
        for n in inputs:
            if not isinstance(n, int):
                raise InputError(f"an input of step {len(done)} is {n!r:.40}, not a whole number")
            if not 0 <= n < len(done):
                raise InputError(f"step {len(done)} of its program takes no earlier step")
            arguments.append(done[n])
            size += sizes[n]
        if size > MAX_STEPS:
            raise InputError(f"its program is longer than the limit of {MAX_STEPS} steps")
        try:
            done.append(SCHEMA.table[_OURS[function]](*arguments))
        except TypeError as error:
            raise InputError(f"step {len(done)} of its program is ill-typed: {error}") from None
        sizes.append(size)
    if not done or done[-1].operation not in _FAMILIES:
        raise InputError("its program ends without an answer")
    return done[-1]


def to_steps(program: Program) -> list[dict[str, Any]]:
    """As the release's files have them."""
    steps: list[dict[str, Any]] = []

    def add(part: Program) -> int:
        words = [argument for argument in part.arguments if isinstance(argument, str)]
        inputs = [add(argument) for argument in part.arguments if not isinstance(argument, str)]
        function = _TAKER[words[0]] if words else _THEIRS[part.operation]
        steps.append({"function": function, "inputs": inputs, "value_inputs": words})
        return len(steps) - 1

    add(program)
    return steps
