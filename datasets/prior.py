"""The generative model of scenes, written once for every world and every inference engine."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from . import streams
from .scenes import Scenes


class Prior(Protocol):
    """The distribution of the next object's placement, in each scene of a batch."""

    def sample(self, keys: Tensor) -> Tensor: ...

    def log_prob(self, placements: Tensor) -> Tensor:
        """[scenes] float64."""
        ...

    def after(self, placements: Tensor) -> "Prior":
        """That of the object after this one, given this one's placements."""
        ...

    def table(self) -> Tensor:
        """[placements] weights in a batch of one scene, for engines that run a trace at a time."""
        ...


@dataclass(frozen=True)
class Independent:
    """A prior under which every object is placed by the same weights, whatever the others do."""

    weights: Tensor  # [placements]

    def sample(self, keys: Tensor) -> Tensor:
        log_weights = self.weights.to(keys.device, torch.float64).log()
        return streams.inverse_cdf(log_weights, streams.uniform(keys))

    def log_prob(self, placements: Tensor) -> Tensor:
        weights = self.weights.to(placements.device, torch.float64)
        return (weights / weights.sum()).log()[placements]

    def after(self, placements: Tensor) -> "Independent":
        return self

    def table(self) -> Tensor:
        return self.weights


class Placed(Protocol):
    """What the model needs of a `World`."""

    @property
    def addresses(self) -> tuple[str, ...]: ...

    def prior(self) -> Prior: ...

    def decode(self, placements: Tensor) -> Scenes: ...


def scene_model(world: Placed, sample: Callable[[str, Prior], Tensor]) -> Scenes:
    """Algorithm 1. An engine supplies `sample(address, distribution)`, which makes each choice."""
    prior, placements = world.prior(), []
    for address in world.addresses:
        placements.append(sample(address, prior))
        prior = prior.after(placements[-1])
    return world.decode(torch.stack(placements, dim=-1))


def sample_scenes(world: Placed, keys: Tensor) -> Scenes:
    """Run the model forward: one scene for each key, and a function of that key alone."""
    return scene_model(world, lambda address, prior: prior.sample(streams.fold(keys, address)))


def log_priors(world: Placed, placements: Tensor) -> Tensor:
    """Replay [scenes, objects] placements through the model: log p(each | the earlier)."""
    choices = iter(placements.unbind(-1))
    terms = []

    def replay(address: str, prior: Prior) -> Tensor:
        choice = next(choices)
        terms.append(prior.log_prob(choice))
        return choice

    scene_model(world, replay)
    return torch.stack(terms, dim=1)
