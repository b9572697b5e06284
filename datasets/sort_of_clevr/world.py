"""The paper's world."""

import torch
from torch import Tensor

from ..language.grammar import Templates
from ..scenes import Scenes
from ..worlds import World
from .families import template_grammar
from .renderers import render
from .spacing import Spaced

PALETTE = {
    "red": (255, 0, 0),
    "green": (0, 255, 0),
    "blue": (0, 0, 255),
    "orange": (255, 156, 0),
    "gray": (128, 128, 128),
    "yellow": (255, 255, 0),
}


class SortOfClevr(World):
    """One square or circle of each colour, on white, drawn in the order of the colours."""

    size: int = 75
    radius: int = 5  # of a circle; a square reaches as far, and both stay inside the image
    colors: tuple[str, ...] = tuple(PALETTE)
    shapes: tuple[str, ...] = ("square", "circle")
    spacing: int = 10  # the least distance between two centres

    @property
    def palette(self) -> list[tuple[int, int, int]]:
        """Each object's RGB."""
        return [PALETTE[color] for color in self.colors]

    @property
    def side(self) -> int:
        """How many values one coordinate of a centre can take."""
        return self.size - 2 * self.radius

    @property
    def objects(self) -> int:
        return len(self.colors)

    @property
    def addresses(self) -> tuple[str, ...]:
        return self.colors

    @property
    def axes(self) -> list[int]:
        """A placement numbers a (shape, y, x)."""
        return [len(self.shapes), self.side, self.side]

    @property
    def placements(self) -> int:
        return len(self.shapes) * self.side**2

    def centre(self, placements: Tensor) -> Tensor:
        cell = torch.stack([placements, placements // self.side], dim=-1) % self.side
        return cell + self.radius

    def decode(self, placements: Tensor) -> Scenes:
        return Scenes(self.centre(placements), placements // self.side**2)

    def encode(self, scenes: Scenes) -> Tensor:
        x, y = (scenes.centres - self.radius).unbind(-1)
        return (scenes.shapes * self.side + y) * self.side + x

    def prior(self) -> Spaced:
        return Spaced(self)

    def render(self, scenes: Scenes) -> Tensor:
        return render(self, scenes)

    def grammar(self) -> Templates:
        return template_grammar(self.colors)
