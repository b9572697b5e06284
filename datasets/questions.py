"""The question model: Algorithm 2 of the paper, and the way back from text to a program."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import torch
from torch import Tensor

from . import streams
from .programs import Program

Kind = Literal["non_relational", "relational", "ternary", "other"]
KINDS: tuple[Kind, ...] = get_args(Kind)
_SPELLINGS = {"grey": "gray"}


def tokenize(text: str) -> tuple[str, ...]:
    """A text's words: in lower case, without punctuation, and in one spelling."""
    words = re.findall(r"\w+", re.sub(r"(?<=what)['\u2019]s\b", " is", text.lower()))
    return tuple(_SPELLINGS.get(word) or word for word in words)


@dataclass(frozen=True)
class Question:
    text: str
    known_program: Program | None  # a user's own question has none
    family: str
    colors: tuple[str, ...]  # those that it names
    kind: Kind

    @property
    def program(self) -> Program:
        assert self.known_program is not None
        return self.known_program


@dataclass(frozen=True)
class Grammar:
    """Every question that can be asked. All are equally likely, and all meanings too."""

    questions: tuple[Question, ...]

    @cached_property
    def programs(self) -> tuple[Program, ...]:
        """The distinct meanings."""
        return tuple(dict.fromkeys(question.program for question in self.questions))

    @cached_property
    def meanings(self) -> Tensor:
        """[questions]: each question's index in `programs`."""
        return torch.tensor([self._numbers[question.program] for question in self.questions])

    @cached_property
    def wordings(self) -> tuple[Tensor, Tensor, Tensor]:
        """The questions in order of meaning, and each meaning's start and count among them."""
        counts = self.meanings.bincount()
        return self.meanings.argsort(stable=True), counts.cumsum(0) - counts, counts

    @cached_property
    def kinds(self) -> dict[Kind, Tensor]:
        """For each kind of question that there is: [programs] bool."""
        of_program: dict[Program, Kind] = {q.program: q.kind for q in self.questions}
        kinds = of_program.values()
        return {kind: torch.tensor([k == kind for k in kinds]) for kind in dict.fromkeys(kinds)}

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(sorted({word for words in self._by_words for word in words}))

    def only(self, wanted: Callable[[Question], bool]) -> "Grammar":
        return Grammar(tuple(filter(wanted, self.questions)))

    def sample(self, keys: Tensor) -> Tensor:
        """Algorithm 2: its uniform colour, type, subtype and template, as one uniform choice."""
        return streams.integers(keys, len(self.questions))

    def word(self, programs: Tensor, keys: Tensor) -> Tensor:
        """Algorithm 2's last choice alone: a question for each of the given meanings."""
        ordered, starts, counts = (part.to(programs.device) for part in self.wordings)
        return ordered[starts[programs] + streams.integers(keys, counts[programs])]

    def parse(self, text: str) -> Question | None:
        """The question that has exactly these words, if there is one."""
        return self._by_text.get(text) or self._by_words.get(tokenize(text))

    def meaning(self, text: str) -> int | None:
        """The index in `programs` of what a text means."""
        question = self.parse(text)
        return question and self._numbers[question.program]

    @cached_property
    def _numbers(self) -> dict[Program, int]:
        return {program: n for n, program in enumerate(self.programs)}

    @cached_property
    def _by_text(self) -> dict[str, Question]:
        return {question.text: question for question in self.questions}

    @cached_property
    def _by_words(self) -> dict[tuple[str, ...], Question]:
        return {tokenize(question.text): question for question in self.questions}
