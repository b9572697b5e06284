"""Stored results, and how they gather into the rows of a table."""

import io
import json
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from .record import Record, labelled

KINDS = {"relational": "Relational", "non_relational": "Non-relational", "ternary": "Ternary"}
MEASURES = {"accuracy": "Overall", **KINDS}  # that every table has; other metrics follow them
# The literature's words and order, wherever there are ternary questions.
BY_ARITY = {"non_relational": "Unary", "relational": "Binary", "ternary": "Ternary"}
AS_STORED = "_as_stored"  # ends a measure's name where a data set's own labels can be overruled


class Pictures(Protocol):
    """Each is [height, width, 3] uint8 RGB. None: the row's suite is gone."""

    def observed(self, row: "Row", images: Sequence[int]) -> Sequence[np.ndarray] | None: ...

    def inferred(self, row: "Row", scenes: Sequence[str]) -> Sequence[np.ndarray] | None:
        """Renders cells of the `scene` column."""


@dataclass(frozen=True)
class Result:
    """One method, setting and seed on one suite."""

    record: Record
    predictions: pd.DataFrame  # a row for each question
    stored: bool = True  # whether an earlier run made it

    def __post_init__(self) -> None:
        """Parquet forgets that a column is categorical if it has no values at all."""
        for name in ("truth", "answer"):
            if self.predictions[name].dtype != "category":
                self.predictions[name] = self.predictions[name].astype("category")

    @property
    def shipped(self) -> bool:
        return any(weights["shipped"] for weights in self.record.weights.values())


@dataclass(frozen=True)
class Row:
    """Results that differ only in their seed."""

    results: Sequence[Result]
    remarks: Mapping[str, str]
    copy: int = 1  # among rows that would otherwise have one label

    @property
    def label(self) -> str:
        return labelled(self.record.method, self.remarks) + f" #{self.copy}" * (self.copy > 1)

    @property
    def record(self) -> Record:
        return self.results[0].record

    @property
    def questions(self) -> pd.DataFrame:
        return self.results[0].predictions

    @property
    def test(self) -> tuple[Hashable, int]:
        """Equal for rows that answered the very same questions."""
        return self.record.version, self.record.images

    @property
    def measures(self) -> list[str]:
        return list(dict.fromkeys([*MEASURES, *self.record.metrics]))

    @property
    def measures_as_stored(self) -> list[str]:
        return [name + AS_STORED for name in MEASURES if f"accuracy{AS_STORED}" in self.questions]

    def scores(self, measure: str = "accuracy") -> np.ndarray:
        """[seeds, questions], from 0 to 1. NaN where it does not apply, as to a tie."""
        return self._scores[measure]

    def covered_by(self, measure: str = "accuracy") -> np.ndarray:
        """[questions] bool."""
        return ~np.isnan(self.scores(measure).sum(0))

    def by_image(self, measure: str, covered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Over the covered questions: each seed's score on each image or pair, out of how many.

        The first is [seeds, images].
        """
        rows = np.flatnonzero(covered)
        unit = self.questions["image"].to_numpy()[rows] // (2 if self.record.paired else 1)
        asked = np.bincount(unit)
        right = np.stack([np.bincount(unit, seed[rows]) for seed in self.scores(measure)])
        return right[:, asked > 0], asked[asked > 0]

    @cached_property
    def _scores(self) -> dict[str, np.ndarray]:
        endings = ["", AS_STORED] if self.measures_as_stored else [""]
        scores = {
            name: np.stack([result.predictions[name].to_numpy(float) for result in self.results])
            for name in {*self.record.metrics, *(f"accuracy{ending}" for ending in endings)}
        }
        for kind in KINDS:
            own = (self.questions["kind"] == kind).to_numpy()
            for ending in endings:
                scores[kind + ending] = np.where(own, scores[f"accuracy{ending}"], np.nan)
        return scores


def group(results: Iterable[Result]) -> list[Row]:
    """Rows in order of first appearance. Of two results with the same seed, the later counts.

    But one from shipped weights and one from retrained weights each get a row.
    """
    setups: dict[str, tuple[dict[int, Result], dict[int, Result]]] = {}
    for result in results:
        own, shipped = setups.setdefault(_key(result.record.setup), ({}, {}))
        (shipped if result.shipped else own)[result.record.seed] = result
    rows = []
    for own, shipped in setups.values():
        rows.append(_row(own | shipped))
        if own.keys() & shipped.keys():
            rows.append(_row(own, retrained="retrained"))
    taken: Counter[Hashable] = Counter()
    for n, row in enumerate(rows):
        taken[row.label, row.test] += 1
        rows[n] = replace(row, copy=taken[row.label, row.test])
    return rows


def _row(seeds: Mapping[int, Result], **remarks: str) -> Row:
    results = [seeds[seed] for seed in sorted(seeds)]
    if missing := sum(result.record.missing for result in results):
        remarks["missing"] = f"{missing:,} missing"
    return Row(results, results[0].record.remarks | remarks)


def current(results: Iterable[Result]) -> list[Result]:
    """Oldest first, and without those that were run again after their code or files changed."""
    ordered = sorted(results, key=lambda result: result.record.used)
    newest = {_key(result.record.request): result.record.setup for result in ordered}
    return [r for r in ordered if newest[_key(r.record.request)] == r.record.setup]


def _key(values: Sequence[object]) -> str:
    return json.dumps(values, sort_keys=True)


def pack(arrays: np.ndarray) -> np.ndarray:
    """Each of [questions, ...] arrays as the bytes of a .npy file, to be a cell of a column."""
    file = io.BytesIO()
    np.save(file, np.zeros(arrays.shape[1:], arrays.dtype))
    header = file.getvalue()[: -math.prod(arrays.shape[1:]) * arrays.itemsize]
    return np.array([header + array.tobytes() for array in arrays], object)


def unpack(cell: bytes) -> np.ndarray:
    return np.load(io.BytesIO(cell), allow_pickle=False)
