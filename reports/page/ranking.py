"""Who won: for each measure, measured and quoted scores in order. The page draws it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import mean

from ..results import AS_STORED
from ..tables.cells import Line, percent
from ..tables.quotes import citation, quotes_of
from ..tables.scores import has_stored_labels, row_name, titles_of

LEAST_ERROR = 0.005  # added to every error, so that a perfect score has a place on a log scale
TICK_GAP = 11  # in percent of the scale's width
# The roundest first, since each is kept only if there is still room for it.
_TICKS = [100, 50, 90, 0, 99, 80, 95, 98, *range(10, 80, 10), *range(5, 90, 10), 99.5]
FEWEST_TICKS = 3  # below which any whole number will do


@dataclass(frozen=True)
class Entry:
    name: str
    kind: str  # measured, oracle or quoted
    score: float
    text: str
    details: str
    interval: tuple[float, float] | None = None
    paper: float | None = None  # what the paper's Table 1 gives for the same method


@dataclass(frozen=True)
class Ranking:
    title: str
    entries: Sequence[Entry]  # the best first
    ceiling: float | None

    def rank(self, entry: Entry) -> int | None:
        """Among measured methods that saw no latents. Scores that print alike share one."""
        scores = [other.text for other in self.entries if other.kind == "measured"]
        return scores.index(entry.text) + 1 if entry.kind == "measured" else None

    def place(self, score: float) -> float:
        """From 0 to 100. The scale is that of the error's logarithm, so the best lie apart."""
        low, high = self._ends
        return round(100 * (_stretched(score) - low) / (high - low), 2)

    def ticks(self) -> list[tuple[str, float]]:
        kept: list[tuple[str, float]] = []
        for tick in [*_TICKS, *range(100)]:
            at = self.place(tick / 100)
            wanted = tick in _TICKS or len(kept) < FEWEST_TICKS
            if wanted and 0 <= at <= 100 and all(abs(at - other) >= TICK_GAP for _, other in kept):
                kept.append((f"{tick:g}", at))
        return kept

    @cached_property
    def _ends(self) -> tuple[float, float]:
        scores = self.published + [end for entry in self.entries for end in entry.interval or ()]
        return _stretched(min(scores)), _stretched(max(scores))

    @property
    def published(self) -> list[float]:
        quoted = [entry.score for entry in self.entries if entry.kind == "quoted"]
        return quoted + [entry.paper for entry in self.entries if entry.paper is not None]


def rankings(lines: Sequence[Line]) -> list[Ranking]:
    endings = {"": ""}
    if has_stored_labels(lines):
        endings = {"": ", corrected", AS_STORED: ", as stored"}
    return [
        _ranking(lines, name + ending, title + labels)
        for ending, labels in endings.items()
        for name, title in titles_of(lines).items()
        if any(line.get(name + ending) is not None for line in lines)
    ]


def opening(every: Sequence[Ranking]) -> Ranking | None:
    """The measure that is quoted most, and of several such the hardest. Otherwise the first."""

    def interest(ranking: Ranking) -> tuple[int, float]:
        return len(ranking.published), -mean(ranking.published or [0])

    return max(every, key=interest, default=None)


def _ranking(lines: Sequence[Line], key: str, title: str) -> Ranking:
    entries = [_measured(line, key) for line in lines if line.get(key) is not None]
    entries += [
        Entry(quote["model"], "quoted", score, quote["printed"][key], citation(quote))
        for quote in quotes_of(lines)
        if (score := quote["figures"].get(key)) is not None
    ]
    entries.sort(key=lambda entry: (-round(entry.score, 12), entry.kind != "measured"))
    # A ceiling is one of overall accuracy: a method could beat it on one kind at another's cost.
    ceilings = [line[key] for line in lines if line["ceiling"] and key == "accuracy"]
    return Ranking(title, entries, max(ceilings, default=None))


def _measured(line: Line, key: str) -> Entry:
    low, high = line[f"{key}_low"], line[f"{key}_high"]
    return Entry(
        name=row_name(line),
        kind="oracle" if line["oracle"] else "measured",
        score=line[key],
        text=percent(line[key]),
        details=f"95% interval: {percent(low)} to {percent(high)}",
        interval=(low, high),
        paper=line.get(f"paper_{key}"),
    )


def _stretched(score: float) -> float:
    return -math.log(1 - score + LEAST_ERROR)
