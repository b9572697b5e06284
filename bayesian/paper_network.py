"""The paper's own proposal (section 4.3.1): four convolutions, then a dense head for each latent.

The paper gives the filters and kernels. The strides and the embedding's width are our guesses.
Images of another size are resized to the paper's.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..datasets import streams
from ..datasets.worlds import World
from ..harness.networks import ink, resized
from .sampling import inverse_cdf

PAPER_SIZE = 75


@dataclass(frozen=True)
class Factorised:
    """A proposal under which the axes of each object, such as shape, y and x, are independent."""

    factors: tuple[Tensor, ...]  # log probabilities for each axis: [images, objects, values]

    @classmethod
    def from_logits(cls, logits: Tensor, world: World) -> "Factorised":
        """From logits for each image and object, with the axes end to end."""
        return cls(tuple(part.log_softmax(-1) for part in logits.double().split(world.axes, -1)))

    def sample(self, keys: Tensor) -> Tensor:
        objects = torch.arange(self.factors[0].shape[1], device=keys.device)[:, None]
        keys, placements = streams.fold(keys[:, None], objects), keys.new_zeros(())
        for n, factor in enumerate(self.factors):
            drawn = inverse_cdf(factor.detach(), streams.uniform(streams.fold(keys, n)))
            placements = placements * factor.shape[-1] + drawn
        return placements.mT

    def log_prob(self, placements: Tensor, image_of: Tensor) -> Tensor:
        objects = torch.arange(placements.shape[1], device=placements.device)
        values = torch.unravel_index(placements, [factor.shape[-1] for factor in self.factors])
        terms = [
            f[image_of[:, None], objects, v] for f, v in zip(self.factors, values, strict=True)
        ]
        return torch.stack(terms).sum(0)


class PaperNetwork(nn.Module):
    def __init__(self, world: World, embedding: int = 224) -> None:
        super().__init__()
        self.world, layers, channels, size = world, [], 3, PAPER_SIZE
        for kernel, stride in ((4, 2), (5, 2), (2, 2), (3, 1)):
            layers += [nn.Conv2d(channels, 32, kernel, stride), nn.ReLU(inplace=True)]
            channels, size = 32, (size - kernel) // stride + 1
        self.embed = nn.Sequential(
            *layers, nn.Flatten(), nn.Linear(32 * size**2, embedding), nn.ReLU()
        )
        self.heads = nn.Linear(embedding, world.objects * sum(world.axes))

    def forward(self, images: Tensor, temperature: float = 1.0) -> Factorised:
        logits = self.heads(self.embed(resized(ink(images), PAPER_SIZE))).unflatten(
            1, (self.world.objects, -1)
        )
        return Factorised.from_logits(logits / temperature, self.world)
