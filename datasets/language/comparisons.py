"""The operations that everyday questions need beyond a suite's: comparing, negating and choosing.

A scale gives each object a number, so that one operation serves "leftmost", "nearest" and the rest.
A distance is minus the square of twice its length, which stays whole about the image's middle.
"""

from functools import partial

import torch
from torch import Tensor

from .programs import Operation, operation
from .rows import Rows, distance_from, foremost, greatest, has, of, size

MOST = 12  # the greatest number that a program can hold
# What each type of answer calls the four directions.
SIDES = {"way": ("left", "right", "above", "below"), "side": ("left", "right", "top", "bottom")}


@operation("direction", gives="scale")
def toward(rows: Rows) -> Tensor:
    """Nearness to that edge of the image."""
    dx, dy = rows.direction
    return -4 * ((dx + dy > 0).int() * rows.constants["size"] - rows.along).square()


@operation("one", gives="scale", hop=True)
def near(rows: Rows, one: Tensor) -> Tensor:
    return -4 * distance_from(rows, one)


@operation(gives="scale")
def central(rows: Rows) -> Tensor:
    dx, dy = (2 * rows[axis] - rows.constants["size"] for axis in (0, 1))
    return -(dx * dx + dy * dy)


@operation("scale", "scale", gives="scale")
def corner(rows: Rows, a: Tensor, b: Tensor) -> Tensor:
    """From nearness to two edges, nearness to where they meet."""
    return a + b


@operation("objects", gives="scale")
def common(rows: Rows, objects: Tensor) -> Tensor:
    """How many of them have its shape."""
    return size((rows["shape"][:, None] == rows["shape"]) & (objects & rows.present)[:, None])


@operation("scale", gives="scale")
def reverse(rows: Rows, scale: Tensor) -> Tensor:
    return -scale


@operation("scale", "objects", gives="objects")
def most(rows: Rows, scale: Tensor, objects: Tensor) -> Tensor:
    """All that tie for it."""
    return foremost(objects & rows.present, scale - scale.amin(0))


@operation("scale", "one", gives="objects", hop=True)
def beyond(rows: Rows, scale: Tensor, one: Tensor) -> Tensor:
    return (scale > of(one, scale)) & rows.present


@operation("scale", "scale", gives="objects")
def exceeds(rows: Rows, a: Tensor, b: Tensor) -> Tensor:
    return (a > b) & rows.present


@operation("scale", "number", gives="objects")
def within(rows: Rows, nearness: Tensor, radii: Tensor) -> Tensor:
    """A radius reaches to the far side of an object's last pixel."""
    return (-nearness <= (radii * (2 * rows.constants["radius"] + 1)).square()) & rows.present


@operation("direction", "one", gives="objects", hop=True)
def in_line(rows: Rows, one: Tensor) -> Tensor:
    """Those that it would run into if it moved that way."""
    dx, dy = rows.direction
    across = rows[0] * dy + rows[1] * dx
    overlaps = (across - of(one, across)).abs() <= 2 * rows.constants["radius"]
    return overlaps & (rows.along > of(one, rows.along)) & rows.present


@operation("objects", "objects", gives="objects")
def without(rows: Rows, objects: Tensor, others: Tensor) -> Tensor:
    return objects & ~others


@operation("objects", "objects", gives="truth")
def all_(rows: Rows, objects: Tensor, others: Tensor) -> Tensor:
    """Whether they are all among the others. It presupposes that there are some."""
    rows.require(~has(objects & rows.present, 0))
    return has(objects & rows.present & ~others, 0)


@operation("truth", gives="truth")
def not_(rows: Rows, truth: Tensor) -> Tensor:
    return ~truth


@operation("number", "number", gives="number")
def excess(rows: Rows, a: Tensor, b: Tensor) -> Tensor:
    return a - b


def _alike(name: str, rows: Rows, objects: Tensor) -> Tensor:
    objects = objects & rows.present
    rows.require(size(objects) > 1)
    return has(objects & (rows[name] != greatest(objects, rows[name])), 0)


def _which(rows: Rows, that_way: Tensor, the_other: Tensor) -> Tensor:
    rows.require(that_way != the_other)
    return rows.word ^ the_other.int()  # opposite directions are numbered together


def _number(value: int, rows: Rows) -> Tensor:
    return torch.full_like(rows.word, value).expand(-1, rows.present.shape[-1])


COMPARISONS = (
    *(toward, near, central, corner, common, reverse, most, beyond, exceeds, within, in_line),
    *(without, all_, not_, excess),
    *(
        Operation(f"alike_in_{a}", ("objects",), "truth", partial(_alike, a))
        for a in ("shape", "color")
    ),
    *(Operation(f"which_{kind}", ("direction", "truth", "truth"), kind, _which) for kind in SIDES),
    *(Operation(str(n), (), "number", partial(_number, n)) for n in range(MOST + 1)),
)
