"""Test suites. Methods must never import this module: it holds the answers."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, ClassVar, Literal, Self

import torch
from annotated_types import Interval
from torch import Tensor

from .. import streams
from ..examples import Examples, Mix, Questions
from ..images import fingerprints
from ..language.grammar import Grammar
from ..metrics.replies import Reader
from ..scenes import Scenes
from ..sort_of_clevr.families import TERNARY
from ..sort_of_clevr.world import SortOfClevr
from ..task import Task, template_task
from .sampling import draw_questions
from .training import SimulatedStream, TrainingStream

MAX_IMAGES = 50_000


class Suite:
    """Labelled questions about images, and the data that methods may train on for them."""

    name: str  # what a recipe calls it
    images: int
    comparable: bool  # whether these are the very questions that published figures are measured on
    task: Task
    scenes: Scenes | None
    questions: Questions
    stored_answers: Tensor | None = None  # a file's own labels, where `questions` has right ones
    paired: ClassVar[bool] = False  # whether images 2k and 2k + 1 are scored together
    severity: float | None = None  # of the noise that its images are seen through
    tags_digest: str | None = None  # of what a file says about its questions, beyond `digest`

    @property
    def answers(self) -> tuple[str, ...]:
        """What the labels index. The task's come first; a method is never told the rest."""
        return self.task.answers

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.answers, self.task.synonyms)

    @cached_property
    def fingerprints(self) -> list[bytes]:
        return fingerprints(self.pictures, self.images)

    def pictures(self, rows: slice | Tensor) -> Tensor:
        raise NotImplementedError

    def validation(self, images: int) -> "Suite | None":
        """Up to so many images that are neither trained nor tested on, if there are any."""
        raise NotImplementedError

    def training(self, seed: int, device: torch.device, scenes: int | None) -> TrainingStream:
        raise NotImplementedError

    @property
    def training_size(self) -> int | None:
        """How many questions there are to train on. None: a simulator makes them without end."""
        return None

    @property
    def training_overlap(self) -> int:
        """How many more were left out, since they are also tested."""
        return 0

    def apart_from(self, tested: "Suite") -> "Suite":
        """To train on for another suite: without any of that one's questions."""
        return self

    def training_texts(self) -> Sequence[str]:
        """Texts with every word that training can ask, and its longest question."""
        return self.task.taught_grammar.texts

    def teacher(self, learns_from: str) -> "Suite":
        """The suite that a recipe really trains on. Images and latents come from the simulator."""
        return self if learns_from == "answers" else Standard()

    def examples(self, rows: slice, device: torch.device) -> Examples:
        """Copies, so that whoever gets them can change nothing of the suite's."""
        scenes = None if self.scenes is None else self.scenes[torch.arange(self.images)[rows]]
        questions = self.questions.about(rows).to(device)
        return Examples(self.pictures(rows).to(device), scenes and scenes.to(device), questions)

    def batches(
        self, size: int, device: torch.device, images: int | None = None
    ) -> Iterator[Examples]:
        """The first `images` images, or all of them, in order and `size` at a time."""
        images = self.images if images is None else images
        for start in range(0, images, size):
            yield self.examples(slice(start, min(start + size, images)), device)

    def _content(self) -> Sequence[Tensor]:
        """What fixes the images."""
        raise NotImplementedError

    @cached_property
    def digest(self) -> str:
        content = hashlib.sha256(repr((self.name, self.answers)).encode())
        content.update("\n".join(self.questions.texts).encode())
        for array in (*self._content(), self.questions.image_of, self.questions.answers):
            content.update(array.contiguous().numpy().data)
        return content.hexdigest()[:16]


@dataclass(frozen=True, kw_only=True)
class Standard(Suite):
    """The paper's test set: 10 relational and 10 non-relational questions about each image.

    A pure function of its name, version and parameters.
    """

    title: ClassVar[str] = "standard"  # what `--suite` calls it
    version: ClassVar[int] = 1
    mix: ClassVar[Mix] = Mix(20, 1 / 2)

    split: Literal["test", "validation"] = "test"
    images: Annotated[int, Interval(ge=1, le=MAX_IMAGES)] = 2000  # pyright: ignore
    seed: int = 0

    @property
    def name(self) -> str:  # pyright: ignore
        return self.title

    @property
    def comparable(self) -> bool:  # pyright: ignore
        return (self.split, self.images, self.seed) == (
            Standard.split,
            Standard.images,
            Standard.seed,
        )

    @cached_property
    def task(self) -> Task:  # pyright: ignore
        return template_task(SortOfClevr())

    @cached_property
    def scenes(self) -> Scenes:  # pyright: ignore
        return self.task.sample(self.scene_keys)

    @cached_property
    def scene_keys(self) -> Tensor:
        return streams.fold(self.key("scenes"), torch.arange(self.images))

    @cached_property
    def questions(self) -> Questions:  # pyright: ignore
        return self.ask(self.task.grammar)

    def ask(self, grammar: Grammar) -> Questions:
        stream, places = self.key("questions"), torch.arange(self.images)
        return draw_questions(self.task, grammar, self.scenes, stream, places, self.mix)

    def pictures(self, rows: slice | Tensor) -> Tensor:
        """Images are drawn on demand, so a suite of any size takes little memory."""
        return self.task.observe(self.scenes[rows], self.scene_keys[rows])

    def validation(self, images: int) -> Self:
        return replace(self, split="validation", images=images, seed=0)

    def training(self, seed: int, device: torch.device, scenes: int | None) -> TrainingStream:
        return SimulatedStream(self.task, self.task.sample, seed, device, scenes)

    def key(self, purpose: str) -> int:
        return streams.key(self.split, purpose, self.version, self.seed)

    def _content(self) -> Sequence[Tensor]:
        return self.scenes.centres, self.scenes.shapes


@dataclass(frozen=True, kw_only=True)
class Ternary(Standard):
    """The same scenes, each with 10 ternary questions as well."""

    title = "ternary"
    mix = Mix(30, 2 / 3)

    @cached_property
    def task(self) -> Task:
        return template_task(SortOfClevr(), TERNARY)
