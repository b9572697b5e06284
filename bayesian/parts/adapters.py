"""A user's parts in the form of the built-in ones, with all that they return verified.

Each can `rehearse` on two simulated images, so that a mistake shows before any training.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ...datasets import streams, worlds
from ...datasets.errors import InputError
from ...datasets.scenes import Scenes
from ...datasets.task import Task
from ...datasets.worlds import World
from ...harness.contract.vocabulary import Vocabulary
from ...harness.plugins.parts import Part
from ..proposals.compilation import Compilation
from ..scenes.importance import Inference, PriorProposal, SceneProposal, normalise, owners, pooled
from ..scenes.likelihoods import PixelKernel, chunks
from .interfaces import Likelihood, Proposal, Sampler, Target, described

REHEARSED = 100  # particles, at most


class OwnProposal(nn.Module):
    def __init__(self, part: Part[Proposal], world: World) -> None:
        super().__init__()
        self.part, self.world = part, world
        with part.plugin.active():
            self.own = part.plugin.cls(world)

    @property
    def learns(self) -> bool:
        return any(weights.requires_grad for weights in self.parameters())

    def forward(self, images: Tensor, temperature: float = 1.0) -> SceneProposal:
        with self.part.plugin.active():
            return self.own.distribution(images, temperature)

    @torch.no_grad()
    def rehearse(self, task: Task) -> None:
        images, seeds = _simulated(task)
        proposal = self.eval()(images)
        drawn = proposal.sample(streams.split(seeds, 5))
        _require_placements(self.part, drawn, self.world, len(images))
        log_q = proposal.log_prob(drawn.flatten(0, 1), owners(drawn))
        _require_logs(self.part, log_q, particles=len(owners(drawn)), objects=self.world.objects)


class OwnCompilation(Compilation):
    network: Part[Proposal]  # pyright: ignore[reportGeneralTypeIssues]

    def create(self, task: Task, vocabulary: Vocabulary) -> nn.Module:
        return OwnProposal(self.network, task.world)


class OwnLikelihood:
    def __init__(self, part: Part[Likelihood], task: Task, width: float | None) -> None:
        self.part, self.world = part, task.world
        with part.plugin.active():
            self.own = part.plugin.cls(task, width)

    def __call__(self, images: Tensor, scenes: Scenes, image_of: Tensor) -> Tensor:
        """A chunk at a time, since a whole batch's renderings would take gigabytes."""
        with self.part.plugin.active():
            parts = chunks(self.world, scenes)
            return torch.cat([self._score(images, scenes[rows], image_of[rows]) for rows in parts])

    def _score(self, images: Tensor, scenes: Scenes, image_of: Tensor) -> Tensor:
        needed, image_of = image_of.unique(return_inverse=True)
        logs = self.own(images[needed], scenes, image_of)
        _require_logs(self.part, logs, particles=len(scenes))
        return logs.double()

    def rehearse(self, task: Task) -> None:
        images, seeds = _simulated(task)
        self(images, task.sample(streams.split(seeds[0], 5)), torch.tensor([0, 0, 0, 1, 1]))


@dataclass(frozen=True)
class OwnSampler:
    part: Part[Sampler]

    def __call__(
        self,
        world: World,
        images: Tensor,
        proposal: SceneProposal,
        likelihood: worlds.Likelihood,
        seeds: Tensor,
        particles: int,
    ) -> Inference:
        target = Target(world, images, proposal, likelihood)
        with self.part.plugin.active():
            drawn = self.part.plugin.cls().sample(target, streams.split(seeds, particles))
        weighted = isinstance(drawn, tuple) and len(drawn) == 2
        placements, log_weights = drawn if weighted else (drawn, None)
        placements = _require_placements(self.part, placements, world, len(images))
        if log_weights is None:
            log_weights = torch.zeros_like(placements[..., 0])
        _require_logs(self.part, log_weights, images=len(images), particles=placements.shape[1])

        image_of = owners(placements)
        weights, diagnostics = normalise(
            log_weights.flatten().double(), image_of, torch.ones_like(image_of), len(images)
        )
        posterior = pooled(world, placements, weights.view_as(log_weights))
        # Equal weights say nothing of how well a chain mixes, so they get no effective sample size.
        diagnostics = diagnostics if weighted else {}
        distinct = posterior.image_of.bincount().double()
        return Inference(posterior, diagnostics | {"distinct_particles": distinct})

    def rehearse(self, task: Task, particles: int) -> None:
        images, seeds = _simulated(task)
        world = task.world
        vague = PixelKernel(world, width=world.size)
        self(world, images, PriorProposal(world), vague, seeds, min(particles, REHEARSED))


def _simulated(task: Task) -> tuple[Tensor, Tensor]:
    """Two images, and a key for each."""
    keys = streams.fold(streams.key("rehearsal"), torch.arange(2))
    return task.observe(task.sample(keys), keys), keys


def _require_placements(part: Part, given: object, world: World, images: int) -> Tensor:
    if not (
        isinstance(given, Tensor)
        and given.dtype == torch.int64
        and given.ndim == 3
        and given.shape[::2] == (images, world.objects)
        and given.numel()
    ):
        raise InputError(
            f"{part} must give [images, particles, objects] int64 placements: here "
            f"[{images}, particles, {world.objects}], not {described(given)}."
        )
    if given.min() < 0 or given.max() >= world.placements:
        raise InputError(
            f"{part} must give placements from 0 to {world.placements - 1}, not from "
            f"{int(given.min())} to {int(given.max())}. Look for a NaN, or a step off the edge."
        )
    return given


def _require_logs(part: Part, given: object, **axes: int) -> None:
    if not isinstance(given, Tensor) or list(given.shape) != list(axes.values()):
        raise InputError(
            f"{part} must give a [{', '.join(axes)}] tensor of logarithms: here "
            f"{list(axes.values())}, not {described(given)}."
        )
    if (given.isnan() | given.isposinf()).any():
        raise InputError(f"{part} gave NaN or +∞ as a logarithm. Look for a 0 × ∞ or an ∞ − ∞.")
