"""Paired differences from a baseline."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import statistics
from .results import MEASURES, Row


def compare(rows: Sequence[Row], baseline: str) -> list[dict[str, Any]]:
    """For each row: its differences, with p-values corrected over all of them."""
    references = [row for row in rows if row.label == baseline]
    lines = [_differences(row, references, baseline) for row in rows]
    tests = [
        (line, key)
        for line in lines
        for key, p in line.items()
        if key.endswith("_p") and p is not None
    ]
    corrected = statistics.holm(np.array([line[key] for line, key in tests]))
    for (line, key), p in zip(tests, corrected, strict=True):
        line[key] = float(p)
    return lines


def _differences(row: Row, references: Sequence[Row], baseline: str) -> dict[str, Any]:
    """On the questions that both answered, and by the metrics that both have."""
    line: dict[str, Any] = dict.fromkeys(
        ["baseline", "baseline_images", "baseline_seeds", "no_baseline"]
    )
    line |= {f"{name}_{key}": None for name in row.measures for key in ("difference", "p")}
    if row.label == baseline:
        return line
    if not (same := [other for other in references if other.record.version == row.record.version]):
        return line | {"no_baseline": baseline}
    other = max(same, key=lambda other: (other.test == row.test, other.record.images))
    line["baseline"] = baseline
    line["baseline_images"] = min(row.record.images, other.record.images)
    line["baseline_seeds"] = len(other.results)

    shared = min(len(row.questions), len(other.questions))
    for name in row.measures:
        if name in MEASURES or row.record.metrics[name] == other.record.metrics.get(name):
            covered = row.covered_by(name)[:shared] & other.covered_by(name)[:shared]
            if covered.any():
                ours, asked = row.by_image(name, covered)
                theirs, _ = other.by_image(name, covered)
                gap = ours.mean(0).sum() - theirs.mean(0).sum()
                line[f"{name}_difference"] = float(gap / asked.sum())
                line[f"{name}_p"] = statistics.difference_p(ours, theirs, asked)
    return line
