"""Answers that are sets. A question's references are the items, and a reply has commas between."""

import math
from collections.abc import Iterable

from .metric import Metric, References, Said


def items(answer: str | None) -> list[str]:
    return [item for part in (answer or "").split(",") if (item := part.strip())]


def listed(items: Iterable[str]) -> str:
    return ", ".join(items)


class SetAccuracy(Metric):
    """Every item and no other, in any order."""

    name = "accuracy"

    def __call__(self, said: Said, references: References) -> list[float]:
        pairs = zip(said, references, strict=True)
        return [float(set(items(answer)) == set(own)) for answer, own in pairs]


class SingleAccuracy(SetAccuracy):
    name = "accuracy_single"
    note = "over the questions with one answer"

    def __call__(self, said: Said, references: References) -> list[float]:
        pairs = zip(super().__call__(said, references), references, strict=True)
        return [score if len(own) == 1 else math.nan for score, own in pairs]
