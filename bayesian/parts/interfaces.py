"""The parts of scene inference that a user can replace, and what a sampler is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor, nn

from ...datasets import worlds
from ...datasets.errors import InputError
from ...datasets.prior import log_priors
from ...datasets.scenes import Scenes
from ...datasets.task import Task
from ...datasets.worlds import World
from ..proposals.factorised import Factorised
from ..scenes.importance import SceneProposal, owners


class Proposal(nn.Module):
    """q(scene | image). Subclass this and write `forward`. If it has parameters, it is trained."""

    recipe: ClassVar[Mapping[str, Any]] = {}  # such as its `learning_rate` and `batch_images`

    def __init__(self, world: World) -> None:
        super().__init__()
        self.world = world

    def forward(self, images: Tensor) -> Tensor:
        """[images, objects, placements] logits, for [images, height, width, 3] uint8 RGB."""
        raise NotImplementedError(f"{type(self).__name__} must define forward(self, images)")

    def distribution(self, images: Tensor, temperature: float) -> SceneProposal:
        """Write this instead of `forward` if one object's placement depends on another's."""
        logits = self(images)
        shape = len(images), self.world.objects, self.world.placements
        if not isinstance(logits, Tensor) or logits.shape != shape:
            raise InputError(
                f"{type(self).__name__}.forward must return [images, objects, placements] logits: "
                f"here {list(shape)}, not {described(logits)}."
            )
        return Factorised.whole(logits / temperature)


class Likelihood:
    """p(image | scene). Subclass this and write `__call__`."""

    def __init__(self, task: Task, width: float | None) -> None:
        self.task, self.width = task, width

    def __call__(self, images: Tensor, scenes: Scenes, image_of: Tensor) -> Tensor:
        """[particles]: log p(images[image_of] | scenes), up to a constant for each image."""
        raise NotImplementedError(
            f"{type(self).__name__} must define __call__(self, images, scenes, image_of)"
        )


@dataclass(frozen=True)
class Target:
    """The posterior that a sampler is to draw from, for each image of a batch.

    Placements are [images, particles, objects] int64. Log probabilities are [images, particles].
    """

    world: World
    images: Tensor
    proposal: SceneProposal
    likelihood: worlds.Likelihood

    def log_joint(self, placements: Tensor) -> Tensor:
        """The log posterior, up to a constant for each image. −∞ where a scene is impossible."""
        return self.log_prior(placements) + self.log_likelihood(placements)

    def log_prior(self, placements: Tensor) -> Tensor:
        return log_priors(self.world, placements.flatten(0, 1)).sum(1).view(placements.shape[:2])

    def log_likelihood(self, placements: Tensor) -> Tensor:
        scenes = self.world.decode(placements.flatten(0, 1))
        return self.likelihood(self.images, scenes, owners(placements)).view(placements.shape[:2])

    def propose(self, keys: Tensor) -> Tensor:
        """A draw from the proposal for each of [images, particles] keys."""
        return self.proposal.sample(keys)

    def log_proposal(self, placements: Tensor) -> Tensor:
        each = self.proposal.log_prob(placements.flatten(0, 1), owners(placements))
        return each.sum(1).view(placements.shape[:2])


class Sampler:
    """Draws from a posterior. Subclass this and write `sample`."""

    def sample(self, target: Target, keys: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        """Placements of equal weight, or placements and log weights, for [images, particles] keys.

        All that is random must come from the keys, by the functions of `datasets/streams.py`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define sample(self, target, keys)")


def described(value: object) -> str:
    if isinstance(value, Tensor):
        return f"{list(value.shape)} {str(value.dtype).removeprefix('torch.')}"
    return f"a {type(value).__name__}"
