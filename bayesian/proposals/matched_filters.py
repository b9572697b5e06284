"""The proposal for degraded images: learnt matched filters, with a logit for every placement.

Each object has a weight for each colour that a pixel can have, and a placement's logit is the sum
of those weights under its shape. That is the exact posterior of an object that is alone.
"""

import torch
from torch import Tensor, nn

from ...datasets.sort_of_clevr.recovery import color_numbers, window_sums
from ...datasets.sort_of_clevr.world import SortOfClevr
from .factorised import Factorised


class TemplateNetwork(nn.Module):
    def __init__(self, world: SortOfClevr) -> None:
        super().__init__()
        self.world = world
        self.weights = nn.Parameter(torch.zeros(len(world.colors), len(world.colors) + 2))

    def forward(self, images: Tensor, temperature: float = 1.0) -> Factorised:
        colors = torch.arange(-2, len(self.world.colors), dtype=torch.int8, device=images.device)
        present = color_numbers(images, self.world)[:, None] == colors[:, None, None]
        counts = window_sums(present.char(), self.world).float()  # [images, colours, placements]
        return Factorised.whole((self.weights / temperature) @ counts)
