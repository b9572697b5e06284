"""Whole questions, and the grammar that they make with the other phrases."""

from dataclasses import dataclass
from functools import cache, partial

from ..comparisons import MOST
from ..grammar import UNEXPLAINED, Grammar, tokenize
from ..parsing import MAX_WORDS, TOO_LONG, Wording
from ..phrases import Phrases, words
from ..programs import Program
from ..schema import call, comparing, op
from .gist import gist
from .lexicon import UNSEEN, Lexicon
from .meanings import (
    DIRECTION,
    EVERYTHING,
    IT,
    OPPOSITE,
    SCOPE,
    about,
    best,
    both,
    closed,
    counted,
    fill,
    holds,
    in_half,
    lying_past,
    negated,
    number,
    scoped,
    toward,
    which,
)
from .notation import Symbols, rules_of, same, vague, weigh
from .objects import OBJECTS
from .places import COMMONEST, PLACES, RAREST, alike, first_hit, near, opposed

MAX_CHATTER = 500  # characters


def _attribute(name: str, one: Program) -> Program:
    return call(name, call("unique", one))


def _picked(name: str, pick: Program) -> Program:
    return _attribute(name, fill(pick, SCOPE))


def _identity(one: Program) -> Program:
    """An object is told by its colour, unless that is what it was asked for by."""
    return _attribute("shape" if one.operation == "find" else "color", one)


def _choice(head: Program, modifier: Program) -> Program:
    return _attribute("color", fill(modifier, both(SCOPE, head)))


def _restated(question: Program, attribute: str) -> Program | None:
    """Such as "Which is closest? Give its shape"."""
    asks_one = question.type in ("color", "shape")
    return closed(call(attribute, *question.arguments)) if asks_one else None


def _which_half(some: Program, word: str = "left") -> Program:
    return which(word, lambda way: holds(some, in_half(way)))


def _fuller_half(some: Program, word: str = "left") -> Program:
    return which(word, lambda way: _share("more", some, in_half(way)))


def _which_way(some: Program, word: str, others: Program) -> Program:
    return which(DIRECTION[word], lambda way: holds(some, lying_past(way, others)))


def _share(operation: str, some: Program, modifier: Program) -> Program:
    """Those that it holds of, against the rest."""
    return comparing(operation, fill(modifier, some), fill(negated(modifier), some))


def _numbering(operation: str, count: Program, some: Program) -> Program:
    return call(operation, counted(some), count)


def _close(radii: int, two: tuple[Program, Program]) -> Program:
    return holds(call("unique", two[0]), near(radii, two[1]))


def _the_only(some: Program, kind: Program) -> Program:
    unshared = call("without", call("or", some, kind), call("and", some, kind))
    return call("not", call("exists", unshared))


def _are_alike(some: Program, attribute: str = "shape") -> Program:
    return call(f"alike_in_{attribute}", some)


def _differ(some: Program, attribute: str = "shape") -> Program | None:
    """Of two, since three that are not all alike need not all differ."""
    two = sum(part.operation == "or" for part in some.parts()) == 1
    return call("not", _are_alike(some, attribute)) if two else None


_WHAT = {
    "{asked} [of] {one}|what {asked} {one}": weigh(10, _attribute),
    "{asked} what {one}": weigh(20, _attribute),
    "[is/what] {one} [s] {asked}": weigh(2, lambda one, name: _attribute(name, one)),
    "what nearest shape [from] {landmark}": weigh(20, lambda scale: _picked("shape", best(scale))),
    "what furthest shape from {landmark}": weigh(
        20, lambda scale: _picked("shape", best(call("reverse", scale)))
    ),
    "{asked} {pick}": weigh(2, _picked),
    "{pick} {asked}": weigh(0.05, lambda pick, name: _picked(name, pick)),
    "{asked} [of] {named} {saids}": weigh(
        0.05, lambda name, one, said: _attribute(name, fill(said, one))
    ),
    "{asked} [of] {several}|{asked} [of] {list}": weigh(0.2, call),
    "is {one} {color} or {color}": lambda one, *_: _attribute("color", one),
    "{asked} commonest|{asked} more [of]|{asked} most objects|what most objects|is most objects"
    "|is more {shapes} or [more] {shapes}": call("shape", fill(COMMONEST, EVERYTHING)),
    "{asked} rarest|{asked} fewer [of]": call("shape", fill(RAREST, EVERYTHING)),
}
_WHICH = {
    "what [other] {kind} {pick}|what [1] of [all] {group} {pick}": weigh(10, _choice),
    "what {pick}": weigh(3, partial(_choice, EVERYTHING)),
    "what [color] {adjective} {head}": weigh(0.5, lambda first, head: _choice(head, first)),
    "what {one}": weigh(0.2, _identity),
    "what {one} {way}": weigh(
        0.5, lambda one, way: _picked("color", first_hit(OPPOSITE[way], one))
    ),
    "from {side} what {kind} {place}": lambda side, head, n: _choice(head, best(toward(side), n)),
    "from {side} what [color] {place} {head}": lambda side, n, head: _choice(
        head, best(toward(side), n)
    ),
    "from {side} what {kind} last": lambda side, head: _choice(
        head, best(call("reverse", toward(side)))
    ),
    "is {one} {nearer} {list}": weigh(
        3, lambda one, among, some: _attribute("color", call(among, some, one))
    ),
}
_WHERE = {
    "[is/where/what half] {subject} [in] {sides}": weigh(5, _which_half),
    "what half {subject} [in]": weigh(3, _which_half),
    "{sides} [is/where] {subject}": lambda word, some: _which_half(some, word),
    "is {plural} mostly {sides}|what half more {plural} {sides}": _fuller_half,
    "what half more {plural}": _fuller_half,
    "is more {plural} {sides}|where most {plural} {sides}": _fuller_half,
    "[is] {subject} {ways} [of/than] {anchor}": weigh(5, _which_way),
    "[is/where] {subject} from {anchor} {ways}": lambda a, b, word: _which_way(a, word, b),
    "from {anchor} is {subject} {ways}": lambda b, a, word: _which_way(a, word, b),
    "what half of {anchor} {subject} [in]": lambda b, a: _which_way(a, "left", b),
    "is {subject} {way} {anchor} or {way} [it/objects]": lambda a, way, b, other: (
        opposed(way, other) and _which_way(a, way, b)
    ),
    "is {one} {ways} {all_others}": lambda one, word, _: _which_way(
        one, word, call("without", EVERYTHING, one)
    ),
}
_HOW_MANY = {
    "[what] count [of] [all] {sought} [any]": weigh(10, counted),
    "[what] count [of] {others} [any]": weigh(10, op("count")),
    "count of {number} {sought}": lambda _, some: counted(some),
    "count [of] [objects] {attribute} [of] {named}": weigh(
        0.2, lambda name, one: counted(fill(alike(name, one), EVERYTHING))
    ),
    "{named} s shape count": weigh(0.2, lambda one: call("count", call("same_shape", one))),
    "count more {several} than {several} [any]": partial(comparing, "excess"),
}
_WHETHER = {
    "is {subject} {saids}": weigh(10, holds),
    "{named} {saids}": weigh(5, lambda one, said: holds(call("unique", one), said)),
    "{list} [both/all] {saids}": holds,
    "is {one} {one}": weigh(0.005, lambda a, b: call("all", call("unique", a), b)),
    "is {named} {side}": lambda one, side: holds(call("unique", one), in_half(side)),
    "is {side} half [where] {one}": lambda side, one: holds(call("unique", one), in_half(side)),
    "is {two} touching [mutually]": vague(_close, 2, 3),
    "is {two} near [of] mutually": vague(_close, 3, 5),
    "is {list} exactly {plural}|is {named} exactly {noun}": _the_only,
    "is {subject} same [any] {attribute}|is {list} same": weigh(3, _are_alike),
    "is {subject} different {attribute}|is {subject} different [objects]": weigh(3, _differ),
    "[is] any [any] [of] {sought}|[is] any [any] {others}": weigh(5, op("exists")),
    "is {named} any {sought}": lambda one, some: (
        about(one, call("exists", some)) if IT in some.parts() else None
    ),
    "is no [of] {sought}": lambda some: call("not", call("exists", some)),
    "is [any/exactly] {number} {sought}": partial(_numbering, "as_many"),
    "[is] more than {number} {sought}": partial(_numbering, "more"),
    "[is] fewer than {number} {sought}": partial(_numbering, "fewer"),
    "[is] atleast {number} {sought}": lambda *given: call("not", _numbering("fewer", *given)),
    "[is] atmost {number} {sought}": lambda *given: call("not", _numbering("more", *given)),
    "[is] more {several} than {several}|is {several} outnumber {several}"
    "|is count {several} greater than count {several}": partial(comparing, "more"),
    "[is] fewer {several} than {several}": partial(comparing, "fewer"),
    "is [any] asmany {several} [and] {several}|is count {several} same count {several}": partial(
        comparing, "as_many"
    ),
    "is more {plural} {said} than {said}": lambda some, *two: comparing(
        "more", *(fill(one, some) for one in two)
    ),
    "is more than half {several} {saids}": partial(_share, "more"),
    "is twice asmany {several} {several}": lambda a, b: call(
        "as_many", comparing("excess", a, b), call("count", b)
    ),
    "is most {several} {saids}|is {several} mostly {saids}": partial(_share, "more"),
    "is [exactly] half {several} {saids}": partial(_share, "as_many"),
}

_QUESTIONS: Symbols = {
    "attribute": {"color": "color", "shape|kind": "shape"},
    "asked": {"[what] {attribute}": same, "[is] [it] [any] {shape} or [any] {shape}": "shape"},
    "kind": {"object|objects|color": EVERYTHING, "{shape} [object]|{shapes}": op("find")},
    "nearer": {"nearer": "closest_among", "further from": "furthest_among"},
    "core": _WHAT | _WHICH | _WHERE | _HOW_MANY | _WHETHER,
    "framed": {
        "{core}": weigh(20, same),
        "{scope} {core}": lambda scope, question: scoped(question, scope),
        "{core} {scope}": scoped,
        "among [all/other] [5/6] objects {framed}": same,
        "[from/besides] {one} [it] {core}|is from {one} {core}": weigh(0.3, about),
    },
    "question": {
        "{framed}": weigh(20, closed),
        "{framed} [it s] {asked} [it]": _restated,
        "{framed} {ways}": lambda asked, _: (
            closed(asked) if asked.type in ("way", "side") else None
        ),
    },
}


@dataclass(frozen=True)
class Everyday(Grammar):
    colors: tuple[str, ...]
    shapes: tuple[str, ...]

    def readings(self, text: str) -> dict[Program, float] | str:
        if len(written := tokenize(text)) > MAX_WORDS:
            return TOO_LONG
        lexicon, phrases = _readers(self.colors, self.shapes)
        found = phrases.readings(plain := lexicon(text))
        if len(text) > MAX_CHATTER:
            return found
        if not isinstance(found, str):
            # To say that the red object is red is never what was wanted.
            idle = {_attribute("color", call("find", color)) for color in self.colors}
            if "color" in plain or idle.isdisjoint(found):
                return found
            found = UNEXPLAINED
        if unseen := UNSEEN.intersection(written).difference(plain.split()):
            return f"nothing in this world is {min(unseen)!r}"
        return {simple: 1.0} if (simple := gist(plain, self.colors, self.shapes)) else found


@cache
def _readers(colors: tuple[str, ...], shapes: tuple[str, ...]) -> tuple[Lexicon, Phrases]:
    numbers = {"number": {str(n): number(n) for n in range(MOST + 1)}}
    symbols = {**PLACES, **OBJECTS, **_QUESTIONS, **numbers}
    own = {"color": words(*colors), "shape": words(*shapes), "shapes": words(*shapes, suffix="s")}
    lexicon = Lexicon(frozenset(rule.text for rules in own.values() for rule in rules))
    rules = {symbol: list(rules_of(wordings)) for symbol, wordings in symbols.items()}
    # Where the plain reading has no answer in a scene, a strained one must not take its place.
    wording = Wording(fillers=frozenset({"of", "in"}), slip=0.2, negligible=0.01)
    return lexicon, Phrases(rules | own, wording=wording)
