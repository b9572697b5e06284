"""Suites that a simulator draws. Each is a pure function of its name, version and settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, ClassVar, Literal, Self

import torch
from annotated_types import Interval
from torch import Tensor

from .. import fields, streams
from ..errors import InputError
from ..examples import Mix, Questions
from ..images.sources import Rendered
from ..images.views import View
from ..language.grammar import Grammar
from ..language.phrases import Phrases
from ..scenes import Scenes
from ..task import Task, world_task
from ..worlds import SceneModel
from .balancing import BLOCK
from .keeping import Keeper, kept
from .sampling import draw_questions
from .suite import Suite, digest_of
from .training import SimulatedStream, TrainingStream

IMAGES, MAX_IMAGES = 2000, 50_000
DEEPER_HOPS = 3  # the deeper split goes up to so many beyond the deepest training question
SETTINGS = ("split", "images", "seed")


@dataclass(frozen=True, kw_only=True)
class Generated(Suite):
    """A subclass gives a `title`, a `task` and a `teacher`."""

    version: ClassVar[int] = 1

    split: Literal["test", "validation"] = "test"
    images: Annotated[int, Interval(ge=1, le=MAX_IMAGES)] = IMAGES
    seed: int = 0

    @property
    def name(self) -> str:
        return self.title

    @property
    def settings(self) -> Mapping[str, object]:
        return fields.changed(self)

    @property
    def comparable(self) -> bool:
        return self.split != "validation" and (self.images, self.seed) == (IMAGES, 0)

    @cached_property
    def scenes(self) -> Scenes:
        return self.task.sample(self.scene_keys)

    @cached_property
    def scene_keys(self) -> Tensor:
        return streams.fold(self.key("scenes"), torch.arange(self.images))

    @cached_property
    def source(self) -> Rendered:
        """Images are drawn on demand, so a suite of any size takes little memory."""
        task, scenes, keys = self.task, self.scenes, self.scene_keys
        return Rendered(lambda rows: task.observe(scenes[rows], keys[rows]), self.latents())

    @cached_property
    def questions(self) -> Questions:
        return self.ask(self.task.grammar)

    def require(self, view: View) -> None:
        """A simulator always has its images, and none need be drawn to say so."""

    def latents(self) -> Sequence[Tensor]:
        return self.scenes.arrays

    def ask(self, grammar: Grammar) -> Questions:
        stream = self.key("questions")
        places = torch.arange(self.images)
        return draw_questions(self.task, grammar, self.scenes, stream, places, self.mix)

    def validation(self, images: int) -> Self:
        return replace(self, split="validation", images=images, seed=0)

    def training(self, seed: int, device: torch.device, scenes: int | None) -> TrainingStream:
        return SimulatedStream(self.task, self.task.sample, seed, device, scenes)

    def training_texts(self) -> Sequence[str]:
        return self.task.taught_grammar.texts

    def key(self, purpose: str) -> int:
        return streams.key(self.split, purpose, self.version, self.seed)


@dataclass(frozen=True, kw_only=True)
class Blockwise(Generated):
    """Questions are drawn for whole blocks of scenes, so a smaller suite starts a larger one."""

    mix = Mix(20, 3 / 4)

    split: Literal["test", "validation", "deeper"] = "test"

    def keep_with(self, keeper: Keeper) -> None:
        """Where its questions are kept between runs. That is no setting, and changes none."""
        vars(self)["keeper"] = keeper

    @cached_property
    def questions(self) -> Questions:
        return kept(vars(self)["keeper"], self._draw) if "keeper" in vars(self) else self._draw()

    def _draw(self) -> Questions:
        places = torch.arange(-(-self.images // BLOCK) * BLOCK)
        scenes = self.task.sample(streams.fold(self.key("scenes"), places))
        drawn = draw_questions(
            self.task, self._grammar(), scenes, self.key("questions"), places, self.mix
        )
        return drawn.about(slice(0, self.images))

    def _grammar(self) -> Grammar:
        grammar = self.task.grammar
        if self.split != "deeper":
            return grammar
        if not isinstance(grammar, Phrases):
            raise InputError("Only a grammar of phrases has a deeper split.")
        deepest = grammar.depths.stop
        return replace(grammar, depths=range(deepest, deepest + DEEPER_HOPS))


@dataclass(frozen=True, kw_only=True)
class Simulated(Blockwise):
    """A world's own scenes and questions."""

    world: SceneModel
    title: str = ""
    code: str = ""  # a digest of a plug-in's, so that an edit outdates what was trained on it

    @property
    def name(self) -> str:
        return f"{type(self.world).__name__}-{digest_of(repr(self.world) + self.code)[:8]}"

    @property
    def settings(self) -> Mapping[str, object]:
        own = {key: value for key, value in fields.changed(self).items() if key in SETTINGS}
        return own | fields.changed(self.world)

    @cached_property
    def task(self) -> Task:
        return world_task(self.world)

    def teacher(self, learns_from: str) -> Suite:
        return self

    def latents(self) -> Sequence[Tensor]:
        return self.world.latents(self.scenes)
