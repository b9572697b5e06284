"""What a user's files hold, whatever their format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, Self

import torch
from torch import Tensor

from ..examples import Questions
from ..images import fingerprints
from ..language.grammar import UNTAGGED, Question
from ..language.programs import UNDEFINED
from ..metrics.labels import Labels
from ..scenes import Scenes
from ..task import Task

SplitName = Literal["train", "validation", "test"]
MAX_PIXEL_BYTES = 8 * 2**30
SPLIT_NAMES: Mapping[str, SplitName] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}


@dataclass(frozen=True)
class Split:
    pixels: Tensor | None  # None where rendering the scenes gives them
    scenes: Scenes | None
    questions: Questions  # with the labels that the file holds

    def __len__(self) -> int:
        return len(self.arrays[0])

    @property
    def arrays(self) -> Sequence[Tensor]:
        """What fixes the images."""
        if self.pixels is not None:
            return (self.pixels,)
        assert self.scenes is not None
        return self.scenes.centres, self.scenes.shapes

    def pictures(self, task: Task, rows: slice | Tensor) -> Tensor:
        if self.pixels is not None:
            return self.pixels[rows].clone()
        assert self.scenes is not None
        return task.render(self.scenes[rows])

    def fingerprints(self, task: Task) -> list[bytes]:
        return fingerprints(lambda rows: self.pictures(task, rows), len(self))

    def solved(self, task: Task) -> Questions | None:
        """The same questions with labels worked out from the scenes, where that can be done."""
        asked = self.questions.asked
        if self.scenes is None or any(question.known_program is None for question in asked):
            return None
        programs = [question.program for question in asked]
        answers = task.solve_each(programs, self.scenes, self.questions.image_of)
        return replace(self.questions, answers=answers)


@dataclass(frozen=True)
class Contents:
    task: Task
    answers: tuple[str, ...]  # what the labels index: the task's, then any that only a test has
    splits: Mapping[SplitName, Split]
    remarks: tuple[str, ...] = ()  # whatever the user would not expect

    def under(self, task: Task) -> Self:
        """The same labels, for a task whose answers gain those of the train split and no others.

        With neither answers nor a train split, nothing is trained, and the labels are the choices.
        """
        known = Labels(task.answers, task.synonyms or {})
        spelt = [known.named(tuple(label.split())) or label for label in self.answers]

        def beyond(answers: Sequence[str], *names: SplitName) -> tuple[str, ...]:
            used = {n for name in names for n in self.splits[name].questions.answers.tolist()}
            return (*answers, *sorted({spelt[n] for n in used - {UNDEFINED}} - set(answers)))

        taught = beyond(task.answers, "train") if "train" in self.splits else task.answers
        every = beyond(taught, *self.splits)
        numbers = {label: n for n, label in enumerate(every)}
        index = torch.tensor([*(numbers.get(label, UNDEFINED) for label in spelt), UNDEFINED])
        splits = {
            name: _asking(split, answers=index[split.questions.answers])
            for name, split in self.splits.items()
        }
        return replace(
            self, task=replace(task, answers=taught or every), answers=every, splits=splits
        )

    def parsed(self, parse: Callable[[str], Question | None]) -> Self | None:
        """With each question's meaning, if every one has one. The file's own tags are kept."""

        @cache
        def known(own: Question) -> Question | None:
            tags = {name: getattr(own, name) for name in UNTAGGED}
            given = {name: tag for name, tag in tags.items() if tag != UNTAGGED[name]}
            return (found := parse(own.text)) and replace(found, **given)

        if not all(known(q) for split in self.splits.values() for q in split.questions.asked):
            return None
        splits = {
            name: _asking(split, asked=[*map(known, split.questions.asked)])
            for name, split in self.splits.items()
        }
        return replace(self, splits=splits)

    def labels(self, name: SplitName) -> bool:
        """Whether the split is there, with answers or with the scenes that give them."""
        split = self.splits.get(name)
        solvable = split is not None and split.scenes is not None and self.task.known_grammar
        return bool(solvable or (split is not None and (split.questions.answers >= 0).any()))


def _asking(split: Split, **changes: object) -> Split:
    return replace(split, questions=replace(split.questions, **changes))
