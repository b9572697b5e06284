"""How the everyday rules are written down: for each symbol, its wordings and what they mean.

In a wording, "|" parts alternatives, "[a/b]" is a or b or nothing, and "{symbol}" is a phrase. A
meaning is a function of its phrases' meanings, or else a constant. None rules the wording out.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from ..phrases import Rule

Symbols = Mapping[str, Mapping[str, Any]]


class Weighted(NamedTuple):
    """The meanings of a wording that is more or less usual than the symbol's others."""

    weight: float
    meanings: tuple[Any, ...]


def weigh(weight: float, meaning: Any) -> Weighted:
    return Weighted(weight, (meaning,))


def vague(meaning: Callable[..., Any], strict: object, loose: object) -> Weighted:
    """Two readings, which differ in the first argument. If their answers do too, none is given."""
    return Weighted(1, (partial(meaning, strict), partial(meaning, loose)))


def same(only: Any) -> Any:
    return only


def rules_of(wordings: Mapping[str, Any]) -> Iterator[Rule]:
    for wording, entry in wordings.items():
        weight, meanings = entry if isinstance(entry, Weighted) else (1, (entry,))
        for text, meaning in itertools.product(_texts(wording), meanings):
            yield Rule(text, meaning if callable(meaning) else partial(_always, meaning), weight)


def _always(meaning: Any, *_: Any) -> Any:
    return meaning


def _texts(wording: str) -> Iterator[str]:
    for text in wording.split("|"):
        pieces = enumerate(re.split(r"\[(.*?)\]", text))
        options = [["", *piece.split("/")] if n % 2 else [piece] for n, piece in pieces]
        yield from map("".join, itertools.product(*options))
