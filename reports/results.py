"""Stored results, and how they gather into the rows of a table."""

import io
import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

MEASURES = {
    "accuracy": "Overall",
    "relational": "Relational",
    "non_relational": "Non-relational",
    "ternary": "Ternary",
}
_VERSION = ("suite_digest", "suite_tags")
_SETUP = (*_VERSION, "images", "method", "contents", "source", "device", "train_suites")


class Pictures(Protocol):
    """[images, height, width, 3] uint8 RGB, or None if the row's suite is gone."""

    def observed(self, row: "Row", images: Sequence[int]) -> np.ndarray | None: ...

    def inferred(self, row: "Row", scenes: Sequence[str]) -> np.ndarray | None:
        """Renders cells of the `scene` column."""


@dataclass(frozen=True)
class Result:
    """One method, setting and seed on one suite."""

    record: dict[str, Any]
    predictions: pd.DataFrame  # a row for each question

    def __post_init__(self) -> None:
        """Parquet forgets that a column is categorical if it has no values at all."""
        for name in ("color", "truth", "answer"):
            if self.predictions[name].dtype != "category":
                self.predictions[name] = self.predictions[name].astype("category")

    @property
    def shipped(self) -> bool:
        return any(weights["shipped"] for weights in self.record["weights"].values())


@dataclass(frozen=True)
class Row:
    """Results that differ only in their seed."""

    label: str
    results: Sequence[Result]

    @property
    def record(self) -> dict[str, Any]:
        return self.results[0].record

    @property
    def questions(self) -> pd.DataFrame:
        return self.results[0].predictions

    @property
    def version(self) -> str:
        """Of the data set: equal for rows whose questions, labels and tags are the same."""
        return "-".join(filter(None, (self.record[name] for name in _VERSION)))

    @property
    def test(self) -> tuple[str, int]:
        """Equal for rows that also answered as many of those questions."""
        return self.version, self.record["images"]

    @cached_property
    def correct(self) -> np.ndarray:
        """[seeds, questions] bool."""
        return np.stack([result.predictions["correct"].to_numpy() for result in self.results])

    def covered_by(self, measure: str) -> np.ndarray:
        """[questions] bool. A question with no true answer, such as a tie, is in no measure."""
        return self._coverage[measure]

    @cached_property
    def _coverage(self) -> dict[str, np.ndarray]:
        labelled, kind = self.questions["truth"].notna().to_numpy(), self.questions["kind"]
        return {
            name: labelled & (name == "accuracy" or (kind == name).to_numpy()) for name in MEASURES
        }

    def by_image(self, measure: str, images: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Of such questions about each image or pair: how many each seed got right, of how many.

        The first is [seeds, images]. `images` stops at so many.
        """
        image = self.questions["image"].to_numpy()
        covered = self.covered_by(measure) & (image < (images or np.inf))
        unit = image[covered] // (2 if self.record["paired"] else 1)
        asked = np.bincount(unit)
        right = np.stack([np.bincount(unit, seed[covered]) for seed in self.correct])
        return right[:, asked > 0], asked[asked > 0]


def group(results: Iterable[Result]) -> list[Row]:
    """Rows in order of first appearance. Of two results with the same seed, the later counts.

    But one from shipped weights and one from retrained weights each get a row.
    """
    setups: dict[str, tuple[dict[int, Result], dict[int, Result]]] = {}
    for result in results:
        own, shipped = setups.setdefault(_key(result, _SETUP), ({}, {}))
        (shipped if result.shipped else own)[result.record["seed"]] = result
    rows, taken = [], Counter()
    for own, shipped in setups.values():
        variants = {"": own | shipped} | ({"retrained": own} if own.keys() & shipped.keys() else {})
        for remark, seeds in variants.items():
            ordered = [seeds[seed] for seed in sorted(seeds)]
            missing = sum(result.record["missing"] for result in ordered)
            label = noted(ordered[0].record["label"], remark)
            row = Row(noted(label, f"{missing:,} missing" if missing else ""), ordered)
            taken[row.label, row.test] += 1
            copy = taken[row.label, row.test]
            rows.append(row if copy == 1 else Row(f"{row.label} #{copy}", ordered))
    return rows


def noted(label: str, remark: str) -> str:
    if not remark:
        return label
    return f"{label[:-1]}, {remark})" if label.endswith(")") else f"{label} ({remark})"


def current(results: Iterable[Result]) -> list[Result]:
    """Oldest first, and without those that were run again after their code or files changed."""
    ordered = sorted(results, key=lambda result: result.record["used"])
    request = ("target", "params", "suite", "images", "device", "train_suites")
    newest = {_key(result, request): _key(result, _SETUP) for result in ordered}
    return [result for result in ordered if newest[_key(result, request)] == _key(result, _SETUP)]


def _key(result: Result, names: Sequence[str]) -> str:
    return json.dumps([result.record[name] for name in names], sort_keys=True)


def pack(arrays: np.ndarray) -> np.ndarray:
    """Each of [questions, ...] arrays as the bytes of a .npy file, to be a cell of a column."""
    file = io.BytesIO()
    np.save(file, np.zeros(arrays.shape[1:], arrays.dtype))
    header = file.getvalue()[: -math.prod(arrays.shape[1:]) * arrays.itemsize]
    return np.array([header + array.tobytes() for array in arrays], object)


def unpack(cell: bytes) -> np.ndarray:
    return np.load(io.BytesIO(cell), allow_pickle=False)
