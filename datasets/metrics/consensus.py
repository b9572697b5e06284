"""The accuracy of Antol et al., "VQA: Visual Question Answering" (2015), for several annotators."""

from functools import cache

from .metric import Metric, References, Said
from .normalisation import normalised, trimmed

AGREEING = 3  # annotators, for full credit


class Consensus(Metric):
    """min(1, matches / 3), averaged over the ways of leaving one annotator out.

    Departures: replies and references are always normalised, though never down to nothing. With
    too few annotators ever to reach 1, matching any of them is right.
    """

    name = "accuracy"
    note = "by consensus, with full credit where three of the other annotators agree"

    def __call__(self, said: Said, references: References) -> list[float]:
        normal = cache(lambda answer: answer and (normalised(answer) or answer))

        def score(reply: str | None, own: tuple[str, ...]) -> float:
            matches = [*map(normal, own)].count(normal(reply))
            return _credit(matches, len(own)) if len(own) > AGREEING else float(matches > 0)

        return [*map(score, said, references)]


class OfficialConsensus(Metric):
    """As GT-Vision-Lab/VQA computes it: "Yes" is wrong against ten of "yes"."""

    name = "accuracy_official"
    raw = True
    note = "as VQA's evaluator scores the raw replies, normalised only where annotators differ"

    def __call__(self, said: Said, references: References) -> list[float]:
        trim, normal = cache(trimmed), cache(normalised)

        def score(reply: str | None, own: tuple[str, ...]) -> float:
            form = normal if len(set(map(trim, set(own)))) > 1 else trim
            return _credit([*map(form, own)].count(form(reply or "")), len(own))

        return [*map(score, said, references)]


@cache
def _credit(matches: int, annotators: int) -> float:
    without_a_match = matches * min(AGREEING, matches - 1)
    without_another = (annotators - matches) * min(AGREEING, matches)
    return (without_a_match + without_another) / (AGREEING * annotators)


def are_votes(references: References) -> bool:
    """Whether lists are annotators' answers, which repeat, and not alternatives."""
    return any(len(own) > AGREEING and len(set(own)) < len(own) for own in references)
