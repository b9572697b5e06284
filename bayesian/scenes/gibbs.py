"""Gibbs sampling: each object in turn, drawn from its exact conditional given all the others."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from ...datasets import streams
from ...datasets.errors import Unsupported
from ...datasets.prior import log_priors
from ...datasets.scenes import Scenes
from ...datasets.sort_of_clevr.noise import CERTAIN
from ...datasets.sort_of_clevr.recovery import color_numbers, window_sums
from ...datasets.sort_of_clevr.renderers import shape_offsets
from ...datasets.sort_of_clevr.world import SortOfClevr
from ...datasets.streams import inverse_cdf
from ...datasets.task import Task

CHAINS_AT_ONCE, MAX_SIDE = 512, 128
_TRIES = 1000


@dataclass(frozen=True)
class ExactLikelihood:
    """The suite's own: `evidence` for each pixel at which the image and the rendering agree."""

    world: SortOfClevr
    evidence: float

    @classmethod
    def of(cls, task: Task) -> "ExactLikelihood":
        return cls(
            SortOfClevr.of(task),
            task.noise.evidence(SortOfClevr.of(task)) if task.noise else CERTAIN,
        )

    def __call__(self, images: Tensor, scenes: Scenes, image_of: Tensor) -> Tensor:
        seen, totals = color_numbers(images, self.world), []
        parts = (x.split(CHAINS_AT_ONCE) for x in (self.world.encode(scenes), image_of))
        for placements, rows in zip(*parts, strict=True):
            agree = _on_top(self.world, placements, range(placements.shape[1])) == seen[rows]
            totals.append(agree.flatten(1).sum(1, dtype=torch.int32))
        return self.evidence * torch.cat(totals).double()

    def sweep(
        self, images: Tensor, placements: Tensor, keys: Tensor, alone: bool = False
    ) -> Tensor:
        """Redraw each object of [images, chains, objects] placements, by [images, chains] keys.

        `alone` sends each object to where its own colour is thickest, ignoring all else. That is no
        Gibbs step, but a way to start: from the prior, an object can settle on another's place,
        which is at least not white, and keep its owner out for good.
        """
        seen, moved = color_numbers(images, self.world), placements.flatten(0, 1).clone()
        image_of = torch.arange(len(images), device=keys.device).repeat_interleave(keys.shape[1])
        parts = (x.split(CHAINS_AT_ONCE) for x in (moved, image_of, keys.flatten()))
        for chains, rows, own in zip(*parts, strict=True):
            observed = seen[rows]
            for i in range(chains.shape[1]):
                others = [] if alone else [n for n in range(chains.shape[1]) if n != i]
                visible = observed.masked_fill(observed != i, -2) if alone else observed
                weights = self._weights(i, others, chains, visible)
                self._redraw(i, chains, weights, streams.fold(own, i))
        return moved.view(placements.shape)

    def _weights(self, i: int, others: list[int], placements: Tensor, seen: Tensor) -> Tensor:
        """[chains, shapes × side, side]: object i's likelihood at each placement; 0 if not free."""
        world = self.world
        beneath = _on_top(world, placements, others)
        # Covering a pixel swaps its old agreement for a new one, unless a later object hides both.
        gain = ((seen == i).char() - (seen == beneath).char()) * (beneath < i)
        agreement = window_sums(gain, world).unflatten(1, (-1, world.side**2))
        free = torch.ones_like(agreement[:, 0], dtype=torch.bool)
        for n in others:
            free &= _clear_of(world, seen.device)[placements[:, n] % world.side**2]
        least = torch.iinfo(agreement.dtype).min
        agreement = (agreement * free[:, None]).add_((~free[:, None]).to(agreement) * least)
        logits = agreement.float().sub_(agreement.amax((1, 2), keepdim=True)).mul_(self.evidence)
        weights = logits.clamp_(-80, 0).exp_().mul_(free[:, None])  # below −80, exp is very slow
        return weights.view(len(seen), -1, world.side)

    def _redraw(self, i: int, placements: Tensor, weights: Tensor, keys: Tensor) -> None:
        """Where an object lies also changes how many cells are free for the later ones.

        Rejection against the prior's greatest value puts that factor into the draw.
        """
        world, log_rows = self.world, weights.sum(-1).double().log()
        waiting = log_rows.isfinite().any(1).nonzero()[:, 0]
        bound, made = _greatest_log_priors(world, keys.device), 0
        while len(waiting) and made < _TRIES:
            # As chains finish, the rest make more tries at once. The first success counts.
            tries = min(32, max(1, CHAINS_AT_ONCE // 2 // len(waiting)))
            own = streams.fold(keys[waiting, None], made + torch.arange(tries, device=keys.device))
            u_row, u_x, u_keep = (streams.uniform(streams.fold(own, n)) for n in range(3))
            row = inverse_cdf(log_rows[waiting], u_row)
            x = inverse_cdf(weights[waiting[:, None], row].double().log(), u_x[..., None])[..., 0]
            tried = placements[waiting, None].repeat(1, tries, 1)
            tried[..., i] = row * world.side + x
            later = (log_priors(world, tried.flatten(0, 1)) - bound)[:, i + 1 :].sum(1).view_as(row)
            # A chain that starts with two other objects too close has no prior to respect yet.
            kept, first = ((u_keep.log() < later) | ~later.isfinite()).max(1)
            placements[waiting[kept]] = tried[kept, first[kept]]
            waiting, made = waiting[~kept], made + tries


def require_small(world: SortOfClevr) -> None:
    if world.side > MAX_SIDE:
        raise Unsupported(f"Gibbs sampling takes at most {MAX_SIDE}×{MAX_SIDE} centres.")


def _on_top(world: SortOfClevr, placements: Tensor, objects: Iterable[int]) -> Tensor:
    """[chains, size, size] int8: which of these objects shows at each pixel, as `color_numbers`."""
    scenes, offsets = world.decode(placements), shape_offsets(world, placements.device)
    top = torch.full(
        (len(placements), world.size**2), -1, dtype=torch.int8, device=placements.device
    )
    for n in objects:
        x, y = scenes.centres[:, n, :, None].unbind(1)
        top.scatter_(1, y * world.size + x + offsets[scenes.shapes[:, n]], n)
    return top.view(-1, world.size, world.size)


@cache
def _clear_of(world: SortOfClevr, device: torch.device) -> Tensor:
    """[cells, cells] bool: whether two cells are far enough apart."""
    require_small(world)
    cells = torch.arange(world.side**2, device=device)
    return torch.cat([world.prior().after(part).free for part in cells.split(128)])


@cache
def _greatest_log_priors(world: SortOfClevr, device: torch.device) -> Tensor:
    """[objects]: no object can block more than a whole disc of cells."""
    disc = int((~_clear_of(world, device)).sum(1).max())
    fewest = [max(1, world.side**2 - n * disc) for n in range(len(world.colors))]
    return torch.tensor(
        [-math.log(world.axes[0] * cells) for cells in fewest], dtype=torch.float64, device=device
    )
