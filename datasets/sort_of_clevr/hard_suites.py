"""Suites that a few lines of pixel rules do not solve."""

import csv
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, ClassVar

import torch
from annotated_types import Interval, MultipleOf
from torch import Tensor

from .. import streams
from ..examples import Mix, Questions
from ..language.grammar import Question, Templates
from ..language.programs import UNDEFINED
from ..language.schema import call
from ..prior import log_priors
from ..scenes import Scenes
from ..suites.sampling import word_questions
from ..suites.suite import Suite
from ..suites.training import SimulatedStream, TrainingStream
from ..task import Task
from .families import BINARY, MIRRORED, UNARY
from .noise import Occlusion, Speckle
from .suites import Standard, Templated
from .world import SortOfClevr, template_task


@dataclass(frozen=True, kw_only=True)
class Degraded(Templated):
    """The scenes and questions of `standard`, seen through noise, as in training."""

    severity: float = 0

    @property
    def name(self) -> str:
        return f"{self.title}-{self.severity}"

    def teacher(self, learns_from: str) -> Suite:
        return self


@dataclass(frozen=True, kw_only=True)
class Speckled(Degraded):
    title = "speckle"

    severity: Annotated[float, Interval(ge=0, le=1)] = 0.8

    @cached_property
    def task(self) -> Task:
        return replace(template_task(SortOfClevr()), noise=Speckle(self.severity))


@dataclass(frozen=True, kw_only=True)
class Occluded(Degraded):
    title = "occluded"

    severity: Annotated[int, Interval(ge=0, le=SortOfClevr.size)] = 30

    @cached_property
    def task(self) -> Task:
        return replace(template_task(SortOfClevr()), noise=Occlusion(self.severity))


@dataclass(frozen=True, kw_only=True)
class NovelPairs(Templated):
    """Pairs that training never has, and that every test scene and question has."""

    title = "novel-pairs"
    mix = Mix(12, 1 / 2)
    shapes: ClassVar[dict[str, str]] = {"green": "square", "orange": "circle"}
    families: ClassVar[dict[str, tuple[str, str]]] = {
        "red": ("shape", "furthest"),
        "green": ("shape", "closest"),
        "blue": ("left", "count"),
        "orange": ("top", "count"),
        "gray": ("left", "closest"),
        "yellow": ("top", "furthest"),
    }

    @cached_property
    def task(self) -> Task:
        task = template_task(SortOfClevr())
        held_out = task.templates.only(lambda q: q.family in self.families[q.colors[0]])
        return replace(task, untaught=frozenset(held_out.programs))

    @cached_property
    def scenes(self) -> Scenes:
        return self._sample(self.scene_keys, novel=True)

    @cached_property
    def questions(self) -> Questions:
        return self.ask(self.task.templates.only(lambda q: q.program in self.task.untaught))

    def training(self, seed: int, device: torch.device, scenes: int | None) -> TrainingStream:
        return SimulatedStream(
            self.task, lambda keys: self._sample(keys, False), seed, device, scenes
        )

    def teacher(self, learns_from: str) -> Suite:
        return self

    def _sample(self, keys: Tensor, novel: bool) -> Scenes:
        scenes = self.task.sample(keys)
        for color, shape in self.shapes.items():
            held_out = self.task.world.shapes.index(shape)
            which = self.task.world.colors.index(color)
            scenes.shapes[:, which] = held_out if novel else 1 - held_out
        return scenes


@dataclass(frozen=True, kw_only=True)
class Paraphrase(Templated):
    """Wordings that nothing trains on. A language model wrote and labelled them."""

    title = "paraphrase"

    @cached_property
    def task(self) -> Task:
        return replace(template_task(SortOfClevr()), free_wording=True)

    @cached_property
    def questions(self) -> Questions:
        return self.ask(self._wordings)

    def parse(self, text: str) -> Question | None:
        return self._wordings.parse(text) or super().parse(text)

    @cached_property
    def _wordings(self) -> Templates:
        families = {family.name: family for family in (*UNARY, *MIRRORED, *BINARY)}
        path = Path(__file__).with_name("paraphrases") / f"{self.split}.tsv"
        lines = path.read_text(encoding="utf-8").splitlines()
        rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        questions = [
            Question(
                row["wording"].format(color=color),
                family.meaning(call("find", color)),
                family.name,
                (color,),
                family.kind,
            )
            for row in rows
            for family in [families[row["family"]]]
            for color in self.task.world.colors
        ]
        # A few came out word for word as a template, which networks do train on.
        return Templates(tuple(q for q in questions if not self.task.templates.parse(q.text)))

    def teacher(self, learns_from: str) -> Suite:
        return Standard()


@dataclass(frozen=True, kw_only=True)
class Complementary(Templated):
    """Images 2k and 2k + 1 differ in one object, and are asked what that changes the answer to."""

    title = "complementary"
    paired = True

    images: Annotated[int, Interval(ge=2, le=50_000), MultipleOf(2)] = 2000

    @cached_property
    def scenes(self) -> Scenes:
        task, world = self.task, self.task.world
        first = world.encode(task.sample(self.scene_keys[::2]))
        answers = task.solve(task.templates.programs, world.decode(first))
        second = first.clone()
        keys = self.scene_keys[1::2]
        waiting = torch.arange(len(first))
        while len(waiting):  # redraw one object until the scene is allowed and an answer changes
            keys = streams.fold(keys, 0)
            which, placement = streams.split(keys[waiting], 2).T
            tried = first[waiting]
            moved = streams.integers(which, len(world.colors))
            tried[range(len(tried)), moved] = streams.integers(placement, world.placements)
            now = task.solve(task.templates.programs, world.decode(tried))
            changed = _differ(answers[waiting], now)
            second[waiting] = tried
            waiting = waiting[~(changed.any(1) & log_priors(world, tried).isfinite().all(1))]
        return world.decode(torch.stack([first, second], dim=1).flatten(0, 1))

    @cached_property
    def questions(self) -> Questions:
        answers = self.task.solve(self.task.templates.programs, self.scenes)
        changed = _differ(answers[::2], answers[1::2]).repeat_interleave(2, dim=0)
        image_of, programs = changed.nonzero(as_tuple=True)
        grammar = self.task.templates
        worded = word_questions(grammar, self.key("questions"), image_of // 2, programs)
        return Questions.of(grammar.questions, image_of, answers[image_of, programs], worded)

    def teacher(self, learns_from: str) -> Suite:
        return Standard()


def _differ(ours: Tensor, theirs: Tensor) -> Tensor:
    return (ours != theirs) & (ours != UNDEFINED) & (theirs != UNDEFINED)
