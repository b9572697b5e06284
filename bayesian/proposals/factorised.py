"""The proposals that are tables of log probabilities."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ...datasets import streams
from ...datasets.worlds import World


@dataclass(frozen=True)
class Factorised:
    """A proposal under which objects are independent, and so are each one's axes."""

    factors: tuple[Tensor, ...]  # log probabilities for each axis: [images, objects, values]

    @classmethod
    def whole(cls, logits: Tensor) -> "Factorised":
        """From [images, objects, placements] logits: one axis, which is the whole placement."""
        return cls((logits.double().log_softmax(-1),))

    @classmethod
    def from_logits(cls, logits: Tensor, world: World) -> "Factorised":
        """From logits for each image and object, with the axes end to end."""
        return cls(tuple(part.log_softmax(-1) for part in logits.double().split(world.axes, -1)))

    def sample(self, keys: Tensor) -> Tensor:
        objects = torch.arange(self.factors[0].shape[1], device=keys.device)[:, None]
        keys, placements = streams.fold(keys[:, None], objects), keys.new_zeros(())
        for n, factor in enumerate(self.factors):
            drawn = streams.inverse_cdf(factor.detach(), streams.uniform(streams.fold(keys, n)))
            placements = placements * factor.shape[-1] + drawn
        return placements.mT

    def log_prob(self, placements: Tensor, image_of: Tensor) -> Tensor:
        objects = torch.arange(placements.shape[1], device=placements.device)
        values = torch.unravel_index(placements, [factor.shape[-1] for factor in self.factors])
        terms = [
            f[image_of[:, None], objects, v] for f, v in zip(self.factors, values, strict=True)
        ]
        return torch.stack(terms).sum(0)
