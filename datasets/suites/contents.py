"""What a user's files hold, whatever their format."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

import torch

from .. import streams
from ..errors import Unsupported
from ..examples import Questions
from ..images.sources import Images, Reordered
from ..language.grammar import Question
from ..language.programs import UNDEFINED
from ..metrics.labels import Labels, spelling
from ..scenes import Scenes
from ..task import Task
from .suite import Choices, Pairs, Suite

HELD_OUT = "held-out"  # a tenth of the train split's images, where validation needs them
SPLIT_NAMES: Mapping[str, str] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}


@dataclass(frozen=True)
class Split:
    images: Images
    questions: Questions  # with the labels that the file holds
    scenes: Scenes | None = None
    choices: Choices = field(default_factory=dict)
    pairs: Pairs = ()

    @property
    def solvable(self) -> bool:
        return self.scenes is not None and len(self.questions.programs) > 0

    def solved(self, task: Task) -> Questions | None:
        """The same questions with labels worked out from the scenes, where that can be done."""
        if self.scenes is None or not self.solvable:
            return None
        answers = task.solve_each(self.questions.programs, self.scenes, self.questions.image_of)
        return replace(self.questions, answers=answers, references=())


@dataclass(frozen=True)
class Contents:
    task: Task
    answers: tuple[str, ...]  # what the labels index: the task's, then any that only a test has
    splits: Mapping[str, Split]  # train, validation, test, and any others by their own names
    simulator: Suite | None = None  # whose teachers teach what the files cannot
    exported: bool = False  # whether the test split is that very suite's
    remarks: tuple[str, ...] = ()  # whatever the user would not expect
    aliases: Mapping[str, str] = field(default_factory=dict)  # the files' own names for splits
    protocols: Mapping[str, str] = field(default_factory=dict)  # each split's `Suite.protocol`
    corrected: bool = True  # whether answers worked out from scenes overrule those in the files
    reported_by: tuple[str, ...] = ()  # tags whose breakdowns are printed with its results

    def following(self, protocol: str, **sizes: int) -> Self:
        """For those splits that have just as many questions as were published."""
        whole = [name for name, own in self.splits.items() if len(own.questions) == sizes.get(name)]
        return replace(self, protocols=dict.fromkeys(whole, protocol))

    def has_labels(self, name: str) -> bool:
        """Whether the split is there, with answers or with the scenes that give them."""
        if (split := self.splits.get(name)) is None:
            return False
        return split.solvable or bool((split.questions.answers != UNDEFINED).any())

    def labelled(self, name: str) -> Questions:
        """A split's questions, with the answers that count."""
        split = self.splits[name]
        stand = not self.corrected and bool((split.questions.answers != UNDEFINED).any())
        return (not stand and split.solved(self.task)) or split.questions

    def holding_out(self) -> Self:
        train = self.splits["train"]
        asked = train.questions.image_of.unique()
        if len(asked) < 2:
            raise Unsupported("it needs validation data, and the train split has too few images.")
        shuffled = asked[streams.fold(streams.key(HELD_OUT), asked).argsort()]
        rows = shuffled[: math.ceil(len(asked) / 10)].sort().values
        held = torch.isin(train.questions.image_of, rows)
        questions = train.questions.where(held)
        questions = replace(questions, image_of=torch.searchsorted(rows, questions.image_of))
        parts = {
            "train": replace(train, questions=train.questions.where(~held)),
            HELD_OUT: Split(
                Reordered(train.images, rows), questions, train.scenes and train.scenes[rows]
            ),
        }
        return replace(self, splits={**self.splits, **parts})

    def under(self, task: Task) -> Self:
        """The same labels, for a task whose answers gain those of the train split and no others.

        With neither answers nor a train split, nothing is trained, and the labels are the choices.
        """
        known = Labels(task.answers, task.synonyms or {})
        spell = cache(lambda label: known.named(tuple(label.split())) or label)
        spelt = [*map(spell, self.answers)]

        def labels_of(split: Split, every_reference: bool) -> set[str]:
            commonest = set(split.questions.answers.unique().tolist()) - {UNDEFINED}
            written = set().union(*split.questions.references) if every_reference else ()
            return {spelt[n] for n in commonest} | {spell(spelling(text)) for text in written}

        train = self.splits.get("train")
        taught = _extended(task.answers, labels_of(train, task.answer_sets) if train else set())
        every = _extended(taught, set().union(*(labels_of(s, True) for s in self.splits.values())))

        numbers = {label: n for n, label in enumerate(every)}
        index = torch.tensor([*(numbers.get(label, UNDEFINED) for label in spelt), UNDEFINED])
        splits = {
            name: replace(split, questions=replace(asked, answers=index[asked.answers]))
            for name, split in self.splits.items()
            for asked in [split.questions]
        }
        task = replace(task, answers=taught or every)
        return replace(self, task=task, answers=every, splits=splits)

    def parsed(self, parse: Callable[[str], Question | None]) -> Self | None:
        """With each question's meaning, if every one has one. A family or a kind is the file's."""
        parse, splits = cache(parse), {}
        for name, split in self.splits.items():
            if not all(map(parse, (own := split.questions).texts)):
                return None
            known = Questions.of([*filter(None, map(parse, own.texts))], own.image_of, own.answers)
            tags = {**own.tags, **known.tags}
            for tag in own.tags.keys() & {"family", "kind"}:
                pairs = zip(own.tags[tag], known.tags[tag], strict=True)
                tags[tag] = [given or ours for given, ours in pairs]
            questions = replace(own, texts=known.texts, tags=tags, programs=known.programs)
            splits[name] = replace(split, questions=questions)
        return replace(self, splits=splits)


def _extended(answers: Sequence[str], more: set[str]) -> tuple[str, ...]:
    return (*answers, *sorted(more - set(answers)))
