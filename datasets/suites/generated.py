"""Suites of any world and any grammar, and the suite of compositional questions."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import torch
from torch import Tensor

from .. import streams
from ..errors import InputError
from ..examples import Mix, Questions
from ..language.compositional import compositional_grammar
from ..language.grammar import Grammar
from ..language.phrases import Phrases
from ..sort_of_clevr.world import SortOfClevr
from ..task import Task, world_task
from ..worlds import World
from .balancing import BLOCK
from .sampling import draw_questions
from .suite import Standard, Suite

DEEPER_HOPS = 3  # the deeper split goes up to so many beyond the deepest training question


@dataclass(frozen=True, kw_only=True)
class Blockwise(Standard):
    """Questions are drawn for whole blocks of scenes, so a smaller suite starts a larger one."""

    mix = Mix(20, 3 / 4)

    split: Literal["test", "validation", "deeper"] = "test"  # pyright: ignore

    @property
    def comparable(self) -> bool:
        return self.split != "validation" and (self.images, self.seed) == (
            Standard.images,
            Standard.seed,
        )

    @cached_property
    def questions(self) -> Questions:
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
        return replace(
            grammar, depths=range(grammar.depths.stop, grammar.depths.stop + DEEPER_HOPS)
        )


@dataclass(frozen=True, kw_only=True)
class Programs(Blockwise):
    """Sort-of-CLEVR's scenes, with questions of up to three hops."""

    title = "programs"

    @cached_property
    def task(self) -> Task:
        world = SortOfClevr()
        return world_task(world, compositional_grammar(world.colors, world.shapes))


@dataclass(frozen=True, kw_only=True)
class Conversation(Programs):
    """What `ask` holds by default: those questions and the templates, in ordinary English."""

    @cached_property
    def task(self) -> Task:
        return replace(Programs().task, free_wording=True)


@dataclass(frozen=True, kw_only=True)
class Simulated(Blockwise):
    """A world's own scenes and questions."""

    world: World
    target: str = ""  # what `--suite` calls it
    source: str = (
        ""  # a digest of a plug-in's code, so that an edit outdates what was trained on it
    )

    @property
    def name(self) -> str:
        settings = hashlib.sha256((repr(self.world) + self.source).encode()).hexdigest()[:8]
        return f"{type(self.world).__name__}-{settings}"

    @cached_property
    def task(self) -> Task:
        return world_task(self.world)

    def teacher(self, learns_from: str) -> Suite:
        return self

    def _content(self) -> Sequence[Tensor]:
        return (self.world.encode(self.scenes),)
