"""What a method may know about a suite: how it is generated, but none of its contents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import torch
from torch import Tensor

from . import streams
from .errors import Unsupported
from .language.executor import execute
from .language.grammar import Grammar, Templates
from .language.programs import Program
from .prior import sample_scenes
from .scenes import Scenes
from .sort_of_clevr.families import BINARY, UNARY, Family, template_grammar
from .sort_of_clevr.noise import Noise
from .sort_of_clevr.world import SortOfClevr
from .worlds import World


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

    @property
    def synonyms(self) -> Mapping[str, str] | None:
        """Other words for the answers, where those are a simulator's own."""
        return self.known_world.synonyms if self.known_world and self.known_grammar else None

    @property
    def sort_of_clevr(self) -> SortOfClevr:
        """The world, for what relies on one flat object of each colour on white."""
        if not isinstance(self.world, SortOfClevr):
            raise Unsupported("it needs Sort-of-CLEVR's exact colours, and this is another world.")
        return self.world

    @property
    def templates(self) -> Templates:
        """The grammar, for what needs a list of every question."""
        if not isinstance(self.grammar, Templates):
            raise Unsupported("it needs a list of every question, and this grammar has no end.")
        return self.grammar

    def require(self, *parts: Literal["world", "grammar", "sort_of_clevr", "templates"]) -> None:
        for part in parts:
            getattr(self, part)

    def sample(self, keys: Tensor) -> Scenes:
        """One scene from the prior for each int64 key."""
        return sample_scenes(self.world, keys)

    def render(self, scenes: Scenes) -> Tensor:
        return self.world.render(scenes)

    def observe(self, scenes: Scenes, keys: Tensor) -> Tensor:
        """The images that a method would see: rendered, then degraded by a draw for each key."""
        images = self.world.observe(scenes, keys)
        if self.noise is None:
            return images
        pairs = zip(images.split(64), streams.fold(keys, "noise").split(64), strict=True)
        return torch.cat([self.noise.apply(part, own, self.sort_of_clevr) for part, own in pairs])

    @cached_property
    def taught_grammar(self) -> Grammar:
        if not self.untaught:
            return self.grammar
        return self.templates.only(lambda question: question.program not in self.untaught)

    def solve(self, programs: Sequence[Program], scenes: Scenes) -> Tensor:
        """[scenes, programs] indices into `answers`; negative where a program is ill-posed."""
        rows = torch.arange(len(programs), device=scenes.shapes.device)
        return execute(programs, rows, scenes[None], 0 * rows, self.world, self.answers).T

    def solve_each(self, programs: Sequence[Program], scenes: Scenes, scene_of: Tensor) -> Tensor:
        """[programs]: the same, with each program on one scene alone."""
        numbers = {program: n for n, program in enumerate(dict.fromkeys(programs))}
        rows = scene_of.new_tensor([numbers[program] for program in programs])
        alone = scenes[torch.arange(len(scenes), device=rows.device)[:, None]]
        return execute(list(numbers), rows, alone, scene_of, self.world, self.answers)[:, 0]


def world_task(world: World, grammar: Grammar | None = None) -> Task:
    return Task(world, grammar or world.grammar(), world.answers, (world.size, world.size))


def template_task(world: SortOfClevr, ternary: Sequence[Family] = ()) -> Task:
    counts = map(str, range(0 if ternary else 1, world.objects + 1))
    grammar = template_grammar(world.colors, (*UNARY, *BINARY, *ternary))
    return replace(world_task(world, grammar), answers=("yes", "no", *world.shapes, *counts))
