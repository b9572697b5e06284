"""What a method may know about a suite: how it is generated, but none of its contents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

import torch
from torch import Tensor

from . import streams
from .errors import Unsupported
from .language.executor import execute
from .language.grammar import Grammar, Templates
from .language.programs import Program
from .language.schema import Schema
from .scenes import Scenes
from .worlds import SceneModel, World


class Noise(Protocol):
    """How a rendered image is degraded before a method sees it."""

    def apply(self, images: Tensor, keys: Tensor, world: Any) -> Tensor: ...

    def evidence(self, world: Any) -> float:
        """The log likelihood that a scene gains for each pixel at which the image agrees."""
        ...


@dataclass(frozen=True)
class Task:
    """A user's own data may have no known world, grammar or schema. Asking for one then says so."""

    known_world: SceneModel | None
    known_grammar: Grammar | None
    answers: tuple[str, ...]
    image_size: tuple[int, int]  # height and width: the commonest, where they differ
    noise: Noise | None = None
    untaught: frozenset[Program] = frozenset()  # meanings that no learnt part may be shown
    free_wording: bool = False  # whether questions are ordinary English, beyond the grammar
    photographs: bool = False  # whether it is a data set of pictures that people asked about
    answer_sets: bool = False  # whether a question's references are the items of one answer
    own_schema: Schema | None = field(default=None, hash=False)  # of scenes that have no simulator

    @property
    def simulator(self) -> SceneModel:
        if self.known_world is None:
            raise Unsupported("it needs the simulator, which did not draw these images.")
        return self.known_world

    @property
    def world(self) -> World:
        """The simulator, for what needs each object to be one discrete choice."""
        if not isinstance(self.simulator, World):
            raise Unsupported(
                "it needs a simulator that places each object by one discrete choice (a World), "
                "and this one does not."
            )
        return self.simulator

    @cached_property
    def schema(self) -> Schema:
        return self.own_schema or self.simulator.schema

    @property
    def grammar(self) -> Grammar:
        if self.known_grammar is None:
            raise Unsupported("it needs the question grammar, which did not word these questions.")
        return self.known_grammar

    @property
    def templates(self) -> Templates:
        """The grammar, for what needs a list of every question."""
        if not isinstance(self.grammar, Templates):
            raise Unsupported("it needs a list of every question, and this grammar has no end.")
        return self.grammar

    @property
    def synonyms(self) -> Mapping[str, str] | None:
        """Other words for the answers, where those are a simulator's own."""
        return self.known_world.synonyms if self.known_world and self.known_grammar else None

    def require(self, *parts: Literal["world", "schema", "grammar", "templates"]) -> None:
        for part in parts:
            getattr(self, part)

    def sample(self, keys: Tensor) -> Scenes:
        """One scene from the prior for each int64 key."""
        return self.simulator.sample_scenes(keys)

    def render(self, scenes: Scenes) -> Tensor:
        return self.simulator.render(scenes)

    def observe(self, scenes: Scenes, keys: Tensor) -> Tensor:
        """The images that a method would see: rendered, then degraded by a draw for each key."""
        images = self.simulator.observe(scenes, keys)
        if self.noise is None:
            return images
        pairs = zip(images.split(64), streams.fold(keys, "noise").split(64), strict=True)
        return torch.cat([self.noise.apply(part, own, self.simulator) for part, own in pairs])

    @cached_property
    def taught_grammar(self) -> Grammar:
        if not self.untaught:
            return self.grammar
        return self.templates.only(lambda question: question.program not in self.untaught)

    def solve(self, programs: Sequence[Program], scenes: Scenes) -> Tensor:
        """[scenes, programs] indices into `answers`; negative where a program is ill-posed."""
        rows = torch.arange(len(programs), device=scenes.device)
        return execute(programs, rows, scenes[None], 0 * rows, self.schema, self.answers).T

    def solve_each(self, programs: Sequence[Program], scenes: Scenes, scene_of: Tensor) -> Tensor:
        """[programs]: the same, with each program on one scene alone."""
        numbers = {program: n for n, program in enumerate(dict.fromkeys(programs))}
        rows = scene_of.new_tensor([numbers[program] for program in programs])
        alone = scenes[torch.arange(len(scenes), device=rows.device)[:, None]]
        return execute(list(numbers), rows, alone, scene_of, self.schema, self.answers)[:, 0]


def world_task(world: SceneModel, grammar: Grammar | None = None) -> Task:
    return Task(world, grammar or world.grammar(), world.answers, world.height_and_width)
