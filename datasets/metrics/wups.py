"""The WUPS score of Malinowski and Fritz, "A Multi-World Approach to Question Answering" (2014)."""

import math
from collections.abc import Sequence
from typing import ClassVar

from . import wordnet
from .metric import Metric, References, Said
from .sets import SetAccuracy, SingleAccuracy, items

PENALTY = 0.1  # on a similarity that is below the threshold


class Wups(Metric):
    """Set accuracy, with the similarity of words in place of their equality."""

    threshold: ClassVar[float]

    def lacks(self) -> str | None:
        command = wordnet.how_to_install()
        return command and f"WordNet. In the harness's folder: {command}"

    def __call__(self, said: Said, references: References) -> list[float]:
        return [*map(self._score, map(items, said), references)]

    def _score(self, given: Sequence[str], truth: Sequence[str]) -> float:
        return min(self._within(given, truth), self._within(truth, given)) if given else 0.0

    def _within(self, some: Sequence[str], others: Sequence[str]) -> float:
        return math.prod(max(self._match(word, other) for other in others) for word in some)

    def _match(self, word: str, other: str) -> float:
        similarity = 1.0 if word == other else wordnet.nouns().similarity(word, other)
        return similarity if similarity >= self.threshold else PENALTY * similarity


class StrictWups(Wups):
    name = "wups_0_9"
    threshold = 0.9
    note = "WUPS at 0.9, which also credits near synonyms in WordNet"


class LenientWups(Wups):
    name = "wups_0_0"
    threshold = 0.0
    note = "WUPS at 0, which credits any two nouns by their Wu-Palmer similarity"


WITH_WUPS = SetAccuracy, SingleAccuracy, StrictWups, LenientWups
