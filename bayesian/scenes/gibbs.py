"""Metropolis within Gibbs. It runs on the CPU, whatever the device.

Each object in turn is proposed from its posterior as if it were alone, among the places that are
free. That is its exact conditional but for overlaps and the prior, which the acceptance allows for.
Two objects that want one place would trap a chain, so one can also push the other out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from ...datasets import streams
from ...datasets.devices import CPU
from ...datasets.errors import Unsupported
from ...datasets.scenes import Scenes
from ...datasets.sort_of_clevr.noise import CERTAIN
from ...datasets.sort_of_clevr.recovery import color_numbers, window_sums
from ...datasets.sort_of_clevr.renderers import shape_masks
from ...datasets.sort_of_clevr.world import SortOfClevr, disc_tables
from ...datasets.task import Task
from ...datasets.threads import in_threads

if TYPE_CHECKING:
    from .sweeping import Board

MAX_SIDE = 128
MOVES = 2  # in a sweep, for each object: one alone, and one that may push


@dataclass(frozen=True)
class ExactLikelihood:
    """The suite's own: `evidence` for each pixel at which the image and the rendering agree."""

    world: SortOfClevr
    evidence: float

    @classmethod
    def of(cls, task: Task) -> "ExactLikelihood":
        world = SortOfClevr.of(task)
        return cls(world, task.noise.evidence(world) if task.noise else CERTAIN)

    def __call__(self, images: Tensor, scenes: Scenes, image_of: Tensor) -> Tensor:
        from .sweeping import agreements

        board = _board(self)
        seen = color_numbers(images, self.world).cpu().numpy()
        states, rows = self.world.encode(scenes).cpu().contiguous().numpy(), image_of.cpu().numpy()
        gains = np.empty(len(states), np.int64)
        _in_parts(partial(agreements, board, seen), states, rows.copy(), gains)
        return self.evidence * torch.from_numpy(gains).to(images.device, torch.float64)


class Sampler:
    """Placements are [images, chains, objects], and keys are [images, chains]."""

    def __init__(self, task: Task, images: Tensor) -> None:
        from .sweeping import Tables, tabulate

        world = SortOfClevr.of(task)
        self.board = _board(ExactLikelihood.of(task))
        seen = color_numbers(images, world)[:, None]
        objects = torch.arange(world.objects, dtype=torch.int8, device=images.device)[:, None, None]
        gains = window_sums((seen == objects).char() - (seen == -1).char(), world).cpu().numpy()
        weights, sums = np.empty(gains.shape), np.empty(gains.shape)
        self.tables = Tables(seen[:, 0].cpu().numpy(), gains, weights, sums)
        _in_parts(partial(tabulate, self.board.evidence), *self.tables[1:])

    def start(self, keys: Tensor) -> Tensor:
        """Each object where it would be alone, even if that is too close to another."""
        sums = torch.from_numpy(self.tables.sums)
        uniforms = streams.uniform(streams.split(keys.cpu(), sums.shape[1])).mT
        return torch.searchsorted(sums, (uniforms * sums[..., -1:]).contiguous()).mT.to(keys.device)

    def sweep(self, placements: Tensor, keys: Tensor) -> Tensor:
        from .sweeping import Tables, sweep

        states = placements.cpu().numpy().copy()
        draws = streams.split(streams.split(keys.cpu(), MOVES * states.shape[-1]), 2)
        uniforms = torch.cat(streams.uniform_pair(draws), -1).numpy()
        _in_parts(
            lambda *parts: sweep(self.board, Tables(*parts[2:]), *parts[:2]),
            *(uniforms, states, *self.tables),
        )
        return torch.from_numpy(states).to(placements.device)


def require_small(world: SortOfClevr) -> None:
    if world.side > MAX_SIDE:
        raise Unsupported(f"Gibbs sampling takes at most {MAX_SIDE}×{MAX_SIDE} centres.")


def _in_parts(work: Callable[..., None], *arrays: np.ndarray) -> None:
    """A part of the arrays' rows on each of torch's threads."""
    threads = min(torch.get_num_threads(), len(arrays[0]))
    parts = [*zip(*(np.array_split(array, threads) for array in arrays), strict=True)]
    list(in_threads(lambda own: work(*own), parts, threads))


@cache
def _board(likelihood: ExactLikelihood) -> "Board":
    from .sweeping import Board

    world = likelihood.world
    places = torch.stack(torch.unravel_index(torch.arange(world.placements), world.axes), -1)
    inside, clear_of = (table.byte().numpy() for table in disc_tables(world, CPU))
    masks = shape_masks(world).numpy()
    return Board(places.numpy(), masks, world.spacing, inside, clear_of, likelihood.evidence)
