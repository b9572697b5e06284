"""Three renderers of Sort-of-CLEVR, with identical pixels. `render` picks the fastest."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from ..images.renderer import Flat, Renderer, canvas
from ..scenes import Scenes


class OpenCVRenderer(Renderer):
    """The reference: one OpenCV call for each object."""

    def draw(self, scenes: Scenes, out: Tensor) -> None:
        import cv2

        images = out.numpy()
        r = self.world.radius
        square = self.world.shapes.index("square")
        images.fill(255)
        for image, centres, shapes in zip(
            images, scenes.centres.tolist(), scenes.shapes.tolist(), strict=True
        ):
            for (x, y), shape, color in zip(centres, shapes, self.colors, strict=True):
                if shape == square:
                    cv2.rectangle(image, (x - r, y - r), (x + r, y + r), color, cv2.FILLED)
                else:
                    cv2.circle(image, (x, y), r, color, cv2.FILLED)


class FastRenderer(Renderer):
    """Stamps masks in a compiled loop, on one CPU thread."""

    def __init__(self, world: Flat, device: torch.device) -> None:
        from .stamping import stamp

        super().__init__(world, device)
        masks = shape_masks(world).numpy().repeat(3, axis=2) * np.uint8(255)
        paints = np.tile(np.array(self.colors, np.uint8), masks.shape[1])
        self.stamp = stamp
        self.tables = (masks, paints, (0,) * masks.shape[2], world.size)

    def draw(self, scenes: Scenes, out: Tensor) -> None:
        centres, shapes = scenes.centres.contiguous(), scenes.shapes.contiguous()
        size = self.world.size
        objects = len(self.colors)
        if out.shape != (len(shapes), size, size, 3) or centres.shape != (len(out), objects, 2):
            raise ValueError("the scenes and the buffer do not fit this world")
        flat = out.view(-1, size * size * 3)
        self.stamp(centres.numpy(), shapes.numpy(), *self.tables, flat.numpy())


class TorchRenderer(Renderer):
    """Scatters each object's pixels in one tensor operation, without leaving the device."""

    devices = ("cpu", "cuda")

    def __init__(self, world: Flat, device: torch.device) -> None:
        super().__init__(world, device)
        self.offsets = shape_offsets(world, device)
        self.paints = torch.tensor(self.colors, dtype=torch.uint8, device=device)

    def draw(self, scenes: Scenes, out: Tensor) -> None:
        size = self.world.size
        x, y = scenes.centres.unbind(-1)
        centres = (torch.arange(len(scenes), device=out.device)[:, None] * size + y) * size + x
        pixels = out.fill_(255).view(-1, 3)
        for i, paint in enumerate(self.paints):
            pixels[centres[:, i, None] + self.offsets[scenes.shapes[:, i]]] = paint


def shape_masks(world: Flat) -> Tensor:
    """[shapes, width, width] bool."""
    squares = torch.arange(-world.radius, world.radius + 1).square()
    circle = squares[:, None] + squares <= world.radius**2
    masks = {"square": torch.ones_like(circle), "circle": circle}
    return torch.stack([masks[shape] for shape in world.shapes])


@cache
def shape_offsets(world: Flat, device: torch.device) -> Tensor:
    """[shapes, width²]: a shape's pixels in a flattened image, counted from its centre.

    Pixels outside the shape point at the centre, so that every shape has as many.
    """
    steps = torch.arange(-world.radius, world.radius + 1)
    return ((steps[:, None] * world.size + steps) * shape_masks(world)).flatten(1).to(device)


def render(world: Flat, scenes: Scenes) -> Tensor:
    """[scenes, size, size, 3] uint8 RGB."""
    device = scenes.device
    out = canvas(world, len(scenes), device)
    _fastest(world, device).draw(scenes, out)
    return out


@cache
def _fastest(world: Flat, device: torch.device) -> Renderer:
    return (FastRenderer if device.type == "cpu" else TorchRenderer)(world, device)
