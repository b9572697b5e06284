"""The scene prior: Algorithm 1 of the paper, written once for every inference engine."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import torch
from torch import Tensor

from . import streams
from .scenes import SHAPES, Scenes, World


@dataclass(frozen=True)
class Placement:
    """The distribution of the next object's placement, in each scene of a batch.

    Drawing centres until one is far enough from the earlier ones is the same as drawing
    uniformly from the free cells. Their number differs between scenes, so it does not cancel
    from an importance weight.
    """

    world: World
    earlier: tuple[Tensor, ...] = ()  # each earlier object's centre, [scenes, 2]
    previous: "Placement | None" = None  # the distribution that the last of them came from

    def after(self, placements: Tensor) -> "Placement":
        return Placement(self.world, (*self.earlier, self.world.centre(placements)), self)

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
        """[scenes, side²] bool, for engines that need the distribution as a table."""
        if self.previous is None:
            return torch.ones(1, self.world.side**2, dtype=torch.bool)
        last = self.earlier[-1]
        cells = torch.arange(self.world.side**2, device=last.device)[:, None]
        return self.previous.free.to(last.device) & Placement(self.world, (last,)).allows(cells).T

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
        choices = len(SHAPES) * self.free_cells.double()
        return torch.where(self.allows(placements), -choices.log(), -torch.inf)

    def sample(self, keys: Tensor) -> Tensor:
        placements = streams.integers(keys, self.world.placements)
        while not (allowed := self.allows(placements)).all():
            keys = streams.fold(keys, 0)
            placements = placements.where(allowed, streams.integers(keys, self.world.placements))
        return placements


def scene_model(world: World, sample: Callable[[str, Placement], Tensor]) -> Scenes:
    """Algorithm 1. An engine supplies `sample(address, distribution)`, which makes each choice."""
    prior, placements = Placement(world), []
    for color in world.colors:
        placements.append(sample(color, prior))
        prior = prior.after(placements[-1])
    return world.decode(torch.stack(placements, dim=-1))


def sample_scenes(world: World, keys: Tensor) -> Scenes:
    """Run the model forward: one scene for each key, and a function of that key alone."""
    return scene_model(world, lambda address, prior: prior.sample(streams.fold(keys, address)))


def log_priors(world: World, placements: Tensor) -> Tensor:
    """Replay [scenes, objects] placements through the model: log p(each | the earlier)."""
    choices, terms = iter(placements.unbind(-1)), []

    def replay(address: str, prior: Placement) -> Tensor:
        choice = next(choices)
        terms.append(prior.log_prob(choice))
        return choice

    scene_model(world, replay)
    return torch.stack(terms, dim=1)


@cache
def _disc_tables(world: World, device: torch.device) -> tuple[Tensor, Tensor]:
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
