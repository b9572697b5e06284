"""Labelled examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from .errors import Unsupported
from .language.grammar import Question
from .scenes import Scenes


@dataclass(frozen=True)
class Questions:
    """Questions about a run of images, in the order of the images."""

    asked: Sequence[Question]
    image_of: Tensor  # [questions] int64
    answers: Tensor  # [questions] int64: an index into the task's answers, or UNDEFINED
    ids: Sequence[str] = ()  # a file's own names for them; otherwise they are numbered from 0

    def __len__(self) -> int:
        return len(self.asked)

    @property
    def texts(self) -> list[str]:
        return [question.text for question in self.asked]

    def about(self, images: slice) -> "Questions":
        """Those about a slice of the images, which are then counted from 0."""
        bounds = self.image_of.new_tensor([images.start, images.stop])
        rows = slice(*torch.searchsorted(self.image_of, bounds).tolist())
        image_of = self.image_of[rows] - images.start
        return Questions(self.asked[rows], image_of, self.answers[rows].clone(), self.ids[rows])

    def where(self, rows: Tensor) -> "Questions":
        """Those that a mask or a list of rows picks."""
        picked = (rows.nonzero()[:, 0] if rows.dtype == torch.bool else rows).tolist()
        asked = [self.asked[n] for n in picked]
        ids = [self.ids[n] for n in picked] if self.ids else ()
        return Questions(asked, self.image_of[rows], self.answers[rows], ids)

    def to(self, device: torch.device) -> "Questions":
        return replace(self, image_of=self.image_of.to(device), answers=self.answers.to(device))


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

    def first(self, count: int) -> "Examples":
        """The first questions, with all the images; or, if there are none, the first images."""
        if len(self.questions):
            return replace(self, questions=self.questions.where(torch.arange(count)))
        return replace(self, images=self.images[:count], scenes=self.scenes and self.scenes[:count])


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
