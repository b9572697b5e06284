"""Suites that come from a user's files, whatever their format."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import torch
from torch import Tensor

from .errors import InputError, Unsupported
from .examples import Questions
from .families import COMMUNITY_TERNARY, TERNARY
from .phrases import Phrases
from .programs import UNDEFINED
from .scenes import Scenes
from .simulated import Programs, Simulated
from .sort_of_clevr import SortOfClevr
from .suites import Standard, Suite, Ternary
from .task import Task, template_task
from .training import FixedStream, TrainingStream

SplitName = Literal["train", "validation", "test"]
MAX_PIXEL_BYTES = 8 * 2**30
SPLIT_NAMES: Mapping[str, SplitName] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
KNOWN_TASKS = [template_task(SortOfClevr(), more) for more in ((), COMMUNITY_TERNARY, TERNARY)]


@dataclass(frozen=True)
class Split:
    """Scenes if every image was verified to be one, and otherwise the pixels themselves."""

    content: Scenes | Tensor
    questions: Questions  # with the labels that the file holds

    def __len__(self) -> int:
        return len(self.content)

    @property
    def scenes(self) -> Scenes | None:
        return self.content if isinstance(self.content, Scenes) else None

    @property
    def arrays(self) -> Sequence[Tensor]:
        content = self.content
        return (content.centres, content.shapes) if isinstance(content, Scenes) else (content,)

    def pictures(self, task: Task, rows: slice | Tensor) -> Tensor:
        content = self.content[rows]
        return task.render(content) if isinstance(content, Scenes) else content

    def solved(self, task: Task) -> Questions | None:
        """The same questions with labels worked out from the scenes, where that can be done."""
        if self.scenes is None or task.known_grammar is None:
            return None
        programs = [question.program for question in self.questions.asked]
        answers = task.solve_each(programs, self.scenes, self.questions.image_of)
        return replace(self.questions, answers=answers)


@dataclass(frozen=True, kw_only=True, eq=False)
class Imported(Suite):
    path: str
    task: Task  # pyright: ignore
    splits: Mapping[SplitName, Split]
    split: SplitName = "test"
    labels: Literal["corrected", "stored"] = "corrected"  # those that training sees
    most: int | None = None

    def __post_init__(self) -> None:
        if self.split not in self.splits:
            raise InputError(
                f"{self.path} has no {self.split} split, only {', '.join(self.splits)}."
            )

    @cached_property
    def name(self) -> str:  # pyright: ignore
        """By what training would see, so that weights follow the data and not the file's name."""
        if "train" not in self.splits:
            return "imported"
        questions = self._training_questions
        content = hashlib.sha256(repr((self.task.answers, questions.texts)).encode())
        for array in (*self.splits["train"].arrays, questions.image_of, questions.answers):
            content.update(array.contiguous().numpy().data)
        return f"imported-{content.hexdigest()[:12]}"

    @property
    def images(self) -> int:  # pyright: ignore
        return min(len(self.splits[self.split]), self.most or 2**62)

    @property
    def comparable(self) -> bool:  # pyright: ignore
        return self.split == "test"

    @property
    def scenes(self) -> Scenes | None:  # pyright: ignore
        return self.splits[self.split].scenes

    @cached_property
    def questions(self) -> Questions:  # pyright: ignore
        return self.splits[self.split].solved(self.task) or self.splits[self.split].questions

    @property
    def stored_answers(self) -> Tensor | None:  # pyright: ignore
        stored = self.splits[self.split].questions
        return (
            None
            if stored is self.questions or (stored.answers == UNDEFINED).all()
            else stored.answers
        )

    def pictures(self, rows: slice | Tensor) -> Tensor:
        return self.splits[self.split].pictures(self.task, rows)

    def validation(self, images: int) -> Suite | None:
        return (
            replace(self, split="validation", most=images) if "validation" in self.splits else None
        )

    def training(self, seed: int, device: torch.device, scenes: int | None) -> TrainingStream:
        train, questions = self.splits["train"], self._training_questions
        return FixedStream(
            lambda rows: train.pictures(self.task, rows), questions, seed, device, scenes
        )

    @property
    def training_size(self) -> int:
        return len(self._training_questions)

    def training_texts(self) -> Sequence[str]:
        return list(dict.fromkeys(self._training_questions.texts))

    def teacher(self, learns_from: str) -> Suite:
        if learns_from == "answers" and "train" in self.splits:
            return self
        if learns_from != "answers":
            return (
                Standard() if self.task.world == SortOfClevr() else Simulated(world=self.task.world)
            )
        if self.task.known_world != SortOfClevr() or self.task.known_grammar is None:
            raise Unsupported(
                "it must be trained, and there is no train split. Add one, or use --train-on."
            )
        # The simulator's own images and questions can be learnt from the simulator.
        if isinstance(self.task.grammar, Phrases):
            return Programs()
        return Ternary() if self.task == KNOWN_TASKS[2] else Standard()

    @cached_property
    def _training_questions(self) -> Questions:
        train = self.splits["train"]
        questions = (self.labels == "corrected" and train.solved(self.task)) or train.questions
        return questions.where(questions.answers != UNDEFINED)

    def _content(self) -> Sequence[Tensor]:
        split = self.splits[self.split]
        return (*split.arrays, split.questions.answers)
