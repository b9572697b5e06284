"""Drawn questions, to and from arrays. Balanced ones take far longer to draw than to read."""

from collections.abc import Callable
from typing import Any

import torch

from ..examples import Questions
from ..language.programs import Program
from ..packing import Arrays, pack, unpack

Keeper = Callable[[Callable[[], Arrays]], Arrays]  # gives what it has kept, or else makes that


def kept(keeper: Keeper, draw: Callable[[], Questions]) -> Questions:
    drawn: list[Questions] = []

    def make() -> Arrays:
        drawn.append(draw())
        return _packed(drawn[0])

    arrays = keeper(make)
    return drawn[0] if drawn else _restored(arrays)


def _packed(questions: Questions) -> Arrays:
    numbers: dict[tuple, int] = {}
    rows = zip(questions.texts, questions.programs, *questions.tags.values(), strict=True)
    distinct_of = [numbers.setdefault(row, len(numbers)) for row in rows]
    return {
        "distinct": pack([list(questions.tags), list(numbers)]),
        "rows": torch.stack(
            [torch.tensor(distinct_of).long(), questions.image_of, questions.answers]
        ),
    }


def _restored(arrays: Arrays) -> Questions:
    names, distinct = unpack(arrays["distinct"])
    distinct = [(text, _program(program), *tags) for text, program, *tags in distinct]
    distinct_of, image_of, answers = arrays["rows"]
    rows = [distinct[n] for n in distinct_of.tolist()]
    texts, programs, *tags = ([row[n] for row in rows] for n in range(2 + len(names)))
    return Questions(texts, image_of, answers, dict(zip(names, tags, strict=True)), programs)


def _program(parts: list[Any]) -> Program:
    operation, arguments, type_, depth = parts
    arguments = tuple(own if isinstance(own, str) else _program(own) for own in arguments)
    return Program(operation, arguments, type_, depth)
