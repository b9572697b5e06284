"""Batches of scenes, in the form that the executor reads, whatever their world."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

ABSENT = -1  # the shape of an object that is not there, such as an empty cell's


@dataclass(frozen=True)
class Scenes:
    centres: Tensor  # [scenes, objects, 2] int64: x, y in pixels
    shapes: Tensor  # [scenes, objects] int64: an index into the world's shapes, or ABSENT
    colors: Tensor | None = None  # likewise. None: object n has the world's colour n
    placements: Tensor | None = None  # [scenes, objects], where the rest does not determine them

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, rows: slice | Tensor | None) -> Self:
        return self._map(lambda part: part[rows])

    def to(self, device: torch.device | str) -> Self:
        return self._map(lambda part: part.to(device))

    @property
    def color_indices(self) -> Tensor:
        """[scenes, objects], whether or not `colors` is given."""
        if self.colors is not None:
            return self.colors
        return torch.arange(self.shapes.shape[-1], device=self.shapes.device).expand_as(self.shapes)

    def margins(self) -> Tensor:
        """[scenes, objects]: how much nearer each object's closest is than its second closest."""
        distances = (self.centres[:, :, None] - self.centres[:, None]).square().sum(-1).sqrt()
        return distances.sort(-1).values[..., 1:3].diff()[..., 0]

    def _map(self, change: Callable[[Tensor], Tensor]) -> Self:
        optional = (
            part if part is None else change(part) for part in (self.colors, self.placements)
        )
        return type(self)(change(self.centres), change(self.shapes), *optional)
