"""The generative model of scenes, written once for every world and every inference engine."""

from collections.abc import Callable

import torch
from torch import Tensor

from . import streams
from .scenes import Scenes
from .worlds import Prior, World


def scene_model(world: World, sample: Callable[[str, Prior], Tensor]) -> Scenes:
    """Algorithm 1. An engine supplies `sample(address, distribution)`, which makes each choice."""
    prior, placements = world.prior(), []
    for address in world.addresses:
        placements.append(sample(address, prior))
        prior = prior.after(placements[-1])
    return world.decode(torch.stack(placements, dim=-1))


def sample_scenes(world: World, keys: Tensor) -> Scenes:
    """Run the model forward: one scene for each key, and a function of that key alone."""
    return scene_model(world, lambda address, prior: prior.sample(streams.fold(keys, address)))


def log_priors(world: World, placements: Tensor) -> Tensor:
    """Replay [scenes, objects] placements through the model: log p(each | the earlier)."""
    choices, terms = iter(placements.unbind(-1)), []

    def replay(address: str, prior: Prior) -> Tensor:
        choice = next(choices)
        terms.append(prior.log_prob(choice))
        return choice

    scene_model(world, replay)
    return torch.stack(terms, dim=1)
