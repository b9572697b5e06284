"""What a method may know about a suite: how it is generated, but none of its contents."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import torch
from torch import Tensor

from . import streams
from .errors import Unsupported
from .families import BINARY, UNARY, Family, template_grammar
from .noise import Noise
from .prior import sample_scenes
from .programs import Program, execute
from .questions import Grammar
from .renderers import render
from .scenes import SHAPES, Scenes, World


@dataclass(frozen=True)
class Task:
    """A user's own data may have no known world or grammar. Asking for one then says so."""

    known_world: World | None
    known_grammar: Grammar | None
    answers: tuple[str, ...]
    image_size: tuple[int, int]  # height and width
    noise: Noise | None = None
    untaught: frozenset[Program] = frozenset()  # meanings that no learnt part may be shown
    free_wording: bool = False  # whether questions are ordinary English, beyond the grammar

    @property
    def world(self) -> World:
        if self.known_world is None:
            raise Unsupported("it needs the simulator, which did not draw these images.")
        return self.known_world

    @property
    def grammar(self) -> Grammar:
        if self.known_grammar is None:
            raise Unsupported("it needs the question grammar, which did not word these questions.")
        return self.known_grammar

    def require(self, *parts: Literal["world", "grammar"]) -> None:
        for part in parts:
            getattr(self, part)

    def sample(self, keys: Tensor) -> Scenes:
        """One scene from the prior for each int64 key."""
        return sample_scenes(self.world, keys)

    def render(self, scenes: Scenes) -> Tensor:
        return render(self.world, scenes)

    def observe(self, scenes: Scenes, keys: Tensor) -> Tensor:
        """The images that a method would see: rendered, then degraded by a draw for each key."""
        images = self.render(scenes)
        if self.noise is None:
            return images
        pairs = zip(images.split(64), streams.fold(keys, "noise").split(64), strict=True)
        return torch.cat([self.noise.apply(part, own, self.world) for part, own in pairs])

    @cached_property
    def taught_grammar(self) -> Grammar:
        return self.grammar.only(lambda question: question.program not in self.untaught)

    def solve(self, programs: Sequence[Program], scenes: Scenes) -> Tensor:
        """[scenes, programs] indices into `answers`; negative where a tie leaves none."""
        return execute(programs, scenes, self.world, self.answers)


def template_task(world: World, ternary: Sequence[Family] = ()) -> Task:
    counts = map(str, range(0 if ternary else 1, len(world.colors) + 1))
    grammar = template_grammar(world.colors, (*UNARY, *BINARY, *ternary))
    return Task(world, grammar, ("yes", "no", *SHAPES, *counts), (world.size, world.size))
