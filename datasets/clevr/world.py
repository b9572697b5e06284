"""`simulated-clevr`: CLEVR's prior and its language, with our own renderer."""

from collections.abc import Mapping
from typing import ClassVar

import torch
from torch import Tensor

from .. import streams
from ..language.grammar import Grammar
from ..language.schema import Schema
from ..scenes import Scenes
from ..worlds import SceneModel
from . import look, prior, renderer
from .camera import HEIGHT, WIDTH
from .grammar import SYNONYMS, clevr_grammar
from .schema import MOST_OBJECTS, SCHEMA

NEAR = 0.7  # on the ground. An image hardly says how far round the camera has moved


class Clevr(SceneModel):
    synonyms: ClassVar[Mapping[str, str]] = {**SceneModel.synonyms, **SYNONYMS}
    format = "clevr"
    least_side = 120  # a small object is then about 8 pixels by 12
    tolerance = 32, 0.2
    reported_by = ("family",)

    @property
    def schema(self) -> Schema:
        return SCHEMA

    @property
    def objects(self) -> int:
        return MOST_OBJECTS

    @property
    def height_and_width(self) -> tuple[int, int]:
        return HEIGHT, WIDTH

    def sample_scenes(self, keys: Tensor) -> Scenes:
        return prior.sample(keys.cpu()).to(keys.device)

    def render(self, scenes: Scenes) -> Tensor:
        return renderer.render(scenes)

    def observe(self, scenes: Scenes, keys: Tensor) -> Tensor:
        return renderer.render(scenes, look.jittered(streams.fold(keys, "look")))

    def framed(self, images: Tensor) -> Tensor:
        """Blender keeps the view's width, so the generator's usual 320×240 shows more rows."""
        _, height, width, _ = images.shape
        wanted = max(1, round(width * HEIGHT / WIDTH))
        rows = torch.arange(wanted, device=images.device) + (height - wanted) // 2
        return images if height == wanted else images[:, rows.clamp(0, height - 1)]

    def alike(self, found: Scenes, true: Scenes) -> Tensor:
        """As many objects, and near each true one another with the same attributes."""
        near = (true.centres[:, :, None] - found.centres[:, None]).norm(dim=-1) < NEAR
        for name in SCHEMA.attributes:
            near &= true.attributes[name][:, :, None] == found.attributes[name][:, None]
        as_many = true.present.sum(1) == found.present.sum(1)
        return as_many & (near.any(2) | ~true.present).all(1)

    def grammar(self) -> Grammar:
        return clevr_grammar()
