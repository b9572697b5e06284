"""The proposal for degraded images: learnt matched filters, with a logit for every placement.

Each object has a weight for each colour that a pixel can have, and a placement's logit is the sum
of those weights under its shape. That is the exact posterior of an object that is alone.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..datasets import streams
from ..datasets.recovery import color_numbers, window_sums
from ..datasets.scenes import World
from .sampling import inverse_cdf


@dataclass(frozen=True)
class Tabulated:
    log_q: Tensor  # [images, objects, placements] float64

    def sample(self, keys: Tensor) -> Tensor:
        objects = torch.arange(self.log_q.shape[1], device=keys.device)[:, None]
        return inverse_cdf(self.log_q, streams.uniform(streams.fold(keys[:, None], objects))).mT

    def log_prob(self, placements: Tensor, image_of: Tensor) -> Tensor:
        objects = torch.arange(placements.shape[1], device=placements.device)
        return self.log_q[image_of[:, None], objects, placements]


class TemplateNetwork(nn.Module):
    def __init__(self, world: World) -> None:
        super().__init__()
        self.world = world
        self.weights = nn.Parameter(torch.zeros(len(world.colors), len(world.colors) + 2))

    def forward(self, images: Tensor, temperature: float = 1.0) -> Tabulated:
        colors = torch.arange(-2, len(self.world.colors), dtype=torch.int8, device=images.device)
        present = color_numbers(images, self.world)[:, None] == colors[:, None, None]
        counts = window_sums(present.char(), self.world).float()  # [images, colours, placements]
        return Tabulated(((self.weights / temperature) @ counts).double().log_softmax(-1))
