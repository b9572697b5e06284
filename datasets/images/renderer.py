"""What a renderer plug-in is: a way of drawing a world of flat objects, to be timed."""

from collections.abc import Hashable, Sequence
from typing import ClassVar, Protocol

import torch
from torch import Tensor

from ..scenes import Scenes


class Flat(Hashable, Protocol):
    """A world in which each object has one colour, on white."""

    @property
    def size(self) -> int: ...

    @property
    def radius(self) -> int: ...

    @property
    def shapes(self) -> tuple[str, ...]: ...

    @property
    def palette(self) -> Sequence[tuple[int, int, int]]: ...


class Renderer:
    """Draws scenes on white, later objects over earlier ones."""

    devices: ClassVar[tuple[str, ...]] = ("cpu",)

    def __init__(self, world: Flat, device: torch.device) -> None:
        self.world, self.device = world, device
        self.colors = world.palette

    def draw(self, scenes: Scenes, out: Tensor) -> None:
        """Overwrite all of `out`, which is [scenes, size, size, 3] uint8 RGB."""
        raise NotImplementedError


def canvas(world: Flat, scenes: int, device: torch.device | str = "cpu") -> Tensor:
    return torch.empty(scenes, world.size, world.size, 3, dtype=torch.uint8, device=device)
