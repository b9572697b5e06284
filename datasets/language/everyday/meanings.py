"""The programs that phrases mean.

A phrase that depends on its context means a program with a hole, which that context fills. So
"leftmost" is `most(toward(left), THOSE)`, and "the leftmost circle" puts the circles there.
"""

from collections.abc import Callable

from ..geometry import HALVES
from ..programs import Program
from ..schema import call

THOSE = Program("those", (), "objects", 0)  # what a modifier is said of
IT = Program("it", (), "objects", 0)  # the object that was just spoken of
SCOPE = Program("scope", (), "objects", 0)  # the objects that are in question
EVERYTHING = call("everything")
NOTHING = call("without", EVERYTHING, EVERYTHING)
OPPOSITE = {"left": "right", "right": "left", "above": "below", "below": "above"}
DIRECTION = {way: way for way in OPPOSITE} | HALVES


def fill(program: Program, filling: Program, hole: Program = THOSE) -> Program:
    if program == hole:
        return filling
    if not program.arguments:
        return program
    filled = (a if isinstance(a, str) else fill(a, filling, hole) for a in program.arguments)
    return _plainly(program.operation, *filled)


def _plainly(operation: str, *arguments: Program | str) -> Program:
    """As the suites write it, so that two ways to one meaning add up to one reading."""
    match operation, *arguments:
        case "and", Program("everything"), Program() as only:
            return only
        case "and", Program() as only, Program("everything"):
            return only
        case "and", Program("find", (word,)), objects:
            return call("filter", word, objects)
        case "closest_among" | "furthest_among", Program("everything"), one:
            return call(operation.removesuffix("_among"), one)
    return call(operation, *arguments)


def both(a: Program, b: Program) -> Program:
    return _plainly("and", a, b)


def those_of(objects: Program) -> Program:
    """The modifier that keeps only these."""
    return call("and", THOSE, objects)


def in_half(side: str) -> Program:
    return those_of(call("half", DIRECTION[side]))


def lying(direction: str, one: Program) -> Program:
    return those_of(call("relate", direction, one))


def lying_past(direction: str, objects: Program) -> Program:
    """Further that way than all of them."""
    return lying(direction, call("most", toward(direction), objects))


def negated(modifier: Program) -> Program:
    return call("without", THOSE, modifier)


def number(value: int) -> Program:
    return call(str(value))


def toward(side: str) -> Program:
    return call("toward", DIRECTION[side])


def corner(a: str, b: str) -> Program | None:
    across = len({a, b} & {"left", "right"}) == 1 and a != b
    return call("corner", toward(a), toward(b)) if across else None


def away_from(one: Program) -> Program:
    return call("reverse", call("near", one))


def anchor(scale: Program) -> Program:
    """The object that a scale measures from, which is no candidate on it."""
    match scale:
        case Program("near", (Program() as one,)):
            return one
        case Program("reverse", (Program() as inner,)):
            return anchor(inner)
    return NOTHING


def apart(objects: Program, *scales: Program) -> Program:
    for one in map(anchor, scales):
        objects = objects if one == NOTHING else call("without", objects, one)
    return objects


def best(scale: Program, place: int = 1) -> Program:
    """The modifier that picks the first on a scale, or the second, and so on."""
    if place > 1:
        return fill(best(scale, place - 1), negated(best(scale)))
    if anchor(scale) == NOTHING:
        return call("most", scale, THOSE)
    extreme = "closest_among" if scale.operation == "near" else "furthest_among"
    return call(extreme, THOSE, anchor(scale))


def ranks(modifier: Program) -> bool:
    return modifier.operation in ("most", "closest_among", "furthest_among")


def leading(scale: Program, count: int) -> Program:
    """The modifier that keeps the first so many."""
    rest = THOSE
    for _ in range(count):
        rest = fill(negated(best(scale)), rest)
    return negated(rest)


def beyond(scale: Program, one: Program) -> Program:
    return those_of(apart(call("beyond", scale, one), scale))


def within(radii: int, scale: Program) -> Program:
    return those_of(apart(call("within", scale, number(radii)), scale))


def holds(subject: Program, modifier: Program) -> Program:
    return call("all", subject, fill(modifier, EVERYTHING))


def which(word: str, truth: Callable[[str], Program]) -> Program:
    """The side that `word` names or its opposite, whichever direction makes a program true."""
    direction = DIRECTION[word]
    operation = "which_way" if word == direction else "which_side"
    return call(operation, direction, truth(direction), truth(OPPOSITE[direction]))


def counted(objects: Program) -> Program:
    """As the templates have it, "objects with the shape of X" counts X too."""
    match objects:
        case Program("others_of_shape", (one,)):
            return call("count", call("same_shape", one))
        case Program("and", (scope, Program("others_of_shape", (one,)))):
            return call("count", call("and", scope, call("same_shape", one)))
    return call("count", objects)


def scoped(question: Program, scope: Program) -> Program | None:
    return fill(question, scope, SCOPE) if SCOPE in question.parts() else None


def about(topic: Program, question: Program) -> Program | None:
    """A topic must be taken up, or else the question would pass over its words."""
    taken = IT in question.parts() or topic in question.parts()
    return fill(question, topic, IT) if taken else None


def closed(question: Program) -> Program | None:
    return None if IT in question.parts() else fill(question, EVERYTHING, SCOPE)
