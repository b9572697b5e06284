"""The protocol of published figures, which is that of kimhc6028/relational-networks' generator."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from .. import fields, streams
from ..examples import Mix, Questions
from ..language.programs import UNDEFINED
from ..suites.generated import Generated
from ..suites.sampling import word_questions
from ..suites.suite import Suite
from ..suites.training import TRAIN_SCENES, FixedStream, TrainingStream
from ..task import Task
from .recognition import COMMUNITY_TASK as TASK
from .suites import Standard
from .vectors import FAMILIES, answer_words, code

PER_KIND = 10
Labels = Literal["stored", "corrected"]


@dataclass(frozen=True, kw_only=True)
class Community(Generated):
    """9,800 fixed training scenes, with ten fixed unary, binary and ternary questions each."""

    title = "community"
    protocol = "community"
    task = TASK
    mix = Mix(3 * PER_KIND, 2 / 3)

    labels: Labels = "stored"  # those that are trained on, or exported

    @property
    def name(self) -> str:
        return self.title + "-corrected" * (self.labels == "corrected")

    @property
    def questions(self) -> Questions:
        return self._exact

    @cached_property
    def _exact(self) -> Questions:
        image_of, codes = self._asked
        asked = worded(TASK, image_of, codes)
        meanings = TASK.templates.meanings[asked]
        answers = TASK.solve(TASK.templates.programs, self.scenes)[image_of, meanings]
        return Questions.of(TASK.templates.questions, image_of, answers, asked)

    @cached_property
    def stored(self) -> Questions:
        image_of, codes = self._asked
        faulty = generators_labels(
            self.scenes.centres[image_of], self.scenes.shapes[image_of], codes
        )
        answers = meant(TASK, codes[:, 0], faulty)
        return replace(self._exact, answers=answers.where(faulty >= 0, self._exact.answers))

    @property
    def splits(self) -> Mapping[str, Suite]:
        return {"train": _train_split(self.labels), "test": _Labelled(**fields.values(self))}

    @property
    def training_size(self) -> int:
        return len(self._taught)

    def teacher(self, learns_from: str) -> Suite:
        return self if learns_from == "answers" else Standard()

    def training(self, seed: int, device: torch.device, scenes: int | None) -> TrainingStream:
        return FixedStream(self.splits["train"].source, self._taught, seed, device, scenes)

    @cached_property
    def _taught(self) -> Questions:
        own = self.splits["train"].questions
        return Questions(own.texts, own.image_of, own.answers).where(own.answers != UNDEFINED)

    @cached_property
    def _asked(self) -> tuple[Tensor, Tensor]:
        """Each question's image and code. They repeat, and no ternary one names yellow."""
        keys = streams.split(
            streams.fold(self.key("questions"), torch.arange(self.images)), 3 * PER_KIND
        )
        ternary = (kind := torch.arange(3).repeat_interleave(PER_KIND)) == 2
        family = 3 * kind + streams.integers(streams.fold(keys, "subtype"), 3)
        first = streams.integers(streams.fold(keys, "first"), 6 - ternary.long())
        second = (first + 1 + streams.integers(streams.fold(keys, "second"), 4)) % 5
        codes = torch.stack([family, first, second * ternary], dim=-1).flatten(0, 1)
        return torch.arange(self.images).repeat_interleave(3 * PER_KIND), codes


class _Labelled(Community):
    """With only the labels that were asked for, as a file would have."""

    @property
    def questions(self) -> Questions:
        return self.stored if self.labels == "stored" else self._exact


@cache
def _train_split(labels: Labels) -> Suite:
    return _Labelled(split="train", images=TRAIN_SCENES, labels=labels)  # pyright: ignore[reportArgumentType]


def worded(task: Task, image_of: Tensor, codes: Tensor) -> Tensor:
    """For each of [questions, 3] codes: a question of the task's that has it, or else -1.

    A ternary question has one wording for each order of its colours. The others are worded by the
    draws of `standard`, so that its export comes back word for word.
    """
    grammar = task.templates
    table = torch.full((len(FAMILIES), 6, 6), -1)
    for n, question in enumerate(grammar.questions):
        table[code(question)] = n
    found = table[codes.unbind(1)]
    drawn = word_questions(grammar, Standard().key("questions"), image_of, grammar.meanings[found])
    return drawn.where((found >= 0) & (codes[:, 0] < 6), found)


def meant(task: Task, families: Tensor, labels: Tensor) -> Tensor:
    """The community's answer indices, as indices into the task's answers."""
    table = torch.full((len(FAMILIES), 10), UNDEFINED)
    for question in {question.family: question for question in task.templates.questions}.values():
        indices = [task.answers.index(word) for word in answer_words(question)]
        table[FAMILIES.index(question.family)] = torch.tensor(indices)
    return table[families, labels]


def generators_labels(centres: Tensor, shapes: Tensor, codes: Tensor) -> Tensor:
    """The generator's answer indices, for the families that it does not answer exactly, or -1.

    `centres` is [questions, objects, 2] and `shapes` [questions, objects]: each question's scene.
    """
    family, first, second = codes.unbind(1)
    rows, objects = torch.arange(len(codes)), torch.arange(shapes.shape[1])
    c = centres.double()
    a, b = c[rows, first, None], c[rows, second, None]
    third = (objects != first[:, None]) & (objects != second[:, None])

    # An object is √999 pixels from itself, so it can be its own closest. A tie goes to the first.
    distances = (c - a).square().sum(-1)
    closest = distances.masked_fill(distances == 0, 999).argmin(1)
    labels = {
        "closest": 2 + shapes[rows, closest],
        "furthest": 2 + shapes[rows, distances.argmax(1)],
        "on-band": 1 - (_on_band(a, b, c) & third).any(1).long(),
        "obtuse": 4 + (_obtuse(a, b, c) & third).sum(1),
    }
    chosen = torch.full_like(family, -1)
    for name, own in labels.items():
        chosen = own.where(family == FAMILIES.index(name), chosen)
    return chosen


def _on_band(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """In floating point, whose rounding decides about a centre on the band's very edge."""
    (ax, ay), (bx, by), (x, y) = a.unbind(-1), b.unbind(-1), c.unbind(-1)
    slope = (by - ay) / (bx - ax + 1e-10)
    line = slope * x + (ay - slope * ax)
    return (line - 12 <= y) & (y <= line + 12)


def _obtuse(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """By the law of cosines, whose rounding decides about right angles and flat triangles."""
    squares = torch.stack(
        [(p - q).square().sum(-1).expand(c.shape[:2]) for p, q in ((b, c), (c, a), (a, b))]
    )
    bc, ca, ab = torch.from_numpy(np.sqrt(squares.numpy()))  # torch's is not correctly rounded
    corners = (ca, ab, bc), (bc, ab, ca), (bc, ca, ab)
    cosines = torch.stack([(p * p + q * q - r * r) / (2 * p * q) for p, q, r in corners])
    real = cosines.abs() <= 1  # the others' angles are NaN, which spoils a maximum only if first
    least = cosines.where(real, 1).amin(0)
    return real[0] & (least > -1) & (least < 1.72e-16)  # arccos rounds these to 90° or more
