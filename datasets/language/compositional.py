"""The compositional questions that suites ask, about any world's colours and shapes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from .everyday.questions import Everyday
from .geometry import HALVES, RELATIONS
from .phrases import Phrases, Rule, words
from .programs import Program
from .schema import call, comparing, op

Attributes = Sequence[str]  # what a noun phrase says, such as ("red", "square")


def such(attributes: Attributes, objects: Program | None = None) -> Program:
    """Those of the objects, or of the whole scene, that have the attributes."""
    for attribute in attributes:
        objects = call("filter", attribute, objects) if objects else call("find", attribute)
    return objects or call("everything")


def _of_such(operation: str) -> Callable[..., Program]:
    return lambda *described: call(operation, such(*described))


def _of_one(outer: str, inner: str) -> Callable[[Program], Program]:
    return lambda one: call(outer, call(inner, one))


def _nouns(suffix: str) -> list[Rule]:
    shape = f"{{shape{suffix}}}"
    return [
        Rule(f"object{suffix}", lambda: (), 3),
        Rule(shape, lambda shape: (shape,), 4),
        Rule(f"{{color}} object{suffix}", lambda color: (color,)),
        Rule(f"{{color}} {shape}", lambda color, shape: (color, shape), 0.5),
    ]


def is_among(one: Program, objects: Program) -> Program:
    return call("exists", call("and", call("unique", one), objects))


_ONE = [
    Rule("the {color} object", op("find"), 6),
    Rule("the {color} {shape}", lambda *both: such(both), 2),
    Rule("the {shape}", op("find"), 0.5),
    Rule("the object {place}", weight=3),
    Rule("the {shape} {place}", op("filter"), 5),
    Rule("the object closest to {one}", op("closest"), 1.5, hops=1),
    Rule("the object furthest from {one}", op("furthest"), 1.5, hops=1),
    Rule("the other object with the same shape as {one}", op("others_of_shape"), 1.5, hops=1),
]

_PLACE = [
    *(Rule(f"{text} {{one}}", op("relate", way), 4, hops=1) for text, way in RELATIONS.items()),
    *(Rule(f"in the {word} half", op("half", way)) for word, way in HALVES.items()),
]

_QUESTION = {
    "count": [
        Rule("How many {nouns} are {places}?", _of_such("count"), 8),
        Rule("How many {nouns} are there?", _of_such("count")),
        Rule(
            "How many other objects have the same shape as {one}?",
            _of_one("count", "others_of_shape"),
            hops=1,
        ),
    ],
    "exist": [
        Rule("Are there any {nouns} {places}?", _of_such("exists"), 8),
        Rule("Are there any {nouns}?", _of_such("exists"), 2),
        Rule(
            "Is the {color} object {place}?", lambda it, place: is_among(call("find", it), place), 6
        ),
        Rule(
            "Is there another object with the same shape as {one}?",
            _of_one("exists", "others_of_shape"),
            0.5,
            hops=1,
        ),
    ],
    "compare": [
        Rule("Are there more {group} than {group}?", partial(comparing, "more")),
        Rule("Are there fewer {group} than {group}?", partial(comparing, "fewer")),
        Rule("Are there exactly as many {group} as {group}?", partial(comparing, "as_many")),
    ],
    **{
        attribute: [
            Rule(f"What {attribute} is {{one}}?", _of_one(attribute, "unique"), 5),
        ]
        for attribute in ("shape", "color")
    },
}


@cache
def compositional_grammar(colors: tuple[str, ...], shapes: tuple[str, ...]) -> Phrases:
    """What is asked has one reading: a phrase ends its clause, and "both" announces each "and"."""
    rules = {
        "question": [
            replace(rule, family=family) for family, rules in _QUESTION.items() for rule in rules
        ],
        "one": _ONE,
        "place": _PLACE,
        "places": [
            Rule("{place}", weight=3),
            Rule("both {place} and {place}", op("and")),
            Rule("either {place} or {place}", op("or")),
        ],
        "group": [
            Rule("{shapes}", op("find")),
            Rule("{shapes} {place}", op("filter"), 2),
            Rule("objects {place}", weight=2),
        ],
        "noun": _nouns(""),
        "nouns": _nouns("s"),
        "color": words(*colors),
        "shape": words(*shapes),
        "shapes": words(*shapes, suffix="s"),
    }
    return Phrases(rules, everyday=Everyday(colors, shapes))
