"""How the community's code writes a question, as a one-hot vector, and an answer, as an index.

18 wide: first colour 0-5, second colour 6-11, type 12-14, subtype 15-17.
11 wide, without ternary questions: colour 0-5, type 6-7, subtype 8-10.
"""

from functools import cache
from typing import Literal

import numpy as np

from ..language.grammar import Question, tokenize
from .families import BINARY, TERNARY, UNARY
from .world import SortOfClevr

FAMILIES = tuple(family.name for family in (*UNARY, *BINARY, *TERNARY))  # 3 × type + subtype
COLORS = SortOfClevr().colors
Width = Literal[11, 18]


@cache
def code(question: Question) -> tuple[int, int, int]:
    """Its family, and its colours in the order that it names them. The second may be a filler."""
    named = [COLORS.index(word) for word in tokenize(question.text) if word in question.colors]
    return FAMILIES.index(question.family), named[0], named[1] if len(named) > 1 else 0


def encode(question: Question, width: Width) -> np.ndarray:
    family, first, second = code(question)
    kind, subtype = divmod(family, 3)
    hot = [first, *[6 + second] * (question.kind == "ternary")]
    hot += [12 + kind, 15 + subtype] if width == 18 else [6 + kind, 8 + subtype]
    return np.bincount(hot, minlength=width).astype(np.float64)


def decode(vectors: np.ndarray) -> np.ndarray:
    """[questions, 3]: each one's `code`."""
    if vectors.ndim != 2 or vectors.shape[1] not in (11, 18):
        raise ValueError(f"its questions have shape {vectors.shape[1:]}, not 11 or 18 numbers")
    first, second, kind, subtype = np.split(
        vectors, [6, 12, 15] if vectors.shape[1] == 18 else [6, 6, 8], axis=1
    )
    ternary = kind.argmax(1) == 2
    one_hot = all((part.sum(1) == 1).all() for part in (first, kind, subtype))
    if not (one_hot and np.isin(vectors, (0, 1)).all() and (second.sum(1) == ternary).all()):
        raise ValueError("a question is not one-hot in colour, type and subtype")
    other = second.argmax(1) if ternary.any() else 0
    return np.column_stack(
        [3 * kind.argmax(1) + subtype.argmax(1), first.argmax(1), ternary * other]
    )


def answer_words(question: Question) -> list[str]:
    """What the ten indices stand for. 4 means 1 in a binary count, and 0 in a ternary one."""
    least = int(question.kind != "ternary")
    return ["yes", "no", "square", "circle", *map(str, range(least, least + 6))]
