"""Suites that come from a user's files, whatever their format."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError, Unsupported
from ..examples import Questions
from ..images.sources import Images
from ..language.grammar import tokenize
from ..language.programs import UNDEFINED
from ..metrics.consensus import Consensus, OfficialConsensus, are_votes
from ..metrics.exact import Exact
from ..metrics.metric import Metric
from ..metrics.question_types import TYPE, question_types, usual_answers
from ..scenes import Scenes
from ..task import Task
from .contents import HELD_OUT, Contents, Split
from .suite import Choices, Pairs, Suite, digest_of
from .training import FixedStream, TrainingStream


@dataclass(frozen=True, kw_only=True, eq=False)
class Stored(Suite):
    title: str  # its path
    contents: Contents
    settings: Mapping[str, object] = field(default_factory=dict)
    split: str = "test"
    labels: Literal["corrected", "stored"] = "corrected"  # those that training sees
    own_metrics: Sequence[Metric] = ()  # its format's
    most: int | None = None  # images
    tested: Suite | None = None  # another suite that is tested, which training must keep clear of

    def __post_init__(self) -> None:
        if self.split not in self.contents.splits:
            raise InputError(
                f"{self.title} has no {self.split} split, only {', '.join(self.contents.splits)}."
            )

    # What is tested.

    @property
    def task(self) -> Task:
        return self.contents.task

    @property
    def answers(self) -> tuple[str, ...]:
        return self.contents.answers

    @property
    def source(self) -> Images:
        return self._own.images

    @property
    def images(self) -> int:
        return min(len(self.source), self.most or len(self.source))

    @property
    def scenes(self) -> Scenes | None:
        return self._own.scenes

    @property
    def stored(self) -> Questions:
        return self._own.questions

    @cached_property
    def questions(self) -> Questions:
        return self.contents.labelled(self.split)

    @property
    def solved(self) -> Questions | None:
        return self._own.solved(self.task)

    @cached_property
    def metrics(self) -> Sequence[Metric]:
        usual: list[Metric] = [Exact()]
        named = {metric.name for metric in self.own_metrics}
        if "accuracy" not in named and are_votes(self.references(self.questions)):
            usual = [Consensus(), OfficialConsensus()]
        return list({metric.name: metric for metric in (*usual, *self.own_metrics)}.values())

    @property
    def choices(self) -> Choices:
        return self._own.choices

    @property
    def pairs(self) -> Pairs:
        return self._own.pairs

    @property
    def reported_by(self) -> Sequence[str]:
        return self.contents.reported_by or super().reported_by

    @cached_property
    def off_prior(self) -> np.ndarray | None:
        typed = self.task.photographs or TYPE in self.questions.tags
        if not (typed and self.contents.has_labels("train")):
            return None
        train = self.contents.labelled("train")
        tested = self.questions
        usual = usual_answers(question_types(train.texts, train.tags), self.truths(train))
        types = question_types(tested.texts, tested.tags)
        return np.array([*map(usual.get, types)], object) != self.truths(tested)

    @cached_property
    def tags_digest(self) -> str | None:
        stored = self.stored
        if stored.programs and not (stored.ids or self.origin):  # its tags follow from its texts
            return None
        described = stored.tags, stored.ids, stored.references, self.paired, self.task.noise
        return digest_of(repr((*described, *filter(None, [self.choices, self.pairs]))))

    @property
    def splits(self) -> Mapping[str, Suite]:
        return {name: replace(self, split=name, most=None) for name in self.contents.splits}

    # What an export keeps of its origin.

    @property
    def origin(self) -> Suite | None:
        return self.contents.simulator if self.contents.exported else None

    @property
    def comparable(self) -> bool:
        if self.origin is None or self.split != "test":
            return self.split == "test" or self.protocol is not None
        return self.origin.comparable and self.questions.texts == self.origin.questions.texts

    @property
    def protocol(self) -> str | None:
        return self.contents.protocols.get(self.split)

    @property
    def paired(self) -> bool:
        return self.split == "test" and self.origin is not None and self.origin.paired

    @property
    def severity(self) -> float | None:
        return self.origin and self.origin.severity

    # What is trained on.

    @cached_property
    def name(self) -> str:
        """By what training would see, so that weights follow the data and not the file's name."""
        if (questions := self._training_questions) is None:
            return "imported"
        arrays = (
            *self.contents.splits["train"].images.content,
            questions.image_of,
            questions.answers,
        )
        texts = self.task.answers, questions.texts, *filter(None, [questions.references])
        return f"imported-{digest_of(repr(texts), arrays)[:12]}"

    @property
    def training_size(self) -> int:
        return len(self._training_questions or ())

    @property
    def training_overlap(self) -> int:
        return int(self._also_tested.sum()) if "train" in self.contents.splits else 0

    def teacher(self, learns_from: str) -> Suite:
        if learns_from == "answers" and self.training_size:
            return self
        simulator = self.contents.simulator
        if learns_from == "answers" and (simulator is None or not self._own.solvable):
            raise Unsupported(
                f"it must be trained, and {self._why_untrainable}, or use --train-on."
            )
        if simulator is None:
            raise Unsupported("it needs the simulator, which did not draw these images.")
        return simulator.teacher(learns_from)

    def training(self, seed: int, device: torch.device, scenes: int | None) -> TrainingStream:
        assert self._training_questions is not None
        images = self.contents.splits["train"].images
        return FixedStream(images, self._training_questions, seed, device, scenes)

    def training_texts(self) -> Sequence[str]:
        assert self._training_questions is not None
        return list(dict.fromkeys(self._training_questions.texts))

    def validation(self, images: int) -> Suite | None:
        found = [name for name in (HELD_OUT, "validation") if name in self.contents.splits]
        return replace(self, split=found[0], most=images) if found else None

    def validated(self) -> Suite:
        scored = getattr(self.tested or self, "split", None) == "validation"
        if self.contents.has_labels("validation") and not scored:
            return self
        return replace(self, contents=self.contents.holding_out())

    def apart_from(self, tested: Suite) -> Suite:
        return replace(self, tested=tested)

    @property
    def _own(self) -> Split:
        return self.contents.splits[self.split]

    @property
    def _why_untrainable(self) -> str:
        if "train" not in self.contents.splits:
            return "there is no train split. Add one"
        if not self.contents.has_labels("train"):
            return "the train split has no answers. Add them"
        return "every question of the train split is also tested. Add others"

    @cached_property
    def _training_questions(self) -> Questions | None:
        if (train := self.contents.splits.get("train")) is None:
            return None
        questions = (
            self.contents.labelled("train") if self.labels == "corrected" else train.questions
        )
        wanted = (questions.answers != UNDEFINED) & ~self._also_tested
        # Training needs no more than this, and draws from it at every step.
        several = any(len(own) > 1 for own in questions.references)
        references = self.references(questions) if several else ()
        lean = replace(questions, tags={}, programs=(), ids=(), references=references)
        return lean.where(wanted)

    @cached_property
    def _also_tested(self) -> Tensor:
        """[train questions] bool: whether a test asks the same about the same pixels."""
        splits, train = self.contents.splits, self.contents.splits["train"]
        tests = [splits[name] for name in splits if name in {"test", self.split} - {"train"}]
        tests += [Split(self.tested.source, self.tested.questions)] if self.tested else []
        trained = set(train.images.fingerprints)
        tested = {key for test in tests for keys in _keys(test, trained) for key in keys}
        if not (shared := {image for image, _ in tested}):
            return torch.zeros(len(train.questions), dtype=torch.bool)
        return torch.tensor([not tested.isdisjoint(keys) for keys in _keys(train, shared)])


def _keys(split: Split, wanted: set[bytes]) -> Iterator[list[tuple[bytes, Hashable]]]:
    """For each question: if its image is wanted, that with its words and that with its meaning."""
    questions, prints = split.questions, split.images.fingerprints
    for row, number in enumerate(questions.image_of.tolist()):
        if (image := prints[number]) in wanted:
            forms = tokenize(questions.texts[row]), *questions.programs[row : row + 1]
            yield [(image, form) for form in forms]
        else:
            yield []
