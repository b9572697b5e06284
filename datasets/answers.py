"""The one way from free text to an answer, for predictions and truth alike."""

import re
import unicodedata
from collections.abc import Collection

_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_SAME = {word: str(n) for n, word in enumerate(_NUMBERS)} | {
    "none": "0",
    "rectangle": "square",
    "rectangular": "square",
    "round": "circle",
    "circular": "circle",
    "grey": "gray",
    "true": "yes",
    "false": "no",
}
_ARTICLES = {"a", "an", "the"}
_HEDGES = {"not", "no", "never", "neither", "nor", "cannot", "or", "than", "unsure", "unknown"}
_EDGES = ".,;:!?\"'`*()[]\u201c\u201d\u2018"


def normalise(text: str) -> str:
    """Lower case, no articles or punctuation, numerals, and one word for each thing."""
    words = [word.strip(_EDGES) for word in _plain(text).split()]
    words = [re.sub(r"^(\d+)\.0+$", r"\1", _SAME.get(word, word)) for word in words if word]
    return " ".join(word for word in words if word not in _ARTICLES) or " ".join(words)


def read_answer(text: str | None, answers: Collection[str]) -> str | None:
    """Which of the (normalised) answers a text gives. None if it gives none, or hedges."""
    if text is None:
        return None
    if (whole := normalise(text)) in answers:
        return whole
    plain = _plain(text)
    # "Yes, the square is on the left" means yes; "no idea" does not mean no.
    verdict = re.match(r"\W*(yes\b(?! or )|no\s*[,.;:!])", plain) or re.search(
        r"answer(?: is|:) \W*(yes|no)\W*$", plain
    )
    if verdict and (word := re.sub(r"\W", "", verdict[1])) in answers:
        return word
    words = normalise(
        re.sub(r"\b(the|this|that|which|closest|nearest|f[au]rthest) one\b", "it", plain)
    ).split()
    if any(word in _HEDGES or word.endswith("n't") for word in words):
        return None
    padded = f" {' '.join(words)} "
    named = [answer for answer in answers if answer != "yes" and f" {answer} " in padded]
    named = [a for a in named if not any(a != b and f" {a} " in f" {b} " for b in named)]
    return named[0] if len(named) == 1 else None


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\u2019", "'").lower().strip()
