"""The phrases that say where something is, or what it is like. Most mean a scale or a modifier."""

from ..programs import Program
from ..schema import call, op
from .meanings import (
    DIRECTION,
    OPPOSITE,
    THOSE,
    apart,
    away_from,
    best,
    beyond,
    corner,
    fill,
    in_half,
    lying,
    lying_past,
    negated,
    ranks,
    those_of,
    toward,
    within,
)
from .notation import Symbols, same, vague, weigh

MIDDLE = call("central")
COMMONEST = best(call("common", THOSE))
RAREST = best(call("reverse", call("common", THOSE)))


def opposed(a: str, b: str) -> str | None:
    return a if OPPOSITE[DIRECTION[a]] == DIRECTION[b] else None


def alike(attribute: str, one: Program) -> Program:
    return those_of(call(f"others_of_{attribute}", one))


def first_hit(way: str, one: Program) -> Program:
    return call("closest_among", _in_line(way, one), one)


def near(radii: int, one: Program) -> Program:
    return within(radii, call("near", one))


def _unlike(attribute: str, one: Program) -> Program:
    return negated(call(f"same_{attribute}", one))


def _in_line(way: str, one: Program) -> Program:
    return those_of(call("in_line", way, one))


def _nearer(a: Program, b: Program) -> Program:
    return those_of(apart(call("exceeds", a, b), a, b))


def _nearer_of_a_kind(a: Program, b: Program) -> Program | None:
    """In "nearer the top than the blue one", the blue one is no landmark."""
    return _nearer(a, b) if (a.operation == "near") == (b.operation == "near") else None


def _nearest_within(radii: int, scale: Program) -> Program:
    return fill(best(scale), within(radii, scale))


def _between(strictly: bool, two: tuple[Program, Program]) -> Program:
    """Nearer to each than they are to one another. Strictly, also near the line that joins them."""
    a, b = two
    lens = fill(beyond(call("near", a), b), beyond(call("near", b), a))
    if strictly:
        return call("and", lens, call("near_line", a, b))
    return call("or", lens, those_of(call("between", a, b)))


def _midway(two: tuple[Program, Program]) -> Program:
    return fill(best(call("corner", *(call("near", one) for one in two))), _between(False, two))


PLACES: Symbols = {
    "side": {"left": "left", "right": "right", "top": "top", "bottom|lower": "bottom"},
    "way": {
        "above": "above",
        "below": "below",
        **{f"[in] {way} [half] of|[in] {way} from": way for way in ("left", "right")},
        **{way: weigh(0.01, way) for way in ("left", "right")},
    },
    "sides": {"[in/near/nearer] {side} [half] or [in/near/nearer] {side} [half/edge]": opposed},
    "ways": {
        "{sides}": same,
        "above or below|higher or lower": "above",
        "below or above|lower or higher": "below",
    },
    "quarter": {"{side} {side}": lambda a, b: corner(a, b) and fill(in_half(a), in_half(b))},
    "place": {"first": 1, "second": 2, "third": 3},
    # Scales.
    "corner": {"{side} {side}": corner},
    "landmark": {
        "{one}": weigh(5, op("near")),
        "{side} [edge/half]": toward,
        "{corner} [corner]": same,
        "middle": MIDDLE,
    },
    "more": {
        "higher": toward("top"),
        "lower": toward("bottom"),
        "further [in] {side}|more [in] {side}": toward,
        "nearer [of/in] {landmark}": same,
        "further from {landmark}": op("reverse"),
    },
    "extreme": {
        **{f"{side}most": toward(side) for side in ("left", "right")},
        "highest": toward("top"),
        "lowest": toward("bottom"),
        "furthest [in] {side}|most [in] {side}|far {side} [half]|very {side}": toward,
    },
    "most": {
        "[in] {extreme}": weigh(2, same),
        "nearest [of/in] {landmark}": same,
        "furthest from {landmark}": op("reverse"),
    },
    # Modifiers.
    "predicate": {
        "{way} {one}": weigh(8, lying),
        "{way} {every}": lying_past,
        "{way} any {noun}": weigh(
            0.2, lambda way, some: lying(way, fill(best(toward(OPPOSITE[way])), some))
        ),
        "{way} {all_others}": lambda way, _: best(toward(way)),
        "{way} middle": in_half,
        "directly {way} {one}": weigh(2, _in_line),
        "{more} than {one} [it]": weigh(4, beyond),
        "{more} than {every}": lambda scale, some: beyond(scale, fill(best(scale), some)),
        "{more} than {all_others}": lambda scale, _: best(scale),
        "{more} than any other object": best,
        "higher than middle": in_half("top"),
        "lower than middle": in_half("bottom"),
        "nearer [of/in] {landmark} than of {landmark}": weigh(4, _nearer),
        "nearer [of/in] {landmark} than [in] {landmark}": weigh(4, _nearer_of_a_kind),
        "further from {landmark} than from {landmark}": weigh(4, lambda a, b: _nearer(b, a)),
        "further from {landmark} than {landmark}": weigh(4, lambda a, b: _nearer_of_a_kind(b, a)),
        "in {side} [half]|{side} half": weigh(4, in_half),
        "in {quarter} [half]": same,
        "{most}": weigh(4, best),
        "{place} {most}": lambda place, scale: best(scale, place),
        "{place} from {side}": lambda place, side: best(toward(side), place),
        "between {two}": vague(_between, True, False),
        "touching {one}": vague(near, 2, 3),
        "near [of/in] {landmark}": vague(within, 3, 5),
        "far from {landmark}": vague(lambda radii, scale: negated(within(radii, scale)), 8, 5),
        "in middle": vague(lambda radii: within(radii, MIDDLE), 2, 4),
        "in {corner} corner": vague(within, 4, 6),
        "same {attribute} [of] {one}": weigh(2, alike),
        "{attribute} of {one}": weigh(0.2, alike),
        "[same] {named} s {attribute}|same {one} {attribute}": weigh(
            0.5, lambda one, name: alike(name, one)
        ),
        "[any] different {attribute} [of/from/than] {one}": _unlike,
        "different [from/of] {one} {attribute}": lambda one, name: _unlike(name, one),
        "same of {one}|like {one}": lambda one: alike("shape", one),
        "different from {one}": lambda one: _unlike("shape", one),
        "besides {listed}": weigh(0.2, lambda some: negated(those_of(some))),
        "any {noun}|{plural}": those_of,
        "{color}": lambda color: those_of(call("find", color)),
        "{shape}": weigh(0.05, lambda shape: those_of(call("find", shape))),
    },
    "all_others": {"all [other] objects [other]|all other": True},
    "said": {
        "{predicate}": weigh(10, same),
        "not {predicate}": negated,
        "not {predicate} or {predicate}": lambda a, b: negated(call("or", a, b)),
    },
    "saids": {
        "{said}": weigh(10, same),
        "[both] {said} and {saids}": lambda a, b: fill(b, a) if ranks(b) else fill(a, b),
        "{said} or {saids}": lambda a, b: None if a.operation == "without" else call("or", a, b),
    },
    # Where one object is meant, a vague place means whichever fits it best.
    "pick": {
        "{saids}": same,
        "in {side}|near {side}": weigh(5, lambda side: fill(best(toward(side)), in_half(side))),
        "[in/near] {corner} [corner/half]": weigh(5, lambda scale: _nearest_within(7, scale)),
        "in middle|near middle": weigh(5, _nearest_within(4, MIDDLE)),
        "near [of] {one}": weigh(5, lambda one: _nearest_within(5, call("near", one))),
        "{one} touching|{one} near [of]": lambda one: _nearest_within(3, call("near", one)),
        "{one} nearest [of]|{one} nearer [of]": lambda one: best(call("near", one)),
        "{one} furthest from|{one} further from": lambda one: best(away_from(one)),
        "directly {way} {one}": weigh(5, first_hit),
        "between {two}": weigh(5, _midway),
        "{more}": best,
        "oddest|[any] different shape|[any] different kind": RAREST,
        "besides {listed} {pick}": lambda some, pick: fill(pick, negated(those_of(some))),
    },
    "adjective": {
        "{extreme}": weigh(5, best),
        "{place} {extreme}": lambda place, scale: best(scale, place),
        "{side}": lambda side: best(toward(side)),
        "higher": best(toward("top")),
        "{corner}": lambda scale: _nearest_within(7, scale),
        "middle": _nearest_within(4, MIDDLE),
    },
}
