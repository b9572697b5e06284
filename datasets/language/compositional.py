"""Compositional questions in English, about any world's colours and shapes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

from .parsing import Wording
from .phrases import Phrases, Rule, words
from .programs import Program
from .schema import FLAT, call

Attributes = Sequence[str]  # what a noun phrase says, such as ("red", "square")

_SYNONYMS = {
    "closest": "nearest",
    "furthest": "farthest",
    "color": "colour",
    "object": "thing one item shape",
    "objects": "things ones items shapes",
    "square": "rectangle box",
    "squares": "rectangles boxes",
    "circle": "disc disk ball",
    "circles": "discs disks balls",
    "below": "beneath under underneath",
    "above": "over",
    "top": "upper",
    "bottom": "lower",
    "half": "side",
    "in": "on",
    "from": "to",
    "what": "which",
    "fewer": "less",
    "a": "an any",
    "are": "lie sit",
    "have": "share",
}
_FILLERS = "that which is are there to the located positioned sitting lying away please"

# Understood, since people write them, but never asked: some are ambiguous.
_also = partial(Rule, asked=False, weight=0.2)


def such(attributes: Attributes, objects: Program | None = None) -> Program:
    """Those of the objects, or of the whole scene, that have the attributes."""
    for attribute in attributes:
        objects = call("filter", attribute, objects) if objects else call("find", attribute)
    return objects or call("everything")


def _op(operation: str, *first: str) -> Callable[..., Program]:
    return partial(FLAT.operation(operation), *first)


def _of_such(operation: str) -> Callable[..., Program]:
    return lambda *described: call(operation, such(*described))


def _of_one(outer: str, inner: str) -> Callable[[Program], Program]:
    return lambda one: call(outer, call(inner, one))


def _comparing(operation: str) -> Callable[[Program, Program], Program]:
    return lambda a, b: call(operation, call("count", a), call("count", b))


def _nouns(suffix: str) -> list[Rule]:
    shape = f"{{shape{suffix}}}"
    return [
        Rule(f"object{suffix}", lambda: (), 3),
        Rule(shape, lambda shape: (shape,), 4),
        Rule(f"{{color}} object{suffix}", lambda color: (color,)),
        Rule(f"{{color}} {shape}", lambda color, shape: (color, shape), 0.5),
    ]


def _among(operation: str) -> Callable[[Attributes, Program], Program]:
    """The "circle closest to it" is the closest of the circles, not the closest if a circle."""
    return lambda noun, one: (
        call(f"{operation}_among", such(noun), one) if noun else call(operation, one)
    )


def _is(one: Program, objects: Program) -> Program:
    return call("exists", call("and", call("unique", one), objects))


_ONE = [
    Rule("the {color} object", _op("find"), 6),
    Rule("the {color} {shape}", lambda *both: such(both), 2),
    Rule("the {shape}", _op("find"), 0.5),
    Rule("the object {place}", weight=3),
    Rule("the {shape} {place}", _op("filter"), 5),
    Rule("the object closest to {one}", _op("closest"), 1.5, hops=1),
    Rule("the object furthest from {one}", _op("furthest"), 1.5, hops=1),
    Rule("the other object with the same shape as {one}", _op("others_of_shape"), 1.5, hops=1),
    _also("{color}", _op("find")),
    _also("the {noun} {joined}", such),
    _also("the {noun} furthest from {one}", _among("furthest")),
    _also("the {noun} closest {one}", _among("closest")),  # "to" is a filler
    _also("the closest {noun} to {one}", _among("closest")),
    _also("the furthest {noun} from {one}", _among("furthest")),
]

_HALVES = {"left": "left", "right": "right", "top": "above", "bottom": "below"}
_PLACE = [
    Rule("left of {one}", _op("relate", "left"), 4, hops=1),
    Rule("right of {one}", _op("relate", "right"), 4, hops=1),
    Rule("above {one}", _op("relate", "above"), 4, hops=1),
    Rule("below {one}", _op("relate", "below"), 4, hops=1),
    *(Rule(f"in the {word} half", _op("half", way)) for word, way in _HALVES.items()),
    *(_also(f"in the {word} half of the image", _op("half", way)) for word, way in _HALVES.items()),
    *(
        _also(f"on the {way} {side}of {{one}}", _op("relate", way))
        for way in ("left", "right")
        for side in ("", "side ")
    ),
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
        _also("How many {nouns} are {joined}?", _of_such("count")),
        _also("How many {nouns} are {traits}?", _of_such("count")),
        _also("How many {nouns} are in the image?", _of_such("count")),
        _also("How many objects have the same shape as {one}?", _of_one("count", "same_shape")),
        _also("Count the {nouns} {places}", _of_such("count")),
        _also("Count the {nouns}", _of_such("count")),
    ],
    "exist": [
        Rule("Are there any {nouns} {places}?", _of_such("exists"), 8),
        Rule("Are there any {nouns}?", _of_such("exists"), 2),
        Rule("Is the {color} object {place}?", lambda it, place: _is(call("find", it), place), 6),
        Rule(
            "Is there another object with the same shape as {one}?",
            _of_one("exists", "others_of_shape"),
            0.5,
            hops=1,
        ),
        _also("Are there any {nouns} {joined}?", _of_such("exists")),
        _also("Is there a {noun} {places}?", _of_such("exists")),
        _also("Is there a {noun} {joined}?", _of_such("exists")),
        _also("Is there a {noun}?", _of_such("exists")),
        _also("Is there anything {places}?", _op("exists")),
        _also("Is {one} {places}?", _is),
        *(
            _also(text, lambda a, b: _is(a, call("same_shape", b)))
            for text in (
                "Is {one} the same shape as {one}?",
                "Does {one} have the same shape as {one}?",
            )
        ),
        _also("Is {one} a {shape}?", lambda one, shape: _is(one, call("find", shape))),
        _also("Is {one} {color}?", lambda one, color: _is(one, call("find", color))),
    ],
    "compare": [
        Rule("Are there more {group} than {group}?", _comparing("more")),
        Rule("Are there fewer {group} than {group}?", _comparing("fewer")),
        Rule("Are there exactly as many {group} as {group}?", _comparing("as_many")),
        _also("Are there the same number of {group} as {group}?", _comparing("as_many")),
    ],
    **{
        attribute: [
            Rule(f"What {attribute} is {{one}}?", _of_one(attribute, "unique"), 5),
            _also(f"What is the {attribute} of {{one}}?", _of_one(attribute, "unique")),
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
            Rule("both {place} and {place}", _op("and")),
            Rule("either {place} or {place}", _op("or")),
        ],
        "joined": [
            _also("{place} and {place}", _op("and")),
            _also("{place} or {place}", _op("or")),
        ],
        "traits": [_also("{trait}"), _also("{trait} or {traits}", _op("or"))],
        "trait": [_also("{color}", _op("find")), _also("{shapes}", _op("find"))],
        "group": [
            Rule("{shapes}", _op("find")),
            Rule("{shapes} {place}", _op("filter"), 2),
            Rule("objects {place}", weight=2),
        ],
        "noun": _nouns(""),
        "nouns": _nouns("s"),
        "color": words(*colors),
        "shape": words(*shapes),
        "shapes": words(*shapes, suffix="s"),
    }
    own = {*colors, *shapes, *(f"{shape}s" for shape in shapes)}
    synonyms = {
        written: word
        for word, others in _SYNONYMS.items()
        for written in others.split()
        if written not in own
    }
    return Phrases(rules, wording=Wording(synonyms, frozenset(_FILLERS.split())))
