"""Objects as an image shows them. Where they stand depends on the camera."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from ...datasets.clevr.camera import RIG, unproject
from ...datasets.clevr.schema import HALF_EXTENTS, SCHEMA
from ...datasets.scenes import ABSENT, Scenes

SIZE, SHAPE = map([*SCHEMA.attributes].index, ("size", "shape"))
CUBE = SCHEMA.attributes["shape"].index("cube")  # the one shape whose rotation shows
_HALF_EXTENTS = np.array([*HALF_EXTENTS.values()])


@dataclass(frozen=True)
class Objects:
    words: np.ndarray  # [..., attributes], in the schema's order; or all ABSENT
    poses: np.ndarray  # [..., 3]: the centre's x and y in pixels, and the rotation

    def __getitem__(self, rows: object) -> "Objects":
        return Objects(self.words[rows], self.poses[rows])  # pyright: ignore

    def posed(self, poses: np.ndarray) -> "Objects":
        return replace(self, poses=poses)

    @property
    def present(self) -> np.ndarray:
        return self.words[..., 0] != ABSENT

    @property
    def half_extents(self) -> np.ndarray:
        return _HALF_EXTENTS[self.words[..., SIZE]]

    def centres(self, camera: np.ndarray) -> np.ndarray:
        return unproject(self.poses[..., :2], self.half_extents, camera)

    def scenes(self, cameras: np.ndarray) -> Scenes:
        """From [scenes, objects] of them, and one camera or [scenes] cameras."""
        rig = np.tile(RIG, (len(self.words), 1, 1))
        rig[:, 0] = cameras
        centres = self.centres(rig[:, 0]) * self.present[..., None]
        named = dict(zip(SCHEMA.attributes, torch.tensor(self.words).unbind(-1), strict=True))
        named["rotation"] = torch.tensor(
            np.where(self.words[..., SHAPE] == CUBE, self.poses[..., 2], 0)
        )
        return Scenes(torch.from_numpy(centres), attributes=named, rig=torch.from_numpy(rig))
