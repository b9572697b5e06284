"""Resample and move (Gilks and Berzuini, 2001): Gibbs sweeps that start from weighted particles."""

import torch
from torch import Tensor

from ...datasets import streams
from ...datasets.sort_of_clevr.recovery import color_numbers
from ...datasets.sort_of_clevr.world import SortOfClevr
from ...datasets.task import Task
from ...harness.contract.method import Batch
from ...harness.contract.prediction import Posterior
from .gibbs import MAX_SIDE, Sampler
from .importance import Inference, owners, resample, unweighted
from .likelihoods import distances

MAX_MOVED = 100  # particles
REPAIRED, REPAIRS = 4, 4  # particles, and sweeps at most


def move(task: Task, batch: Batch, weighted: Inference, particles: int, sweeps: int) -> Inference:
    """Under noise a few particles take all the weight, and moves spread them out again."""
    keys = streams.fold(batch.seeds, "moves")
    moved = min(particles, MAX_MOVED)
    placements = resample(task.world, weighted.posterior, keys, moved)
    sampler = Sampler(task, batch.images)
    for n in range(sweeps):
        placements = sampler.sweep(placements, streams.split(streams.fold(keys, n), moved))
    return Inference(unweighted(task.world, placements), weighted.diagnostics)


def repair(task: Task, batch: Batch, weighted: Inference, particles: int) -> Inference:
    """On clean images, move only where the best particle does not render to the image.

    A proposal that never saw a green square does not propose one, but the model can find it.
    """
    world, posterior = task.world, weighted.posterior
    if not isinstance(world, SortOfClevr) or world.side > MAX_SIDE:
        return weighted
    best = world.encode(posterior.most_probable())
    rows = (~_explains(world, best[:, None], batch.images)[:, 0]).nonzero()[:, 0]
    # No scene explains an image that has other colours, such as a JPEG.
    rows = rows[(color_numbers(batch.images[rows], world) != -2).flatten(1).all(1)]
    moved = torch.zeros_like(batch.seeds, dtype=torch.bool).index_fill(0, rows, True)

    placements = best[rows, None].repeat(1, min(particles, REPAIRED), 1)
    for n in range(REPAIRS):
        if not len(rows):
            break
        keys = streams.split(
            streams.fold(streams.fold(batch.seeds[rows], "moves"), n), placements.shape[1]
        )
        placements = Sampler(task, batch.images[rows]).sweep(placements, keys)
        found = _explains(world, placements, batch.images[rows])
        posterior = _replaced(world, posterior, rows, placements, found)
        rows, placements = rows[~found.any(1)], placements[~found.any(1)]
    return Inference(posterior, weighted.diagnostics | {"moved": moved.double()})


def _explains(world: SortOfClevr, placements: Tensor, images: Tensor) -> Tensor:
    """[images, particles] bool, for [images, particles, objects] placements."""
    errors = distances(world, images, world.decode(placements.flatten(0, 1)), owners(placements))
    return (errors == 0).view(placements.shape[:2])


def _replaced(
    world: SortOfClevr, posterior: Posterior, rows: Tensor, placements: Tensor, found: Tensor
) -> Posterior:
    """Each of these images keeps its old particles, unless some of the new were `found` to fit."""
    row, particle = found.nonzero(as_tuple=True)
    kept = ~torch.isin(posterior.image_of, rows[row])
    image_of, order = torch.cat([posterior.image_of[kept], rows[row]]).sort(stable=True)
    scenes = torch.cat([world.encode(posterior.scenes)[kept], placements[row, particle]])
    weights = torch.cat([posterior.weights[kept], 1 / found.sum(1).double()[row]])
    return Posterior(world.decode(scenes[order]), image_of, weights[order])
