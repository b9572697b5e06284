"""What an operation is given: the rows that take it together, and their scenes.

A set of objects is an [objects, rows, scenes] mask, and any other value is [rows, scenes]. Objects
lie along the first axis, so that reducing over those few stays vectorised.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor


@dataclass
class Rows:
    column: Callable[[str | int], Tensor]  # an attribute or an axis: [objects, groups, scenes]
    groups: Tensor  # [rows] int64: each one's group of scenes
    word: Tensor  # [rows, 1] int32: each one's word, counting directions and then attributes
    attributes: Mapping[str, Sequence[str]]
    directions: Mapping[str, Sequence[float]]
    constants: Mapping[str, float]
    posed: Tensor | None = None  # [rows, scenes] bool, once anything has been required
    _own: dict[str | int, Tensor] = field(default_factory=dict)

    def __getitem__(self, name: str | int) -> Tensor:
        """An attribute, or by number an axis of the centres. A single group broadcasts."""
        if name not in self._own:
            values = self.column(name)
            self._own[name] = (
                values if values.shape[1] == 1 else values.index_select(1, self.groups)
            )
        return self._own[name]

    @property
    def present(self) -> Tensor:
        return self["present"]

    @cached_property
    def direction(self) -> tuple[Tensor, ...]:
        """For each axis: [rows, 1], that part of the direction that the word names."""
        vectors = torch.tensor(list(self.directions.values()), device=self.word.device)
        return (vectors if vectors.is_floating_point() else vectors.int())[self.word].unbind(-1)

    @cached_property
    def along(self) -> Tensor:
        """How far each object lies in that direction."""
        first, *others = (self[axis] * part for axis, part in enumerate(self.direction))
        return sum(others, first)

    def require(self, condition: Tensor) -> None:
        """The program is ill-posed wherever this [rows, scenes] condition fails."""
        self.posed = condition if self.posed is None else self.posed & condition

    def one(self, objects: Tensor) -> Tensor:
        objects = objects & self.present
        self.require(has(objects, 1))
        return objects


def size(objects: Tensor) -> Tensor:
    return objects.view(torch.uint8).sum(0, dtype=torch.uint8)


def has(objects: Tensor, count: int) -> Tensor:
    """Whether there are exactly so many. In place, since `==` is not vectorised on a CPU."""
    return size(objects).eq_(count).view(torch.bool)


def of(one: Tensor, values: Tensor) -> Tensor:
    """The value of the one object in a set."""
    return _only(one, values).sum(0, dtype=values.dtype)


def greatest(objects: Tensor, values: Tensor) -> Tensor:
    """The greatest of their values, none of which is negative."""
    return _only(objects, values).amax(0)


def _only(objects: Tensor, values: Tensor) -> Tensor:
    """Zero for the other objects. Bytes multiply faster than booleans do."""
    return values * objects.view(torch.uint8)


def offsets_from(rows: Rows, one: Tensor) -> tuple[Tensor, Tensor]:
    return rows[0] - of(one, rows[0]), rows[1] - of(one, rows[1])


def distance_from(rows: Rows, one: Tensor) -> Tensor:
    """Squared, so that it stays a whole number."""
    dx, dy = offsets_from(rows, one)
    return dx.mul_(dx).add_(dy.mul_(dy))


def foremost(objects: Tensor, values: Tensor) -> Tensor:
    """Those of them that have the greatest value."""
    return objects & (values == greatest(objects, values))
