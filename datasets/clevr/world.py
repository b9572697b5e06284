"""`simulated-clevr`: CLEVR's prior and its language, with our own renderer."""

from collections.abc import Mapping
from typing import ClassVar

from torch import Tensor

from ..language.grammar import Grammar
from ..language.schema import Schema
from ..scenes import Scenes
from ..worlds import SceneModel
from . import prior, renderer
from .camera import HEIGHT, WIDTH
from .grammar import SYNONYMS, clevr_grammar
from .schema import MOST_OBJECTS, SCHEMA


class Clevr(SceneModel):
    synonyms: ClassVar[Mapping[str, str]] = {**SceneModel.synonyms, **SYNONYMS}
    format = "clevr"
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

    def grammar(self) -> Grammar:
        return clevr_grammar()
