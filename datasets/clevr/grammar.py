"""CLEVR's English, as phrases that combine freely.

A description is the attributes that a noun phrase names, such as ("large", "cube"). A clause says
more of it, and means a set of objects. A noun has one clause at most, so they nest rightwards.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from ..language.parsing import Wording
from ..language.phrases import START, Phrases, Rule, words
from ..language.programs import Program
from ..language.schema import comparing
from .schema import COLORS, SCHEMA, call

Description = tuple[str, ...]
Rules = Mapping[str, Sequence[Rule]]

_EVERYTHING = call("everything")
_IT = Program("it", (), "objects", 0)  # stands in until "There is a ...;" says what it is
_ADJECTIVES = {
    "size": {"small": "small tiny", "large": "large big"},
    "color": {color: color for color in COLORS},
    "material": {"rubber": "rubber matte", "metal": "metal metallic shiny"},
}
_NOUNS = {"cube": "cube block", "sphere": "sphere ball", "cylinder": "cylinder"}
SYNONYMS = {
    word: value
    for wordings in (*_ADJECTIVES.values(), _NOUNS)
    for value, text in wordings.items()
    for word in text.split()[1:]
}
_DIRECTIONS = {
    "left": ("left of", "to the left of", "on the left side of"),
    "right": ("right of", "to the right of", "on the right side of"),
    "front": ("in front of",),
    "behind": ("behind",),
}
_WORDING = Wording(
    synonyms={"an": "a", "colour": "color", "which": "that", "box": "cube", "boxes": "cubes"},
    fillers=frozenset({"visible", "located", "please"}),
    omissible=frozenset({"the", "a", "an"}),
)

_also = partial(Rule, asked=False, weight=0.2)  # understood, but never asked


def _such(description: Description, objects: Program = _EVERYTHING) -> Program:
    for attribute in description:
        objects = call("filter", attribute, objects)
    return objects


def _the(description: Description, objects: Program = _EVERYTHING) -> Program:
    return call("unique", _such(description, objects))


def _equal(attribute: str, a: Program, b: Program) -> Program:
    return call(f"equal_{attribute}", call(attribute, a), call(attribute, b))


def _alike(attribute: str, one: Program) -> Program:
    return call(f"others_of_{attribute}", one)


def _said_of(one: Program, program: Program) -> Program:
    """The program with `one` in place of "it"."""
    if program == _IT:
        return one
    parts = (p if isinstance(p, str) else _said_of(one, p) for p in program.arguments)
    return call(program.operation, *parts)


def _named(wordings: Mapping[str, str], suffix: str = "") -> list[Rule]:
    """Each value is equally likely, however many words it has."""
    return [
        Rule(word + suffix, lambda value=value: (value,), 1 / len(text.split()))
        for value, text in wordings.items()
        for word in text.split()
    ]


def _descriptions(suffix: str) -> Rules:
    """Size, colour and material, in that order and each if at all, and then a noun."""
    rest = f"head{suffix}"
    plain = [Rule(word + suffix, tuple) for word in ("thing", "object")]
    rules = {rest: [*_named(_NOUNS, suffix), *plain]}
    for name in reversed(_ADJECTIVES):
        symbol = f"noun{suffix}" if name == "size" else f"from_{name}{suffix}"
        rules[symbol] = [
            Rule(f"{{{rest}}}", weight=2),
            Rule(f"{{{name}}} {{{rest}}}", tuple.__add__),
        ]
        rest = symbol
    return rules


def _clauses(suffix: str, be: str, have: str) -> Rules:
    """What follows a noun. An "and" that "both" does not announce belongs to the main noun."""
    return {
        f"clause{suffix}": [
            Rule("{direction} {one}", _relate, 3, hops=1),
            Rule(f"that {be} {{traits}}", weight=3),
            Rule(f"that {have} the same {{attribute}} as {{one}}", _alike, 0.4, hops=1),
            Rule("{likeness}", weight=0.3),
            _also(f"{{joined{suffix}}}", weight=0.001),
        ],
        f"joined{suffix}": [
            _also(f"{first}{{trait}} and {second}{{trait}}", _and)
            for first in ("", f"that {be} ")
            for second in ("", f"that {be} ")
        ],
    }


_relate, _and, _or = (partial(call, name) for name in ("relate", "and", "or"))

_PHRASES: Rules = {
    **{name: _named(wordings) for name, wordings in _ADJECTIVES.items()},
    **_descriptions(""),
    **_descriptions("s"),
    **_clauses("", "is", "has"),
    **_clauses("s", "are", "have"),
    "attribute": words(*SCHEMA.attributes),
    "direction": [
        Rule(text, lambda way=way: way, 1 / len(texts))
        for way, texts in _DIRECTIONS.items()
        for text in texts
    ],
    "likeness": [
        Rule("of the same {attribute} as {one}", _alike, 2, hops=1),
        Rule("made of the same material as {one}", partial(_alike, "material"), hops=1),
    ],
    "trait": [
        Rule("{direction} {one}", _relate, 4, hops=1),
        Rule("the same {attribute} as {one}", _alike, hops=1),
        Rule("{likeness}", weight=0.3),
    ],
    "traits": [Rule("{trait}", weight=6), Rule("both {trait} and {trait}", _and)],
    # A clause never includes the object that it names, so "other" adds nothing to one.
    "one": [
        Rule("the {noun}", _the),
        Rule("the {noun} {clause}", _the),
        _also("the other {noun} {clause}", _the),
        _also("it", lambda: _IT),
    ],
    "subject": [Rule("{one}"), _also("the {noun} {joined}", _the)],
    "some": [
        Rule("a {noun}", _such),
        Rule("a {noun} {clause}", _such, 4),
        _also("a {noun} {joined}", _such),
        *(_also(f"{other} {{noun}} {{clause}}", _such) for other in ("another", "any other")),
        *(_also(f"{anything} {{clause}}") for anything in ("anything", "anything else")),
        _also("any {noun}", _such),
        _also("any {noun} {clause}", _such),
    ],
    "group": [
        Rule("{nouns}", _such),
        Rule("{nouns} {clauses}", _such, 2),
        _also("{nouns} {joineds}", _such),
        _also("other {nouns} {clauses}", _such),
    ],
    "predicate": [
        Rule("are {traits}", weight=6),
        Rule("have the same {attribute} as {one}", _alike, hops=1),
        _also("are {joineds}"),
        _also("are there {clauses}"),
    ],
    "counted": [
        Rule("{nouns} are there", _such),
        Rule("{nouns} {predicate}", _such, 4),
        Rule("{nouns} are either {group} or {group}", lambda n, a, b: _such(n, _or(a, b))),
        _also("{nouns} are {group} or {group}", lambda n, a, b: _such(n, _or(a, b))),
        _also("other {nouns} {predicate}", _such),
        _also("{nouns} {clauses} are there", _such),
    ],
}

_QUESTIONS: Rules = {
    "count": [
        Rule(f"{opening} {{counted}}?", partial(call, "count"))
        for opening in ("How many", "What number of")
    ],
    "exist": [
        Rule(text, partial(call, "exists"), asked=asked)
        for text, asked in {
            "Is there {some}?": True,
            "Are there any {group}?": True,
            "Are there {group}?": False,
            "Are any {group} visible?": False,
        }.items()
    ],
    "compare-numbers": [
        Rule(text, partial(comparing, operation))
        for text, operation in {
            "Are there more {group} than {group}?": "more",
            "Are there fewer {group} than {group}?": "fewer",
            "Are there the same number of {group} and {group}?": "as_many",
            "Are there an equal number of {group} and {group}?": "as_many",
            "Is the number of {group} greater than the number of {group}?": "more",
            "Is the number of {group} less than the number of {group}?": "fewer",
            "Is the number of {group} the same as the number of {group}?": "as_many",
        }.items()
    ],
    "query-attribute": [
        Rule("What {attribute} is {subject}?", call, 2),
        Rule("What is the {attribute} of {subject}?", call, 2),
        Rule("What is {subject} made of?", partial(call, "material"), 0.3),
        Rule("How big is {subject}?", partial(call, "size"), 0.3),
        *(
            _also(f"{{subject}} {verb} what {{attribute}}?", lambda one, name: call(name, one))
            for verb in ("is", "has")
        ),
        _also("{subject} is made of what material?", partial(call, "material")),
        _also("What material is {subject} made of?", partial(call, "material")),
        _also("What is its {attribute}?", lambda name: call(name, _IT)),
    ],
    "compare-attribute": [
        Rule("Is the {attribute} of {subject} the same as {subject}?", _equal),
        *(
            Rule(text, lambda a, name, b: _equal(name, a, b))
            for text in (
                "Does {subject} have the same {attribute} as {subject}?",
                "Is {subject} the same {attribute} as {subject}?",
            )
        ),
        Rule(
            "Do {subject} and {subject} have the same {attribute}?",
            lambda a, b, name: _equal(name, a, b),
        ),
        *(
            Rule(text, partial(_equal, "material"), 0.3)
            for text in (
                "Is {subject} made of the same material as {subject}?",
                "Are {subject} and {subject} made of the same material?",
            )
        ),
        _also(
            "Are {subject} and {subject} the same {attribute}?",
            lambda a, b, name: _equal(name, a, b),
        ),
        _also("Is its {attribute} the same as {subject}?", lambda name, b: _equal(name, _IT, b)),
    ],
}


def _alone(rule: Rule, *parts: object) -> Program | None:
    program = rule.meaning(*parts)
    return None if _IT in program.parts() else program


def _introduced(rule: Rule, objects: Program, *parts: object) -> Program | None:
    program = rule.meaning(*parts)
    if _IT in objects.parts() or _IT not in program.parts():
        return None
    return _said_of(call("unique", objects), program)


@cache
def clevr_grammar() -> Phrases:
    """Any question that says "it" follows "There is a ...;", and no other does."""
    questions = []
    for family, rules in _QUESTIONS.items():
        for rule in rules:
            own = replace(rule, family=family, meaning=partial(_alone, rule))
            text = f"There is {{some}}; {rule.text}"
            questions += own, _also(text, partial(_introduced, rule), family=family)
    return Phrases({START: questions, **_PHRASES}, wording=_WORDING)
