"""Suites that come from a user's files, whatever their format."""

import hashlib
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import torch
from torch import Tensor

from ..errors import InputError, Unsupported
from ..examples import Questions
from ..language.grammar import Question, tokenize
from ..language.phrases import Phrases
from ..language.programs import UNDEFINED
from ..scenes import Scenes
from ..sort_of_clevr.families import COMMUNITY_TERNARY, TERNARY
from ..sort_of_clevr.world import SortOfClevr
from ..task import Task, template_task
from .contents import Contents, Split, SplitName
from .generated import Programs, Simulated
from .suite import Standard, Suite, Ternary
from .training import FixedStream, TrainingStream

KNOWN_TASKS = [template_task(SortOfClevr(), more) for more in ((), COMMUNITY_TERNARY, TERNARY)]


@dataclass(frozen=True, kw_only=True, eq=False)
class Imported(Suite):
    path: str
    contents: Contents
    origin: Suite | None = None  # the built-in suite that the files were exported from
    split: SplitName = "test"
    labels: Literal["corrected", "stored"] = "corrected"  # those that training sees
    most: int | None = None
    tested: Suite | None = None  # another suite that is tested, which training must keep clear of

    def __post_init__(self) -> None:
        if self.split not in self.contents.splits:
            raise InputError(
                f"{self.path} has no {self.split} split, only {', '.join(self.contents.splits)}."
            )

    @cached_property
    def name(self) -> str:  # pyright: ignore
        """By what training would see, so that weights follow the data and not the file's name."""
        if (questions := self._training_questions) is None:
            return "imported"
        content = hashlib.sha256(repr((self.task.answers, questions.texts)).encode())
        for array in (*self.contents.splits["train"].arrays, questions.image_of, questions.answers):
            content.update(array.contiguous().numpy().data)
        return f"imported-{content.hexdigest()[:12]}"

    @property
    def task(self) -> Task:  # pyright: ignore
        return self.contents.task

    @property
    def answers(self) -> tuple[str, ...]:
        return self.contents.answers

    @property
    def images(self) -> int:  # pyright: ignore
        return min(len(self._own), self.most or 2**62)

    @property
    def comparable(self) -> bool:  # pyright: ignore
        if self.origin is None or self.split != "test":
            return self.split == "test"
        return self.origin.comparable and self.questions.texts == self.origin.questions.texts

    @property
    def paired(self) -> bool:  # pyright: ignore
        return self.split == "test" and self.origin is not None and self.origin.paired

    @property
    def severity(self) -> float | None:  # pyright: ignore
        return self.origin and self.origin.severity

    @property
    def scenes(self) -> Scenes | None:  # pyright: ignore
        return self._own.scenes

    @cached_property
    def questions(self) -> Questions:  # pyright: ignore
        return self._own.solved(self.task) or self._own.questions

    @property
    def stored_answers(self) -> Tensor | None:  # pyright: ignore
        stored = self._own.questions
        overruled = stored is not self.questions and (stored.answers != UNDEFINED).any()
        return stored.answers if overruled else None

    @cached_property
    def tags_digest(self) -> str:  # pyright: ignore
        tags = [(question.family, question.kind) for question in self.questions.asked]
        described = tags, list(self.questions.ids), self.paired, self.task.noise
        return hashlib.sha256(repr(described).encode()).hexdigest()[:16]

    def pictures(self, rows: slice | Tensor) -> Tensor:
        return self._own.pictures(self.task, rows)

    def validation(self, images: int) -> Suite | None:
        held = "validation" in self.contents.splits
        return replace(self, split="validation", most=images) if held else None

    def training(self, seed: int, device: torch.device, scenes: int | None) -> TrainingStream:
        train, questions = self.contents.splits["train"], self._training_questions
        assert questions is not None
        return FixedStream(
            lambda rows: train.pictures(self.task, rows), questions, seed, device, scenes
        )

    @property
    def training_size(self) -> int:
        return len(self._training_questions or ())

    @property
    def training_overlap(self) -> int:
        return int(self._also_tested.sum()) if "train" in self.contents.splits else 0

    def training_texts(self) -> Sequence[str]:
        assert self._training_questions is not None
        return list(dict.fromkeys(self._training_questions.texts))

    def apart_from(self, tested: Suite) -> Suite:
        return replace(self, tested=tested)

    def teacher(self, learns_from: str) -> Suite:
        if learns_from != "answers":
            if self.origin is not None:
                return self.origin.teacher(learns_from)
            world = self.task.world
            return Standard() if world == SortOfClevr() else Simulated(world=world)
        if self.training_size:
            return self
        if self.origin is not None and self.task.known_grammar is not None:
            return self.origin.teacher(learns_from)
        if self.task.known_world != SortOfClevr() or self.task.known_grammar is None:
            raise Unsupported(
                f"it must be trained, and {self._why_untrainable}, or use --train-on."
            )
        # The simulator's own images and questions can be learnt from the simulator.
        if isinstance(self.task.grammar, Phrases):
            return Programs()
        return Ternary() if self.task.grammar == KNOWN_TASKS[2].grammar else Standard()

    @property
    def _own(self) -> Split:
        return self.contents.splits[self.split]

    @property
    def _why_untrainable(self) -> str:
        if "train" not in self.contents.splits:
            return "there is no train split. Add one"
        if self.training_overlap:
            return "every question of the train split is also tested. Add others"
        return "the train split has no answers. Add them"

    @cached_property
    def _training_questions(self) -> Questions | None:
        if (train := self.contents.splits.get("train")) is None:
            return None
        questions = (self.labels == "corrected" and train.solved(self.task)) or train.questions
        return questions.where((questions.answers != UNDEFINED) & ~self._also_tested)

    @cached_property
    def _also_tested(self) -> Tensor:
        """[train questions] bool: whether a test asks the same about the same pixels."""
        names = self.contents.splits.keys() & {"test", self.split} - {"train"}
        tests = [replace(self, split=name, most=None) for name in names]
        train = replace(self, split="train", most=None)
        shared, tested = set(train.fingerprints), set()
        for test in [*tests, self.tested] if self.tested else tests:
            tested.update(key for keys in _keys(test, shared) for key in keys)
        shared = {print_ for print_, _ in tested}
        return torch.tensor([not tested.isdisjoint(keys) for keys in _keys(train, shared)])

    def _content(self) -> Sequence[Tensor]:
        return (*self._own.arrays, self._own.questions.answers)


def _keys(suite: Suite, wanted: set[bytes]) -> Iterator[list[tuple[bytes, Hashable]]]:
    """For each question about a wanted image: that image with its words, and with its meaning."""

    def keys(print_: bytes, question: Question) -> list[tuple[bytes, Hashable]]:
        return [(print_, key) for key in (tokenize(question.text), question.known_program) if key]

    questions = suite._own.questions if isinstance(suite, Imported) else suite.questions
    prints = suite.fingerprints
    for image, question in zip(questions.image_of.tolist(), questions.asked, strict=True):
        yield keys(prints[image], question) if prints[image] in wanted else []
