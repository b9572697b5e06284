"""The operations of a flat image, which every `World` has. In whole pixels, ties are exact.

They read the constants "size", the image's width, and "radius", an object's.
"""

from torch import Tensor

from .comparisons import COMPARISONS
from .operations import exists
from .programs import operation
from .rows import Rows, distance_from, foremost, of, offsets_from

DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "above": (0, -1), "below": (0, 1)}
HALVES = {"left": "left", "right": "right", "top": "above", "bottom": "below"}
RELATIONS = {"left of": "left", "right of": "right", "above": "above", "below": "below"}
BAND = 12  # how near a line, in pixels, counts as near


@operation("direction", gives="objects")
def half(rows: Rows) -> Tensor:
    dx, dy = rows.direction
    return (2 * rows.along > rows.constants["size"] * (dx + dy)) & rows.present


@operation("direction", "one", gives="truth")
def in_half(rows: Rows, one: Tensor) -> Tensor:
    return exists.run(rows, one & half.run(rows))


@operation("direction", "objects", gives="objects", hop=True)
def step(rows: Rows, objects: Tensor) -> Tensor:
    """The places one object's width that way from any of them, even if they are empty."""
    dx, dy = (2 * rows.constants["radius"] * part for part in rows.direction)
    x, y = rows[0], rows[1]
    return ((x[:, None] == x + dx) & (y[:, None] == y + dy) & objects).any(1)


@operation("objects", "one", gives="objects", hop=True)
def closest_among(rows: Rows, objects: Tensor, one: Tensor) -> Tensor:
    distance = distance_from(rows, one)
    return foremost(objects & rows.present & ~one, distance.amax(0) - distance)


@operation("objects", "one", gives="objects", hop=True)
def furthest_among(rows: Rows, objects: Tensor, one: Tensor) -> Tensor:
    return foremost(objects & rows.present & ~one, distance_from(rows, one))


@operation("one", gives="objects", hop=True)
def closest(rows: Rows, one: Tensor) -> Tensor:
    return closest_among.run(rows, rows.present, one)


@operation("one", gives="objects", hop=True)
def furthest(rows: Rows, one: Tensor) -> Tensor:
    return furthest_among.run(rows, rows.present, one)


@operation("one", "one", gives="objects", hop=True)
def between(rows: Rows, a: Tensor, b: Tensor) -> Tensor:
    """The others in the closed box that the two span."""
    (ax, ay), (bx, by) = offsets_from(rows, a), offsets_from(rows, b)
    return (ax * bx <= 0) & (ay * by <= 0) & ~(a | b)


@operation("one", "one", gives="objects", hop=True)
def near_line(rows: Rows, a: Tensor, b: Tensor) -> Tensor:
    length = of(b, distance_from(rows, a))
    return (_cross(rows, a, b).double().square() <= BAND**2 * length) & ~(a | b)


@operation("one", "one", gives="objects", hop=True)
def vertically_near_line(rows: Rows, a: Tensor, b: Tensor) -> Tensor:
    run = of(b, offsets_from(rows, a)[0].abs())
    return (_cross(rows, a, b).abs() <= BAND * run) & ~(a | b)


@operation("one", "one", gives="objects", hop=True)
def obtuse(rows: Rows, a: Tensor, b: Tensor) -> Tensor:
    """The others that make an obtuse triangle with the two. Three in a line are no triangle."""
    return (_bluntness(rows, a, b) > 0) & (_cross(rows, a, b) != 0)


@operation("one", "one", gives="objects", hop=True)
def right_or_obtuse(rows: Rows, a: Tensor, b: Tensor) -> Tensor:
    return (_bluntness(rows, a, b) >= 0) & (_cross(rows, a, b) != 0)


GEOMETRY = (
    *(half, in_half, step, closest, furthest, closest_among, furthest_among),
    *(between, near_line, vertically_near_line, obtuse, right_or_obtuse),
    *COMPARISONS,
)


def _cross(rows: Rows, a: Tensor, b: Tensor) -> Tensor:
    """Twice the signed area of each object's triangle with the two."""
    (ax, ay), (bx, by) = offsets_from(rows, a), offsets_from(rows, b)
    return ax * by - ay * bx


def _bluntness(rows: Rows, a: Tensor, b: Tensor) -> Tensor:
    """The square of that triangle's longest side, less those of the other two."""
    from_a, from_b = distance_from(rows, a), distance_from(rows, b)
    base = of(b, from_a)
    return 2 * from_a.maximum(from_b).maximum(base) - (from_a + from_b + base)
