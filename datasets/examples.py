"""Labelled examples, and how questions are chosen for a scene."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from . import streams
from .errors import Unsupported
from .programs import UNDEFINED
from .questions import Grammar, Question
from .scenes import Scenes
from .task import Task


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
        return Questions(self.asked[rows], image_of, self.answers[rows], self.ids[rows])

    def where(self, rows: Tensor) -> "Questions":
        """Those that a mask or a list of rows picks."""
        picked = (rows.nonzero()[:, 0] if rows.dtype == torch.bool else rows).tolist()
        return Questions([self.asked[n] for n in picked], self.image_of[rows], self.answers[rows])

    def to(self, device: torch.device) -> "Questions":
        return replace(self, image_of=self.image_of.to(device), answers=self.answers.to(device))


@dataclass(frozen=True)
class Examples:
    """Images with all that is known about them. Methods are shown less: see `Batch`."""

    images: Tensor  # [images, height, width, 3] uint8 RGB
    scenes: Scenes | None
    questions: Questions

    @property
    def latents(self) -> Scenes:
        if self.scenes is None:
            raise Unsupported("it needs each image's scene, and these have none.")
        return self.scenes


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


def draw_questions(
    task: Task, grammar: Grammar, scenes: Scenes, stream: int, places: Tensor, mix: Mix
) -> Questions:
    """For each scene, questions with distinct meanings in random order, none hanging on a tie."""
    keys = streams.fold(stream, places)
    answers = task.solve(grammar.programs, scenes)

    def draws(purpose: str) -> Tensor:
        return streams.split(streams.fold(keys, purpose), len(grammar.programs))

    # Rounding at random keeps the share exact on average, even for one question an image.
    relational = (mix.questions * mix.share(places) + streams.uniform(keys)).long()[:, None]
    ternary = relational // 2 if "ternary" in grammar.kinds else 0
    quotas = {
        "non_relational": mix.questions - relational,
        "relational": relational - ternary,
        "ternary": ternary,
    }
    order = draws("choice").argsort(dim=1)
    chosen = torch.zeros_like(answers, dtype=torch.bool)
    for kind, programs in grammar.kinds.items():
        open_ = (programs.to(keys.device) & (answers != UNDEFINED)).gather(1, order)
        chosen |= open_ & (open_.cumsum(1) <= quotas[kind])

    # The early places of `order` are the likelier to be chosen, so the chosen are shuffled anew.
    shuffle = draws("order").argsort(dim=1)
    image_of, place = chosen.gather(1, shuffle).nonzero(as_tuple=True)
    programs = order.gather(1, shuffle)[image_of, place]
    asked = word_questions(grammar, stream, places[image_of], programs)
    return Questions(asked, image_of, answers[image_of, programs])


def word_questions(
    grammar: Grammar, stream: int, places: Tensor, programs: Tensor
) -> list[Question]:
    """A wording for each program, fixed by its image's place in the stream."""
    keys = streams.fold(streams.fold(streams.fold(stream, places), "wording"), programs)
    return [grammar.questions[index] for index in grammar.word(programs, keys).tolist()]
