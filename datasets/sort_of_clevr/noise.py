"""How a rendered image is degraded before a method sees it.

Both kinds have an exact likelihood of one form. Up to a constant, log p(image | scene) is
`evidence` times the number of pixels at which the image agrees with the scene's rendering.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from .. import streams
from .world import SortOfClevr

# For pixels that cannot disagree. Finite, so that a sampler can start from a scene that does.
CERTAIN = 100.0


@dataclass(frozen=True)
class Speckle:
    """Each pixel is replaced, with this probability, by white or an object's colour, at random."""

    probability: float

    def apply(self, images: Tensor, keys: Tensor, world: SortOfClevr) -> Tensor:
        palette = images.new_tensor([*world.palette, (255, 255, 255)])
        hit, choice = streams.uniform_pair(streams.split(keys, world.size**2))
        replacements = palette.index_select(0, choice.mul_(len(palette)).int().flatten())
        replaced = (hit < self.probability).view(*images.shape[:3], 1)
        return torch.where(replaced, replacements.view_as(images), images)

    def evidence(self, world: SortOfClevr) -> float:
        any_given = self.probability / (len(world.colors) + 1)
        return math.log1p((1 - self.probability) / any_given) if any_given else CERTAIN


@dataclass(frozen=True)
class Occlusion:
    """A black square lies wholly inside the image, anywhere with equal chance."""

    width: int

    def apply(self, images: Tensor, keys: Tensor, world: SortOfClevr) -> Tensor:
        corners = streams.integers(streams.split(keys, 2), world.size - self.width + 1)
        offsets = torch.arange(world.size, device=keys.device) - corners[..., None]
        rows, columns = ((offsets >= 0) & (offsets < self.width)).unbind(1)
        return images.masked_fill((rows[:, :, None] & columns[:, None])[..., None], 0)

    def evidence(self, world: SortOfClevr) -> float:
        """No scene has black in it, so the hidden pixels count for none of them."""
        return CERTAIN
