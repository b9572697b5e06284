"""The phrases that mean some of the objects."""

from functools import partial
from typing import Any

from ..programs import Program
from ..schema import call, op
from .meanings import (
    EVERYTHING,
    IT,
    NOTHING,
    SCOPE,
    away_from,
    best,
    both,
    fill,
    leading,
    ranks,
    toward,
)
from .notation import Symbols, same, weigh


def _that(objects: Program, modifier: Program) -> Program:
    return fill(modifier, objects)


def _colored(color: str, shape: str) -> Program:
    return call("filter", shape, call("find", color))


def _pair(a: Program, b: Program) -> Program:
    return call("or", call("unique", a), call("unique", b))


def _two(objects: Program) -> tuple[Program, Program]:
    """Of "the two squares". Where there are more, the second is not one object."""
    first = fill(best(call("corner", toward("top"), toward("left"))), objects)
    return first, call("without", objects, first)


def _first(count: int, scale: Program, objects: Program) -> Program:
    return fill(leading(scale, count), objects)


def _nouns(ending: str) -> dict[str, Any]:
    shape, thing = f"{{shape{ending}}}", f"object{ending}"
    return {
        thing: weigh(3, EVERYTHING),
        f"{shape}|{{shape}} {thing}|{{color}} {thing}": weigh(3, op("find")),
        f"{{color}} {shape}": _colored,
        f"not {{shape}} {thing}|not {{color}} {thing}": lambda word: call(
            "without", EVERYTHING, call("find", word)
        ),
        f"unseen [{thing}/{shape}]|{{color}} unseen": weigh(0.1, NOTHING),
    }


OBJECTS: Symbols = {
    "noun": {
        **_nouns(""),
        "shape": weigh(3, EVERYTHING),
        "{color} shape|{shape} shape": op("find"),
    },
    "plural": _nouns("s"),
    "nouns": {"{plural}|{noun}": same},
    "head": {"object|shape": EVERYTHING, "{shape} [object]": op("find")},
    "named": {
        "{color} [object/shape/objects]|object [in] {color}": weigh(3, op("find")),
        "{color} {shape} [object]|{color} {shapes}": weigh(2, _colored),
        "it": IT,
    },
    "one": {
        "{named}": weigh(20, same),
        "[exactly] {shape}": op("find"),
        "[exactly/other] {head} {pick}": _that,
        "{adjective} {head}|{adjective} of [all] {group}": weigh(2, fill),
        "{adjective} {head} {saids}": weigh(
            0.3, lambda first, head, said: fill(first, fill(said, head))
        ),
        "{extreme}": weigh(0.3, lambda scale: fill(best(scale), EVERYTHING)),
        "{place} {head} from {side}": lambda n, head, side: fill(best(toward(side), n), head),
        "{place} nearest {head} of {landmark}": lambda n, head, scale: fill(best(scale, n), head),
        "nearest {head} [from] {landmark}": lambda head, scale: fill(best(scale), head),
        "furthest {head} from {landmark}": lambda head, scale: fill(
            best(call("reverse", scale)), head
        ),
        "{named} s nearest {head}": lambda one, head: fill(best(call("near", one)), head),
        "{named} s furthest {head}": lambda one, head: fill(best(away_from(one)), head),
        "nearest {head}": weigh(0.1, partial(fill, best(call("near", IT)))),
        "furthest {head}": weigh(0.1, partial(fill, best(away_from(IT)))),
    },
    "two": {"{one} and {one}": weigh(5, lambda a, b: (a, b)), "[2/both] {plural}": _two},
    "list": {
        "{one} and {one}|{one} or {one}": weigh(5, _pair),
        "{color} {list}": lambda color, rest: call("or", call("find", color), rest),
        "{extreme} and {extreme} objects": lambda *scales: _pair(
            *(fill(best(scale), EVERYTHING) for scale in scales)
        ),
    },
    "listed": {"{one} [it]|{list}|{plural}": same},
    "few": {"2": 2, "3": 3},
    "several": {
        "{plural}": weigh(10, same),
        "{plural} {saids}": weigh(3, _that),
        "{nouns} besides {listed}": op("without"),
        "{few} {extreme} {plural}": weigh(0.3, _first),
        "{few} {plural} {most}": weigh(0.3, lambda n, some, scale: _first(n, scale, some)),
        "{side} {few} {plural}": weigh(0.3, lambda side, n, some: _first(n, toward(side), some)),
    },
    "group": {
        "{several}|{list}": weigh(5, same),
        "{number} {plural}": lambda _, some: some,
        "{number} {plural} {saids}": lambda _, some, said: (
            None if ranks(said) else fill(said, some)
        ),
    },
    # To be "above the objects" is to be above the others, which has its own rule.
    "every": {
        "all [of] {nouns}|[both] {plural}|[both] {list}": lambda some: (
            None if some == EVERYTHING else some
        )
    },
    "anchor": {"{one}": weigh(5, op("unique")), "{every}": same},
    "subject": {
        "{one}": weigh(5, op("unique")),
        "[all/both] [of] {group} [all/both]|all {noun}": weigh(0.3, same),
        "all {noun} {said}": weigh(0.3, _that),
    },
    # What "how many" and "is there" ask about.
    "sought": {
        "{nouns}": weigh(2, partial(both, SCOPE)),
        "{nouns} [any] {saids}": weigh(2, lambda some, said: fill(said, both(SCOPE, some))),
        "{saids}": weigh(0.05, partial(_that, SCOPE)),
    },
    # "Other" needs something in the question to be other than.
    "others": {"[object] other {sought}": lambda some: some if some.depth else None},
    "scope": {"among [all] {group}|{list}": same, "besides {listed}": op("without", EVERYTHING)},
}
