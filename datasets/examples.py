"""Labelled examples."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from .devices import moved
from .errors import Unsupported
from .language.grammar import Question
from .language.programs import Program
from .scenes import Scenes

MOST_PROBABILITIES = 4_000_000  # in one batch
UNTAGGED = {"family": "all", "kind": "other"}  # what a question has if nothing says otherwise


@dataclass(frozen=True)
class Questions:
    """A table of questions about a run of images, in the order of the images.

    An optional column is empty where it is not known.
    """

    texts: list[str]
    image_of: Tensor  # [questions] int64
    answers: Tensor  # [questions] int64: the commonest reference's index, or UNDEFINED
    tags: Mapping[str, list[Any]] = field(default_factory=dict)  # None where a question lacks one
    programs: Sequence[Program] = ()
    ids: Sequence[str] = ()  # a file's own names for them; otherwise they are numbered from 0
    references: Sequence[tuple[str, ...]] = ()  # as a file has them: one answer, ten, or a set

    @classmethod
    def of(
        cls,
        asked: Sequence[Question],
        image_of: Tensor,
        answers: Tensor,
        rows: Tensor | None = None,
    ) -> Self:
        """From a grammar's questions: all of them in order, or those that `rows` picks."""

        def column(values: Sequence[Any]) -> list[Any]:
            cells = np.fromiter(values, object, len(values))
            return (cells if rows is None else cells[rows.cpu().numpy()]).tolist()

        described = [question.tags for question in asked]
        tags = {name: [own[name] for own in described] for name in next(iter(described), ())}
        tags = {name: column(own) for name, own in tags.items() if set(own) != {None}}
        texts, programs = column([q.text for q in asked]), column([q.program for q in asked])
        return cls(texts, image_of, answers, tags, programs)

    def __len__(self) -> int:
        return len(self.texts)

    def tag(self, name: str) -> list[Any]:
        usual, own = UNTAGGED.get(name), self.tags.get(name, [None] * len(self))
        return [usual if value is None else value for value in own] if usual else own

    def about(self, images: slice) -> Self:
        """Those about a slice of the images, which are then counted from 0."""
        bounds = self.image_of.new_tensor([images.start, images.stop])
        rows = slice(*torch.searchsorted(self.image_of, bounds).tolist())
        image_of = self.image_of[rows] - images.start
        return self._picked(lambda column: column[rows], image_of, self.answers[rows].clone())

    def where(self, rows: Tensor) -> Self:
        """Those that a mask or a list of rows picks."""
        picked = (rows.nonzero()[:, 0] if rows.dtype == torch.bool else rows).tolist()
        image_of, answers = self.image_of[rows], self.answers[rows]
        return self._picked(
            lambda column: column and [column[n] for n in picked], image_of, answers
        )

    def to(self, device: torch.device) -> Self:
        image_of, answers = moved(self.image_of, device), moved(self.answers, device)
        return replace(self, image_of=image_of, answers=answers)

    def _picked(self, pick: Callable[[Any], Any], image_of: Tensor, answers: Tensor) -> Self:
        tags = {name: pick(column) for name, column in self.tags.items()}
        optional = map(pick, (self.programs, self.ids, self.references))
        return type(self)(pick(self.texts), image_of, answers, tags, *optional)


@dataclass(frozen=True)
class Examples:
    """Images with all that is known about them. Methods are shown less: see `Batch`."""

    images: Tensor  # [images, height, width, 3] uint8 RGB
    scenes: Scenes | None
    questions: Questions

    def __len__(self) -> int:
        """As a budget counts them: questions or, where there are none, images."""
        return len(self.questions) or len(self.images)

    @property
    def latents(self) -> Scenes:
        if self.scenes is None:
            raise Unsupported("it needs each image's scene, and these have none.")
        return self.scenes

    def to(self, device: torch.device) -> "Examples":
        scenes = self.scenes and self.scenes.to(device)
        return Examples(moved(self.images, device), scenes, self.questions.to(device))

    def first(self, count: int) -> "Examples":
        """The first questions, with all the images; or, if there are none, the first images."""
        if len(self.questions):
            return replace(self, questions=self.questions.where(torch.arange(count)))
        return replace(self, images=self.images[:count], scenes=self.scenes and self.scenes[:count])

    def parts(self, answers: int) -> Iterator[tuple[int, "Examples"]]:
        """Small enough for a probability of each of so many answers, with each's first image."""
        if len(self.questions) <= (most := max(1, MOST_PROBABILITIES // max(1, answers))):
            yield 0, self
            return
        for rows in torch.arange(len(self.questions)).split(most):
            questions = self.questions.where(rows)
            first, last = questions.image_of[[0, -1]].tolist()
            images = torch.arange(first, last + 1)
            questions = replace(questions, image_of=questions.image_of - first)
            scenes = self.scenes and self.scenes[images]
            yield first, Examples(self.images[images], scenes, questions)


@dataclass(frozen=True)
class Mix:
    """How many questions an image gets, and what share of them is relational (or ternary)."""

    questions: int
    relational: float
    easy_images: int = 0  # so many at the start get mostly non-relational questions instead

    def share(self, places: Tensor) -> Tensor:
        """The relational share for the images at these places in a stream."""
        shares = torch.full_like(places, self.relational, dtype=torch.float64)
        return shares.masked_fill(places < self.easy_images, min(self.relational, 0.25))
