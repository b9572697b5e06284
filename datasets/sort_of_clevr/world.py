"""The paper's world. Each centre is uniform among those that keep their distance."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor

from .. import streams
from ..errors import InputError, Unsupported
from ..language.grammar import Templates
from ..scenes import Scenes
from ..task import Task, world_task
from ..worlds import World
from . import diagnostics
from .families import BINARY, UNARY, Family, template_grammar
from .renderers import render

PALETTE = {
    "red": (255, 0, 0),
    "green": (0, 255, 0),
    "blue": (0, 0, 255),
    "orange": (255, 156, 0),
    "gray": (128, 128, 128),
    "yellow": (255, 255, 0),
}


class SortOfClevr(World):
    """One square or circle of each colour, on white, drawn in the order of the colours."""

    size: int = 75
    radius: int = 5  # of a circle; a square reaches as far, and both stay inside the image
    colors: tuple[str, ...] = tuple(PALETTE)
    shapes: tuple[str, ...] = ("square", "circle")
    spacing: int = 10  # the least distance between two centres

    @staticmethod
    def of(task: Task) -> SortOfClevr:
        """A task's world, for what relies on one flat object of each colour on white."""
        if not isinstance(task.simulator, SortOfClevr):
            raise Unsupported("it needs Sort-of-CLEVR's exact colours, and this is another world.")
        return task.simulator

    @property
    def palette(self) -> list[tuple[int, int, int]]:
        """Each object's RGB."""
        return [PALETTE[color] for color in self.colors]

    @property
    def side(self) -> int:
        """How many values one coordinate of a centre can take."""
        return self.size - 2 * self.radius

    @property
    def objects(self) -> int:
        return len(self.colors)

    @property
    def addresses(self) -> tuple[str, ...]:
        return self.colors

    @property
    def axes(self) -> list[int]:
        """A placement numbers a (shape, y, x)."""
        return [len(self.shapes), self.side, self.side]

    @property
    def placements(self) -> int:
        return len(self.shapes) * self.side**2

    def centre(self, placements: Tensor) -> Tensor:
        cell = torch.stack([placements, placements // self.side], dim=-1) % self.side
        return cell + self.radius

    def decode(self, placements: Tensor) -> Scenes:
        return Scenes(self.centre(placements), placements // self.side**2)

    def encode(self, scenes: Scenes) -> Tensor:
        x, y = (scenes.centres - self.radius).unbind(-1)
        return (scenes.shapes * self.side + y) * self.side + x

    def prior(self) -> Spaced:
        return Spaced(self)

    def render(self, scenes: Scenes) -> Tensor:
        return render(self, scenes)

    def grammar(self) -> Templates:
        return template_grammar(self.colors)

    def annotate(
        self, scenes: Scenes, image_of: Tensor, tags: Mapping[str, Sequence]
    ) -> Mapping[str, np.ndarray]:
        return diagnostics.margins(self.colors, scenes, image_of, tags)

    def diagnose(self, columns: Mapping[str, Iterable]) -> Mapping[str, float | None]:
        return {"consistency": diagnostics.consistency(self.colors, columns)}


def template_task(world: SortOfClevr, ternary: Sequence[Family] = ()) -> Task:
    counts = map(str, range(0 if ternary else 1, world.objects + 1))
    grammar = template_grammar(world.colors, (*UNARY, *BINARY, *ternary))
    return replace(world_task(world, grammar), answers=("yes", "no", *world.shapes, *counts))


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
        inside, clear_of = disc_tables(self.world, last.device)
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
def disc_tables(world: SortOfClevr, device: torch.device) -> tuple[Tensor, Tensor]:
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
