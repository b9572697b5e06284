"""Batches of scenes, in the form that the executor reads, whatever their world."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from .devices import moved

ABSENT = -1  # an attribute of an object that is not there, such as an empty cell's shape


@dataclass(frozen=True, init=False)
class Scenes:
    """A scene with fewer objects than the most is filled up with ones that are ABSENT."""

    centres: Tensor  # [scenes, objects, axes]: int64 pixels, or finite floats
    # Each is [scenes, objects]. An int64 one indexes the schema's words for it, or is ABSENT.
    attributes: Mapping[str, Tensor]
    placements: Tensor | None  # [scenes, objects], where the rest does not determine them
    rig: Tensor | None  # [scenes, ...]: the camera and the lamps, where they move and are known

    def __init__(
        self,
        centres: Tensor,
        shapes: Tensor | None = None,
        colors: Tensor | None = None,
        placements: Tensor | None = None,
        *,
        attributes: Mapping[str, Tensor] | None = None,
        rig: Tensor | None = None,
    ) -> None:
        usual = {"shape": shapes, "color": colors}
        attributes = {**(attributes or {}), **{k: v for k, v in usual.items() if v is not None}}
        vars(self).update(centres=centres, attributes=attributes, placements=placements, rig=rig)

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, rows: slice | Tensor | None) -> "Scenes":
        return self._map(lambda part: part[rows])

    def to(self, device: torch.device | str) -> "Scenes":
        return self._map(lambda part: moved(part, device))

    @property
    def device(self) -> torch.device:
        return self.centres.device

    @property
    def shapes(self) -> Tensor:
        return self.attributes["shape"]

    @property
    def colors(self) -> Tensor | None:
        """None: object n has the world's colour n."""
        return self.attributes.get("color")

    @property
    def present(self) -> Tensor:
        """[scenes, objects] bool."""
        named = (part for part in self.attributes.values() if not part.is_floating_point())
        return reduce(torch.logical_and, (part != ABSENT for part in named))

    @property
    def arrays(self) -> list[Tensor]:
        return [self.centres, *self.attributes.values(), *([] if self.rig is None else [self.rig])]

    def attribute(self, name: str) -> Tensor:
        """[scenes, objects], even for colours that are not given."""
        if name == "color" and self.colors is None:
            objects = self.centres.shape[:-1]
            return torch.arange(objects[-1], device=self.device).expand(objects)
        return self.attributes[name]

    def _map(self, change: Callable[[Tensor], Tensor]) -> "Scenes":
        return Scenes(
            change(self.centres),
            placements=None if self.placements is None else change(self.placements),
            attributes={name: change(part) for name, part in self.attributes.items()},
            rig=None if self.rig is None else change(self.rig),
        )

    def as_json(self) -> str:
        rig = None if self.rig is None else self.rig.tolist()
        attributes = {name: part.tolist() for name, part in self.attributes.items()}
        return json.dumps([self.centres.tolist(), attributes, rig])

    @classmethod
    def from_json(cls, text: str) -> "Scenes":
        def restored(values: list) -> Tensor:
            return torch.from_numpy(np.array(values))

        centres, attributes, rig = json.loads(text)
        attributes = {name: restored(values) for name, values in attributes.items()}
        return cls(restored(centres), attributes=attributes, rig=rig and restored(rig))
