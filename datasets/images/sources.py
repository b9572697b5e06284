"""Where a suite's images come from: a renderer, an array, or files. None is held without need."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from .views import BLIND, OWN, USUAL, Size, View

CHUNK = 256  # images that are made at a time, where all of them are needed


class Images:
    def __len__(self) -> int:
        raise NotImplementedError

    def load(self, rows: Tensor, view: View = USUAL) -> Tensor:
        """[rows, height, width, 3] uint8 RGB, which is the caller's to change."""
        raise NotImplementedError

    @cached_property
    def sizes(self) -> set[Size]:
        """Each that some image has."""
        _, height, width, _ = self.load(torch.arange(1), OWN).shape
        return {(height, width)}

    def require(self, view: View) -> None:
        """Raise `Unsupported` if `load` would."""

    @property
    def content(self) -> Sequence[Tensor]:
        """Arrays that fix the pixels, for a digest."""
        raise NotImplementedError

    @cached_property
    def fingerprints(self) -> list[bytes]:
        """Equal for images with equal pixels, wherever they come from."""
        chunks = torch.arange(len(self)).split(CHUNK)
        return [fingerprint(image) for rows in chunks for image in self.load(rows)]


def fingerprint(image: Tensor) -> bytes:
    return hashlib.sha256(image.contiguous().numpy().data).digest()


@dataclass(frozen=True, eq=False)
class Rendered(Images):
    draw: Callable[[Tensor], Tensor]  # from rows
    latents: Sequence[Tensor]  # each has a row for each image

    def __len__(self) -> int:
        return len(self.latents[0])

    def load(self, rows: Tensor, view: View = USUAL) -> Tensor:
        if view == BLIND:
            return torch.empty(len(rows), 0, 0, 3, dtype=torch.uint8)
        return view.of(self.draw(rows))

    @property
    def content(self) -> Sequence[Tensor]:
        return self.latents


@dataclass(frozen=True, eq=False)
class InMemory(Images):
    pixels: Tensor  # [images, height, width, 3]

    def __len__(self) -> int:
        return len(self.pixels)

    def load(self, rows: Tensor, view: View = USUAL) -> Tensor:
        return view.of(self.pixels[rows])

    @property
    def content(self) -> Sequence[Tensor]:
        return (self.pixels,)


@dataclass(frozen=True, eq=False)
class Reordered(Images):
    source: Images
    order: Tensor  # [images]: each one's row in the source

    def __len__(self) -> int:
        return len(self.order)

    def load(self, rows: Tensor, view: View = USUAL) -> Tensor:
        return self.source.load(self.order[rows], view)

    @property
    def content(self) -> Sequence[Tensor]:
        return [array[self.order] for array in self.source.content]
