"""What a method may know about a suite: how it is generated, but none of its contents."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from .prior import sample_scenes
from .programs import Program, execute
from .questions import Grammar, template_grammar
from .renderers import render
from .scenes import SHAPES, Scenes, World


@dataclass(frozen=True)
class Task:
    world: World
    grammar: Grammar
    answers: tuple[str, ...]

    @property
    def image_size(self) -> tuple[int, int]:
        """Height and width."""
        return self.world.size, self.world.size

    def sample(self, keys: Tensor) -> Scenes:
        """One scene from the prior for each int64 key."""
        return sample_scenes(self.world, keys)

    def render(self, scenes: Scenes) -> Tensor:
        return render(self.world, scenes)

    def solve(self, programs: Sequence[Program], scenes: Scenes) -> Tensor:
        """[scenes, programs] indices into `answers`; negative where a tie leaves none."""
        return execute(programs, scenes, self.world, self.answers)


def template_task(world: World) -> Task:
    counts = [str(n + 1) for n in range(len(world.colors))]
    return Task(world, template_grammar(world.colors), ("yes", "no", *SHAPES, *counts))
