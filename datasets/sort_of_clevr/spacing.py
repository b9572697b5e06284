"""Sort-of-CLEVR's prior: each centre is uniform among those that keep their distance."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from .. import streams
from ..errors import InputError

if TYPE_CHECKING:
    from .world import SortOfClevr


@dataclass(frozen=True)
class Spaced:
    """The distribution of the next object's placement, in each scene of a batch.

    Drawing centres until one is far enough from the earlier ones is the same as drawing
    uniformly from the free cells. Their number differs between scenes, so it does not cancel
    from an importance weight.
    """

    world: SortOfClevr
    earlier: tuple[Tensor, ...] = ()  # each earlier object's centre, [scenes, 2]
    previous: Spaced | None = None  # the distribution that the last of them came from

    def after(self, placements: Tensor) -> Spaced:
        return Spaced(self.world, (*self.earlier, self.world.centre(placements)), self)

    def allows(self, placements: Tensor) -> Tensor:
        """Whether [..., scenes] placements keep their distance from the earlier objects."""
        centre = self.world.centre(placements)
        allowed = torch.ones_like(placements, dtype=torch.bool)
        for other in self.earlier:
            dx, dy = (centre - other).unbind(-1)
            allowed = allowed & (dx * dx + dy * dy >= self.world.spacing**2)
        return allowed

    @cached_property
    def free(self) -> Tensor:
        """[scenes, side²] bool."""
        if self.previous is None:
            return torch.ones(1, self.world.side**2, dtype=torch.bool)
        last = self.earlier[-1]
        cells = torch.arange(self.world.side**2, device=last.device)[:, None]
        return self.previous.free.to(last.device) & Spaced(self.world, (last,)).allows(cells).T

    def table(self) -> Tensor:
        return self.free[0].repeat(len(self.world.shapes)).float()

    @cached_property
    def free_cells(self) -> Tensor:
        """The cells that were free before the last object, less those that it alone blocks."""
        if self.previous is None:
            return torch.tensor(self.world.side**2)
        *others, last = self.earlier
        inside, clear_of = _disc_tables(self.world, last.device)
        reach = 2 * self.world.spacing
        blocks = _rows(inside, last - self.world.radius)
        for other in others:
            blocks &= _rows(clear_of, (other - last).clamp(-reach, reach) + reach)
        return self.previous.free_cells - blocks.sum(-1, dtype=torch.int16)

    def log_prob(self, placements: Tensor) -> Tensor:
        choices = len(self.world.shapes) * self.free_cells.double()
        return torch.where(self.allows(placements), -choices.log(), -torch.inf)

    def sample(self, keys: Tensor) -> Tensor:
        placements = streams.integers(keys, self.world.placements)
        for tries in itertools.count(1):
            if (allowed := self.allows(placements)).all():
                break
            if tries % 64 == 0 and not self.free_cells.all():
                raise InputError("The objects do not fit in this world at their spacing.")
            keys = streams.fold(keys, 0)
            placements = placements.where(allowed, streams.integers(keys, self.world.placements))
        return placements


@cache
def _disc_tables(world: SortOfClevr, device: torch.device) -> tuple[Tensor, Tensor]:
    """For the disc of cells that an object blocks, two [x, y, cells of the disc] tables.

    The first says which of them lie on the grid, given the object's own cell. The second says
    which are clear of another object, given its offset.
    """

    def grid(low: int, high: int) -> Tensor:
        steps = torch.arange(low, high, device=device)
        return torch.stack(torch.meshgrid(steps, steps, indexing="ij"), dim=-1)

    offsets = grid(-2 * world.spacing, 2 * world.spacing + 1)
    disc = offsets[offsets.square().sum(-1) < world.spacing**2]
    cells = grid(0, world.side)[:, :, None] + disc
    inside = ((cells >= 0) & (cells < world.side)).all(-1)
    return inside, (offsets[:, :, None] - disc).square().sum(-1) >= world.spacing**2


def _rows(table: Tensor, xy: Tensor) -> Tensor:
    return table.flatten(0, 1).index_select(0, xy[:, 0] * len(table) + xy[:, 1])
