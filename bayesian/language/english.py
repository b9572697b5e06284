"""Reading ordinary English: a richer grammar than the templates, matched exactly or not at all.

Words become classes (see `lexicon`), and the classes must fit one family and no other. A word that
it does not know, or a construction that could mean something else, makes it decline.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...datasets.language.grammar import Grammar, Templates, tokenize
from ...datasets.language.programs import Program
from ...datasets.language.schema import call
from ...datasets.sort_of_clevr.families import BINARY, MIRRORED, UNARY, template_grammar
from .lexicon import CLASSES, HARMLESS, IDIOMS, PHRASES, either

MAX_CHARACTERS = 500
_CLASS_OF = {word: name for name, words in CLASSES.items() for word in words.split()}
_FAMILIES = {family.name: family for family in (*UNARY, *MIRRORED, *BINARY)}
_CUES = {
    "LEFT": "left",
    "RIGHT": "right",
    "TOP": "top",
    "BOTTOM": "bottom",
    "NEAR": "closest",
    "FAR": "furthest",
    "COUNT": "count",
}
_SIDE = either("LEFT", "RIGHT", "TOP", "BOTTOM")
_YES_OR_NO = "^(?:is|does|are)(?!.*EITHER)"
_FEW = either("two", "five", "six", "5", "6")
# Words that are harmless elsewhere, but here ask for less than the family's question does.
_NARROWING = either(
    f"(?:{_FEW}|whole|entire|complete|full) NAMED",
    f"(?:{_FEW}|first) (?:NEAR|FAR)|(?:NEAR|FAR|first) {_FEW}|two (?:OTHER )?OBJECT",
    f"(?:at|in|on) (?:{_SIDE} MIDDLE|MIDDLE {_SIDE})",
)
_AXIS = "(?:vertical|horizontal)(?:ly)?|aligned|axis"


class _Rule(NamedTuple):
    needs: str
    forbids: str  # what would make it a different question


_SHAPE = _Rule(
    either(
        r"EITHER|shaped|(?:what|which)(?: \w+){0,3} SHAPE|SHAPE (?:of|for)|(?:s|its) SHAPE",
        "^NAMED(?: OBJECT)? SHAPE|^SHAPE(?: ,)? NAMED|NAMED(?: OBJECT)? , SHAPE",
        "KIND of OBJECT|what (?:is|s) NAMED OBJECT ,$",
    ),
    f"{_YES_OR_NO}|SAME|OTHER|MIDDLE|side|half|away|distance|around|like NAMED|all|every|each",
)
_HALF = _Rule(
    _SIDE,
    either(
        f"{_SIDE}(?: hand| side| half| part)*(?: of| than| from)? (?:all |any |every )?"
        "(?:NAMED|OBJECT|SHAPE|OTHER|it|them)",  # beside an object, not in a half of the image
        "(?:what|which) (?:OBJECT|SHAPE|KIND)|^(?:what|which|how)",
        "EITHER|SAME|OTHER|NEIGHBOUR|or|only|all|every|both",
    ),
)
_EXTREME = _Rule(
    "EITHER|SHAPE|shaped|KIND of OBJECT",
    either(
        f"{_YES_OR_NO}|{_AXIS}|SAME|where",
        "what (?:is|s) (?:its )?(?:distance|area|position|location)",
        r"(?:NEAR|FAR)(?: \w+)? (?:to|from) (?:IMAGE|MIDDLE|side|line|each|you|me)(?! of NAMED)",
    ),
)
_COUNT = _Rule(
    either(
        r"(?:SAME|s|its|that|this|whose|whichever|whatever|which|what)(?: \w+)? (?:SHAPE|KIND)",
        "(?:SHAPE|KIND) (?:of|as|that|with|NAMED)|shaped|SHAPE.*SAME|SAME.*SHAPE",
        "(?:with|have|of) NAMED OBJECT SHAPE",
    ),
    either(
        "^(?!.*ITSELF).*OTHER",  # the others alone are one fewer
        f"^(?:is|are)|{_AXIS}|side|half|MIDDLE|NEIGHBOUR|COUNT(?: of)? NAMED OBJECT (?:are|is|,)",
    ),
)
_RULES = {"shape": _SHAPE, "closest": _EXTREME, "furthest": _EXTREME, "count": _COUNT}


class Declined(Exception):
    pass


def understand(text: str, colors: tuple[str, ...], grammar: Grammar) -> dict[Program, float] | str:
    """As a template, or else by the task's grammar, or else by these rules; or why none can."""
    if question := template_grammar(colors).parse(text):
        return {question.program: 1.0}
    if not isinstance(readings := grammar.readings(text), str):
        return readings
    try:
        classes, named = _classify(text, colors)
        return {_FAMILIES[_family(classes)].meaning(named): 1.0}
    except Declined as reason:
        if isinstance(grammar, Templates) or readings == str(reason):
            return str(reason)
        return f"as a simple question, {reason}; as a compositional one, {readings}"


def _has(pattern: str, words: str) -> bool:
    return re.search(rf"(?<!\w)(?:{pattern})(?!\w)", words) is not None


def _rewrite(words: str, rules: Sequence[tuple[str, str]]) -> str:
    for pattern, replacement in rules:
        words = " ".join(
            re.sub(rf"(?<!\w)(?:{pattern})(?:(?!\w)|(?<= ))", f" {replacement} ", words).split()
        )
    return words


def _classify(text: str, colors: Sequence[str]) -> tuple[str, Program]:
    """The text as classes, and the object that it names."""
    if len(text) > MAX_CHARACTERS:
        raise Declined(f"it is longer than {MAX_CHARACTERS} characters")
    clauses = [
        " ".join(w for w in tokenize(part) if w not in ("a", "an", "the"))
        for part in re.split(r"[,.;:?!()\u2014]", text)
    ]
    words = _rewrite(" , ".join(filter(None, clauses)) + " ,", IDIOMS).split()
    named = {word for word in words if word in colors}
    classes = " ".join("NAMED" if word in named else _CLASS_OF.get(word, word) for word in words)
    classes = _rewrite(classes, PHRASES)
    if strange := [word for word in classes.split() if not word.isupper() and word not in HARMLESS]:
        raise Declined(f"it does not know the word {strange[0]!r}")
    if len(named) != 1:
        raise Declined(
            f"a question must name exactly one object by its colour ({', '.join(colors)})"
        )
    it = call("find", named.pop())
    for shape in sorted(set(re.findall(r"NAMED (SQUARE|CIRCLE)\b", classes))):
        it = call("filter", shape.lower(), it)  # "the red square" is nothing where red is a circle
    return _rewrite(classes, [("NAMED (?:SQUARE|CIRCLE)(?: OBJECT)?", "NAMED OBJECT")]), it


def _family(classes: str) -> str:
    cues = {family for cue, family in _CUES.items() if _has(cue, classes)}
    if not cues and _has("NEIGHBOUR", classes):
        cues = {"closest"}
    if len(cues) > 1:
        raise Declined(
            f"it mixes {' and '.join(sorted(cues))}, and can be asked only one at a time"
        )
    family = cues.pop() if cues else "shape"
    if _has("HUE|SQUARE|CIRCLE", classes):
        raise Declined(
            "it can say which shape an object has, but not test for a shape or name a colour"
        )
    needed, forbidden = _RULES.get(family, _HALF)
    if not _has(needed, classes) or _has(either(forbidden, _NARROWING), classes):
        raise Declined("it is not one of the questions that it can answer")
    return family
