"""Metrics under which an answer is either right or wrong."""

from .labels import spelling
from .metric import Metric, References, Said


class Exact(Metric):
    """The answer is one of the references."""

    name = "accuracy"

    def __call__(self, said: Said, references: References) -> list[float]:
        return [float(answer in own) for answer, own in zip(said, references, strict=True)]


class SameSet(Metric):
    """The reply lists, between commas, every reference and nothing else."""

    name = "same_set"
    raw = True

    def __call__(self, said: Said, references: References) -> list[float]:
        return [
            float(set(map(spelling, (reply or "").split(","))) == set(map(spelling, own)))
            for reply, own in zip(said, references, strict=True)
        ]
