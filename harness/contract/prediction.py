"""What a method gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ...datasets.language.programs import Program
from ...datasets.scenes import Scenes


@dataclass(frozen=True)
class Posterior:
    """Weighted particles: a few distinct scenes for each image of a batch."""

    scenes: Scenes  # [particles]
    image_of: Tensor  # [particles] int64
    weights: Tensor  # [particles] float64: each image's sum to 1

    @classmethod
    def certain(cls, scenes: Scenes) -> Self:
        image_of = torch.arange(len(scenes), device=scenes.device)
        return cls(scenes, image_of, torch.ones_like(image_of, dtype=torch.float64))

    def most_probable(self) -> Scenes:
        """[images]: each image's heaviest particle."""
        heaviest_first = self.weights.argsort(descending=True, stable=True)
        order = heaviest_first[self.image_of[heaviest_first].argsort(stable=True)]
        counts = self.image_of.bincount()
        return self.scenes[order[counts.cumsum(0) - counts]]


@dataclass(frozen=True)
class Readings:
    """The posterior over programs for a batch of questions, as its entries that are not zero."""

    programs: Sequence[Program]
    question_of: Tensor  # [readings] int64
    program_of: Tensor  # [readings] int64: an index into `programs`
    weights: Tensor  # [readings] float64: each question's sum to 1
    declined: dict[int, str] = field(default_factory=dict)  # these questions have no reading

    @classmethod
    def weighted(cls, each: Sequence[Mapping[Program, float] | str], device: torch.device) -> Self:
        """From each question's programs and their probabilities, or the reason for declining it."""
        numbers: dict[Program, int] = {}
        declined = {n: why for n, why in enumerate(each) if isinstance(why, str)}
        read = [
            (n, numbers.setdefault(program, len(numbers)), weight)
            for n, own in enumerate(each)
            if not isinstance(own, str)
            for program, weight in own.items()
        ]
        question_of, program_of, weights = torch.from_numpy(np.reshape(read, (-1, 3))).to(device).T
        return cls(list(numbers), question_of.long(), program_of.long(), weights.double(), declined)

    def most_probable(self, question: int) -> Program:
        weights = self.weights.where(self.question_of == question, -1)
        return self.programs[int(self.program_of[weights.argmax()])]


# [questions, answers] probabilities, or a text for each question (None declines it).
Answers = Tensor | np.ndarray | Sequence[str | None]


@dataclass(frozen=True)
class Prediction:
    answers: Answers
    columns: Sequence[str] | None = None  # what probabilities stand for, if not `task.answers`
    declined: Mapping[int, str] = field(default_factory=dict)  # question's row: the reason
    posterior: Posterior | None = None
    readings: Readings | None = None
    diagnostics: Mapping[str, Tensor] = field(default_factory=dict)  # each is [images]
    attention: Tensor | None = None  # [questions, height, width], at any resolution
    features: Mapping[str, Tensor] = field(default_factory=dict)  # each is [questions, values]
    layouts: Sequence[Program | None] = ()  # that it learnt to give the questions

    @classmethod
    def of(cls, output: "Answers | Prediction") -> "Prediction":
        return output if isinstance(output, Prediction) else cls(output)
