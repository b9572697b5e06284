"""The accuracy of Antol et al., "VQA: Visual Question Answering" (2015), for several annotators."""

from .metric import Metric, References, Said

AGREEING = 3  # annotators, for full credit


class Consensus(Metric):
    """min(1, matches / 3), averaged over the ways of leaving one annotator out.

    Departure: with too few annotators ever to reach 1, matching any of them is right.
    """

    name = "accuracy"
    note = "by consensus, with full credit where three of the other annotators agree"

    def __call__(self, said: Said, references: References) -> list[float]:
        pairs = zip(said, references, strict=True)
        return [_credit(own.count(answer), len(own)) for answer, own in pairs]


def _credit(matches: int, annotators: int) -> float:
    if annotators <= AGREEING:
        return float(matches > 0)
    without_a_match = matches * min(AGREEING, matches - 1)
    without_another = (annotators - matches) * min(AGREEING, matches)
    return (without_a_match + without_another) / (AGREEING * annotators)


def are_votes(references: References) -> bool:
    """Whether lists are annotators' answers, which repeat, and not alternatives."""
    return any(len(own) > AGREEING and len(set(own)) < len(own) for own in references)
