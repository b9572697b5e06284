"""Test suites. Each is a pure function of its name, version and parameters.

Methods must never import this module: it holds the answers.
"""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, ClassVar, Literal, Self

import torch
from annotated_types import Interval
from torch import Tensor

from . import streams
from .examples import Examples, Mix, Questions, draw_questions
from .scenes import Scenes, World
from .task import Task, template_task
from .training import TrainingStream

MAX_IMAGES = 50_000


@dataclass(frozen=True, kw_only=True)
class Suite:
    """The paper's test set: 10 relational and 10 non-relational questions about each image."""

    name: ClassVar[str] = "standard"
    version: ClassVar[int] = 1

    split: Literal["test", "validation"] = "test"
    images: Annotated[int, Interval(ge=1, le=MAX_IMAGES)] = 2000
    seed: int = 0

    @property
    def comparable(self) -> bool:
        """Whether these are the very questions that published figures are measured on."""
        return (self.split, self.images, self.seed) == (Suite.split, Suite.images, Suite.seed)

    @cached_property
    def task(self) -> Task:
        return template_task(World())

    @cached_property
    def scenes(self) -> Scenes:
        return self.task.sample(streams.fold(self._key("scenes"), torch.arange(self.images)))

    @cached_property
    def questions(self) -> Questions:
        stream, places = self._key("questions"), torch.arange(self.images)
        return draw_questions(self.task, self.scenes, stream, places, Mix(20, 0.5))

    def pictures(self, rows: slice | Tensor) -> Tensor:
        """Images are drawn on demand, so a suite of any size takes little memory."""
        return self.task.render(self.scenes[rows])

    def examples(self, rows: slice, device: torch.device) -> Examples:
        return Examples(
            self.pictures(rows).to(device),
            self.scenes[rows].to(device),
            self.questions.about(rows).to(device),
        )

    def validation(self, images: int) -> Self:
        return replace(self, split="validation", images=images, seed=0)

    def training(self, seed: int, device: torch.device, scenes: int | None) -> TrainingStream:
        return TrainingStream(self.task, seed, device, scenes)

    @cached_property
    def digest(self) -> str:
        content = hashlib.sha256(repr((self.name, self.version, self.task.answers)).encode())
        content.update("\n".join(self.questions.texts).encode())
        labels = self.questions.image_of, self.questions.answers
        for array in (self.scenes.centres, self.scenes.shapes, *labels):
            content.update(array.numpy().astype("<i8").tobytes())
        return content.hexdigest()[:16]

    def _key(self, purpose: str) -> int:
        return streams.key(self.split, purpose, self.version, self.seed)


SUITES = {suite.name: suite for suite in (Suite,)}
