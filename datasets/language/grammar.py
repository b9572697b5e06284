"""The question model: Algorithm 2 of the paper, and the way back from text to a program."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

import torch
from torch import Tensor

from .. import streams
from .programs import Program

Kind = Literal["non_relational", "relational", "ternary", "other"]
KINDS: tuple[Kind, ...] = get_args(Kind)
UNEXPLAINED = "no question of its language is worded like this"
_SPELLINGS = {"grey": "gray"}


def tokenize(text: str) -> tuple[str, ...]:
    """A text's words: in lower case, without punctuation, and in one spelling."""
    words = re.findall(r"\w+", re.sub(r"(?<=what)['\u2019]s\b", " is", text.lower()))
    return tuple(_SPELLINGS.get(word) or word for word in words)


@dataclass(frozen=True)
class Question:
    text: str
    program: Program = field(hash=False)  # slow to hash, and the text all but fixes it
    family: str
    colors: tuple[str, ...]  # those that it names
    kind: Kind
    depth: int | None = None  # its program's, where the grammar has several

    @property
    def tags(self) -> dict[str, str | int | None]:
        color = self.colors[0] if len(self.colors) == 1 else None
        return {"family": self.family, "kind": self.kind, "color": color, "depth": self.depth}


class Grammar:
    """The questions that can be asked in a world."""

    def parse(self, text: str) -> Question | None:
        """The question that has exactly these words, if there is one."""
        raise NotImplementedError

    def readings(self, text: str) -> dict[Program, float] | str:
        """p(program | text), or why no question explains the text."""
        question = self.parse(text)
        return {question.program: 1.0} if question else UNEXPLAINED

    @cached_property
    def texts(self) -> list[str]:
        """Texts that have every word of the grammar among them, and its longest question."""
        raise NotImplementedError

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(sorted({word for text in self.texts for word in tokenize(text)}))


@dataclass(frozen=True)
class Templates(Grammar):
    """A list of every question. All are equally likely, and all meanings too."""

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
    def texts(self) -> list[str]:
        return [question.text for question in self.questions]

    @cached_property
    def orderless(self) -> bool:
        """Whether a text's words say what it means, in whatever order they stand."""
        bags = {(tuple(sorted(tokenize(q.text))), q.program) for q in self.questions}
        return len(bags) == len(dict(bags))

    def only(self, wanted: Callable[[Question], bool]) -> "Templates":
        return Templates(tuple(filter(wanted, self.questions)))

    def sample(self, keys: Tensor) -> Tensor:
        """Algorithm 2: its uniform colour, type, subtype and template, as one uniform choice."""
        return streams.integers(keys, len(self.questions))

    def word(self, programs: Tensor, keys: Tensor) -> Tensor:
        """Algorithm 2's last choice alone: a question for each of the given meanings."""
        ordered, starts, counts = (part.to(programs.device) for part in self.wordings)
        return ordered[starts[programs] + streams.integers(keys, counts[programs])]

    def parse(self, text: str) -> Question | None:
        return self._by_text.get(text) or self._by_words.get(tokenize(text))

    @cached_property
    def _numbers(self) -> dict[Program, int]:
        return {program: n for n, program in enumerate(self.programs)}

    @cached_property
    def _by_text(self) -> dict[str, Question]:
        return {question.text: question for question in self.questions}

    @cached_property
    def _by_words(self) -> dict[tuple[str, ...], Question]:
        return {tokenize(question.text): question for question in self.questions}
