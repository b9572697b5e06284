"""Labelled examples, and how questions are chosen for a scene."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from . import streams
from .programs import UNDEFINED
from .questions import Question
from .scenes import Scenes
from .task import Task


@dataclass(frozen=True)
class Questions:
    """Questions about a run of images, in the order of the images."""

    asked: Sequence[Question]
    image_of: Tensor  # [questions] int64
    answers: Tensor  # [questions] int64: an index into the task's answers

    def __len__(self) -> int:
        return len(self.asked)

    @property
    def texts(self) -> list[str]:
        return [question.text for question in self.asked]

    def about(self, images: slice) -> "Questions":
        """Those about a slice of the images, which are then counted from 0."""
        bounds = self.image_of.new_tensor([images.start, images.stop])
        rows = slice(*torch.searchsorted(self.image_of, bounds).tolist())
        return Questions(self.asked[rows], self.image_of[rows] - images.start, self.answers[rows])

    def to(self, device: torch.device) -> "Questions":
        return Questions(self.asked, self.image_of.to(device), self.answers.to(device))


@dataclass(frozen=True)
class Examples:
    """Images with all that is known about them. Methods are shown less: see `Batch`."""

    images: Tensor  # [images, height, width, 3] uint8 RGB
    scenes: Scenes
    questions: Questions


@dataclass(frozen=True)
class Mix:
    """How many questions an image gets, and what share of them is relational."""

    questions: int
    relational: float
    easy_images: int = 0  # so many at the start get mostly non-relational questions instead

    def share(self, places: Tensor) -> Tensor:
        """The relational share for the images at these places in a stream."""
        shares = torch.full_like(places, self.relational, dtype=torch.float64)
        return shares.masked_fill(places < self.easy_images, min(self.relational, 0.25))


def draw_questions(task: Task, scenes: Scenes, stream: int, places: Tensor, mix: Mix) -> Questions:
    """For each scene, questions with distinct meanings in random order, none hanging on a tie."""
    keys = streams.fold(stream, places)
    grammar = task.grammar
    answers = task.solve(grammar.programs, scenes)

    def draws(purpose: str) -> Tensor:
        return streams.split(streams.fold(keys, purpose), len(grammar.programs))

    # Rounding at random keeps the share exact on average, even for one question an image.
    relational = (mix.questions * mix.share(places) + streams.uniform(keys)).long()[:, None]
    kind = grammar.relational.to(keys.device)
    order = draws("choice").argsort(dim=1)
    chosen = torch.zeros_like(answers, dtype=torch.bool)
    for of_kind, quota in ((kind, relational), (~kind, mix.questions - relational)):
        open_ = (of_kind & (answers != UNDEFINED)).gather(1, order)
        chosen |= open_ & (open_.cumsum(1) <= quota)

    # The early places of `order` are the likelier to be chosen, so the chosen are shuffled anew.
    shuffle = draws("order").argsort(dim=1)
    image_of, place = chosen.gather(1, shuffle).nonzero(as_tuple=True)
    programs = order.gather(1, shuffle)[image_of, place]
    worded = grammar.word(programs, draws("wording")[image_of, programs])
    asked = [grammar.questions[index] for index in worded.tolist()]
    return Questions(asked, image_of, answers[image_of, programs])
