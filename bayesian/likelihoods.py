"""Image likelihoods: log p(image | scene), up to a constant."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from ..datasets.renderers import canvas, render
from ..datasets.scenes import Scenes, World


class Likelihood(Protocol):
    def __call__(self, images: Tensor, scenes: Scenes, image_of: Tensor) -> Tensor:
        """[particles] float64: how well each scene explains `images[image_of]`."""
        ...


@dataclass(frozen=True)
class PixelKernel:
    """A Gaussian about the rendered scene. `width` is its deviation, with pixels in [0, 1]."""

    world: World
    width: float

    def __call__(self, images: Tensor, scenes: Scenes, image_of: Tensor) -> Tensor:
        chunk = 2048 if images.is_cuda else 256  # on a CPU, few enough to stay in the cache
        buffer, distances = canvas(self.world, min(chunk, len(scenes)), images.device), []
        for start in range(0, len(scenes), chunk):
            rows = slice(start, start + chunk)
            rendered = render(self.world, scenes[rows], buffer[: len(image_of[rows])])
            distances.append(_distances(rendered.flatten(1), images.flatten(1), image_of[rows]))
        return -torch.cat(distances).double() / (2 * (255 * self.width) ** 2)


def _distances(rendered: Tensor, observed: Tensor, rows: Tensor) -> Tensor:
    if rendered.device.type != "cpu":
        return (rendered.int() - observed[rows]).square_().sum(1)
    from .distances import squared_distances

    return torch.from_numpy(squared_distances(rendered.numpy(), observed.numpy(), rows.numpy()))
