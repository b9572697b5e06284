"""Image likelihoods: log p(image | scene), up to a constant."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from ...datasets.scenes import Scenes
from ...datasets.task import Task
from ...datasets.worlds import Likelihood, World
from ...harness.contract.network import ink
from .gibbs import ExactLikelihood

Kernel = Literal["auto", "exact", "pixels", "blurred", "vae"]
WIDTHS: dict[Kernel, float] = {"pixels": 0.1, "blurred": 0.01, "vae": 1.0}
BLUR = 8.0  # the deviation of the blur, in pixels


def make_kernel(name: Kernel, task: Task, width: float | None, vae: nn.Module | None) -> Likelihood:
    """`auto` is the world's own likelihood, or the exact one under noise, or else `pixels`."""
    if name == "auto":
        if (own := task.world.likelihood(width)) is not None:
            return own
        name = "exact" if task.noise else "pixels"
    if name == "exact":
        return ExactLikelihood.of(task)
    width = width or WIDTHS[name]
    if name == "pixels":
        return PixelKernel(task.world, width)
    return FeatureKernel(task.world, width, vae if vae is not None else blurred)


@dataclass(frozen=True)
class PixelKernel:
    """A Gaussian about the rendered scene. `width` is its deviation, with pixels in [0, 1]."""

    world: World
    width: float

    def __call__(self, images: Tensor, scenes: Scenes, image_of: Tensor) -> Tensor:
        squares = distances(self.world, images, scenes, image_of)
        return -squares.double() / (2 * (255 * self.width) ** 2)


@dataclass(frozen=True)
class FeatureKernel:
    """A Gaussian between features, whose deviations are `width` times the observed image's own."""

    world: World
    width: float
    features: Callable[[Tensor], tuple[Tensor, Tensor]]  # images to means and deviations

    @torch.no_grad()
    def __call__(self, images: Tensor, scenes: Scenes, image_of: Tensor) -> Tensor:
        observed, deviation = self.features(images)
        squares = []
        for rows, rendered in _rendered(self.world, scenes):
            error = self.features(rendered)[0] - observed[image_of[rows]]
            squares.append((error / deviation[image_of[rows]]).double().square().sum(1))
        return -torch.cat(squares) / (2 * self.width**2)


def blurred(images: Tensor) -> tuple[Tensor, Tensor]:
    """Under a blur, an object that is nearly in place overlaps the true one, and scores higher."""
    pixels = torch.arange(images.shape[1], device=images.device)
    weights = (-((pixels[2::5, None] - pixels) / BLUR).square() / 2).softmax(1)
    features = (weights @ ink(images) @ weights.T).flatten(1)
    return features, torch.ones_like(features)


def distances(world: World, images: Tensor, scenes: Scenes, image_of: Tensor) -> Tensor:
    """[particles] int64: the squared distance between each one's rendering and its image."""
    parts = _rendered(world, scenes)
    return torch.cat([_distances(r.flatten(1), images.flatten(1), image_of[n]) for n, r in parts])


def chunks(world: World, scenes: Scenes) -> list[slice]:
    """So many as to render at once: on a CPU, few enough to stay in the cache."""
    pixels = 2**19 if scenes.device.type == "cpu" else 2**24
    chunk = max(1, pixels // world.size**2)
    return [slice(start, start + chunk) for start in range(0, len(scenes), chunk)]


def _rendered(world: World, scenes: Scenes) -> Iterator[tuple[slice, Tensor]]:
    for rows in chunks(world, scenes):
        yield rows, world.render(scenes[rows]).contiguous()


def _distances(rendered: Tensor, observed: Tensor, rows: Tensor) -> Tensor:
    if rendered.device.type != "cpu":
        return (rendered.int() - observed[rows]).square_().sum(1)
    from .distances import squared_distances

    return torch.from_numpy(squared_distances(rendered.numpy(), observed.numpy(), rows.numpy()))
