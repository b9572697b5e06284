"""The question model: Algorithm 2 of the paper, and the way back from text to a program."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from . import streams
from .programs import Program, call


@dataclass(frozen=True)
class Family:
    name: str
    relational: bool
    meaning: Callable[[Program], Program]  # given the program that finds the named object
    templates: tuple[str, ...]


FAMILIES = (
    Family(
        "shape",
        False,
        lambda it: call("shape", it),
        ("What is the shape of the {} object?", "Is the {} object a square or a circle?"),
    ),
    Family(
        "left",
        False,
        lambda it: call("is_left", it),
        ("Is the {} object on the left?", "Is the {} object in the left half of the image?"),
    ),
    Family(
        "top",
        False,
        lambda it: call("is_top", it),
        ("Is the {} object at the top?", "Is the {} object in the top half of the image?"),
    ),
    Family(
        "closest",
        True,
        lambda it: call("shape", call("closest", it)),
        (
            "What is the shape of the object closest to the {} object?",
            "Which shape is nearest to the {} object?",
        ),
    ),
    Family(
        "furthest",
        True,
        lambda it: call("shape", call("furthest", it)),
        (
            "What is the shape of the object furthest from the {} object?",
            "Which shape is farthest from the {} object?",
        ),
    ),
    Family(
        "count",
        True,
        lambda it: call("count", call("same_shape", it)),
        (
            "How many objects have the shape of the {} object?",
            "Including it, how many objects are shaped like the {} object?",
        ),
    ),
)
_SPELLINGS = {"grey": "gray"}


def tokenize(text: str) -> tuple[str, ...]:
    """A text's words: in lower case, without punctuation, and in one spelling."""
    words = re.findall(r"\w+", re.sub(r"(?<=what)['\u2019]s\b", " is", text.lower()))
    return tuple(_SPELLINGS.get(word, word) for word in words)


@dataclass(frozen=True)
class Question:
    text: str
    program: Program
    family: str
    color: str
    relational: bool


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
        return torch.tensor([self.programs.index(q.program) for q in self.questions])

    @cached_property
    def wordings(self) -> Tensor:
        """[programs, templates]: the indices of the questions that mean each program."""
        return self.meanings.argsort(stable=True).view(len(self.programs), -1)

    @cached_property
    def relational(self) -> Tensor:
        """[programs] bool."""
        return torch.tensor([self.questions[q].relational for q in self.wordings[:, 0].tolist()])

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(sorted({word for words in self._by_words for word in words}))

    def sample(self, keys: Tensor) -> Tensor:
        """Algorithm 2: its uniform colour, type, subtype and template, as one uniform choice."""
        return streams.integers(keys, len(self.questions))

    def word(self, programs: Tensor, keys: Tensor) -> Tensor:
        """Algorithm 2's last choice alone: a question for each of the given meanings."""
        wordings = self.wordings.to(programs.device)
        return wordings[programs, streams.integers(keys, wordings.shape[1])]

    def parse(self, text: str) -> Question | None:
        """The question that has exactly these words, if there is one."""
        return self._by_words.get(tokenize(text))

    @cached_property
    def _by_words(self) -> dict[tuple[str, ...], Question]:
        return {tokenize(question.text): question for question in self.questions}


def template_grammar(colors: Sequence[str]) -> Grammar:
    return Grammar(
        tuple(
            Question(
                template.format(color),
                family.meaning(call("find", color)),
                family.name,
                color,
                family.relational,
            )
            for family in FAMILIES
            for color in colors
            for template in family.templates
        )
    )
