"""The world's constants, and batches of scenes in it."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

SHAPES = ("square", "circle")
PALETTE = {
    "red": (255, 0, 0),
    "green": (0, 255, 0),
    "blue": (0, 0, 255),
    "orange": (255, 156, 0),
    "gray": (128, 128, 128),
    "yellow": (255, 255, 0),
}


@dataclass(frozen=True)
class Scenes:
    """Scenes with one object of each of the world's colours, in drawing order."""

    centres: Tensor  # [scenes, objects, 2] int64: x, y in pixels
    shapes: Tensor  # [scenes, objects] int64: an index into SHAPES

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, rows: slice | Tensor) -> Self:
        return type(self)(self.centres[rows], self.shapes[rows])

    def margins(self) -> Tensor:
        """[scenes, objects]: how much nearer each object's closest is than its second closest."""
        distances = (self.centres[:, :, None] - self.centres[:, None]).square().sum(-1).sqrt()
        return distances.sort(-1).values[..., 1:3].diff()[..., 0]

    def to(self, device: torch.device | str) -> Self:
        return type(self)(self.centres.to(device), self.shapes.to(device))


@dataclass(frozen=True)
class World:
    """Sort-of-CLEVR by default. Smaller worlds can be enumerated, which is how tests use them."""

    size: int = 75  # an image's height and width
    radius: int = 5  # of a circle; a square reaches as far, and both stay inside the image
    spacing: int = 10  # the least distance between two centres
    colors: tuple[str, ...] = tuple(PALETTE)

    @property
    def palette(self) -> list[tuple[int, int, int]]:
        """Each object's RGB."""
        return [PALETTE[color] for color in self.colors]

    @property
    def side(self) -> int:
        """How many values one coordinate of a centre can take."""
        return self.size - 2 * self.radius

    @property
    def axes(self) -> list[int]:
        """How many values an object's shape, y and x can each take."""
        return [len(SHAPES), self.side, self.side]

    @property
    def placements(self) -> int:
        """How many values one object can take. A placement numbers a (shape, y, x)."""
        return len(SHAPES) * self.side**2

    def centre(self, placements: Tensor) -> Tensor:
        cell = torch.stack([placements, placements // self.side], dim=-1) % self.side
        return cell + self.radius

    def decode(self, placements: Tensor) -> Scenes:
        """The scenes that [scenes, objects] placements describe."""
        return Scenes(self.centre(placements), placements // self.side**2)

    def encode(self, scenes: Scenes) -> Tensor:
        """The inverse of `decode`."""
        x, y = (scenes.centres - self.radius).unbind(-1)
        return (scenes.shapes * self.side + y) * self.side + x

    def describe(self, scenes: Scenes) -> list[list[dict[str, str | int]]]:
        """Each scene's objects, as plain data."""
        return [
            [
                {"color": color, "shape": SHAPES[shape], "x": x, "y": y}
                for color, shape, (x, y) in zip(self.colors, shapes, centres, strict=True)
            ]
            for shapes, centres in zip(scenes.shapes.tolist(), scenes.centres.tolist(), strict=True)
        ]
