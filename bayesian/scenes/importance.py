"""Importance sampling over scenes, for a batch of images at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from ...datasets import streams
from ...datasets.prior import log_priors, sample_scenes
from ...datasets.worlds import Likelihood, World
from ...harness.contract.prediction import Posterior


class SceneProposal(Protocol):
    def sample(self, keys: Tensor) -> Tensor:
        """[images, particles, objects] placements for [images, particles] keys."""
        ...

    def log_prob(self, placements: Tensor, image_of: Tensor) -> Tensor:
        """[particles, objects] float64, for [particles, objects] placements."""
        ...


@dataclass(frozen=True)
class PriorProposal:
    world: World

    def sample(self, keys: Tensor) -> Tensor:
        return self.world.encode(sample_scenes(self.world, keys.flatten())).unflatten(0, keys.shape)

    def log_prob(self, placements: Tensor, image_of: Tensor) -> Tensor:
        return log_priors(self.world, placements)


class Inference(NamedTuple):
    posterior: Posterior
    diagnostics: dict[str, Tensor]  # each is [images]


# From the arguments of `importance_sample`, which is one.
SceneSampler = Callable[[World, Tensor, SceneProposal, Likelihood, Tensor, int], Inference]


def importance_sample(
    world: World,
    images: Tensor,
    proposal: SceneProposal,
    likelihood: Likelihood,
    seeds: Tensor,
    particles: int,
) -> Inference:
    drawn = proposal.sample(streams.split(seeds, particles))
    first, image_of, copies = merge(drawn)
    placements = drawn[image_of, first]
    scenes = world.decode(placements)
    log_weights = (
        log_priors(world, placements).sum(1)
        + likelihood(images, scenes, image_of)
        - proposal.log_prob(placements, image_of).sum(1)
    )
    weights, diagnostics = normalise(log_weights, image_of, copies, len(images))
    return Inference(Posterior(scenes, image_of, weights), diagnostics)


def owners(placements: Tensor) -> Tensor:
    """Each particle's image, once [images, particles, objects] placements are flattened."""
    images, particles, _ = placements.shape
    return torch.arange(images, device=placements.device).repeat_interleave(particles)


def resample(world: World, posterior: Posterior, seeds: Tensor, particles: int) -> Tensor:
    """[images, particles, objects] placements of equal weight, by systematic resampling."""
    images = torch.arange(len(seeds), device=seeds.device)[:, None]
    steps = torch.arange(particles, device=seeds.device) + streams.uniform(seeds)[:, None]
    # Each image's weights sum to 1, so image n's particles span (n, n + 1] of the running sum.
    rows = torch.searchsorted(streams.running_sums(posterior.weights), images + steps / particles)
    ends = posterior.image_of.bincount().cumsum(0)[:, None]
    rows = rows.clamp(min=ends - posterior.image_of.bincount()[:, None], max=ends - 1)
    return world.encode(posterior.scenes)[rows]


def unweighted(world: World, placements: Tensor) -> Posterior:
    """The posterior that [images, particles, objects] placements of equal weight make."""
    first, image_of, copies = merge(placements)
    scenes = world.decode(placements[image_of, first])
    return Posterior(scenes, image_of, copies.double() / placements.shape[1])


def pooled(world: World, placements: Tensor, weights: Tensor) -> Posterior:
    """The same for [images, particles] weights, which may differ even between copies."""
    first, image_of, copies = merge(placements)
    as_merged = weights.gather(1, streams.fingerprint(placements).argsort(dim=1, stable=True))
    totals = torch.segment_reduce(as_merged.flatten(), "sum", lengths=copies)
    return Posterior(world.decode(placements[image_of, first]), image_of, totals)


def merge(placements: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For each distinct particle: its place among its image's, its image, and its copies.

    A good proposal repeats itself, and a copy has the same weight without being rendered.
    """
    prints, order = streams.fingerprint(placements).sort(dim=1)
    first = torch.ones_like(prints, dtype=torch.bool)
    first[:, 1:] = prints[:, 1:] != prints[:, :-1]
    image_of, place = first.nonzero(as_tuple=True)
    starts = image_of * prints.shape[1] + place
    copies = starts.diff(append=starts.new_tensor([prints.numel()]))
    return order[image_of, place], image_of, copies


def normalise(
    log_weights: Tensor, image_of: Tensor, copies: Tensor, images: int
) -> tuple[Tensor, dict[str, Tensor]]:
    """Each distinct particle's share of its image's posterior, and diagnostics for each image.

    An image whose weights are all zero keeps its particles unweighted, and is flagged.
    """

    def total(values: Tensor) -> Tensor:
        return log_weights.new_zeros(images).index_put_((image_of,), values, accumulate=True)

    log_weights = log_weights.nan_to_num(nan=-torch.inf, neginf=-torch.inf)
    best = log_weights.new_full((images,), -torch.inf).scatter_reduce_(
        0, image_of, log_weights, "amax"
    )
    failed = best.isneginf()
    weights = torch.where(failed[image_of], 1.0, (log_weights - best[image_of]).exp())
    mass = total(copies * weights)
    return copies * weights / mass[image_of], {
        "ess": (mass**2 / total(copies * weights**2)).masked_fill(failed, 0),
        "distinct_particles": total(torch.ones_like(weights)),
        "zero_weight": failed.double(),
    }
