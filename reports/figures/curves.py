"""Validation scores in the course of training."""

from collections.abc import Sequence

import pandas as pd

from ..results import Row
from .sheets import Drawing, Sheet, log_x

_CURVES = {
    "relational": "Relational",
    "non_relational": "Non-relational",
    "ternary": "Ternary",
    "other": "Unclassified questions",
    "scene": "Whole scene, from one sample",
}


def learning_curves(rows: Sequence[Row]) -> Drawing | None:
    curves = {}  # by digest, so that methods which share a network draw it once
    for row in rows:
        for result in row.results:
            for weights in result.record.weights.values():
                curves.setdefault(weights["digest"], (row.label, pd.DataFrame(weights["curve"])))
    scores = [name for name in _CURVES if any(name in curve for _, curve in curves.values())]
    if not scores:
        return None
    sheet = Sheet.of(rows, len(scores))
    for axes, name in zip(sheet.axes, scores, strict=True):
        for label, curve in curves.values():
            if name in curve:
                sheet.plot(axes, label, curve["examples"], 100 * curve[name], linewidth=1.2)
        axes.set(title=_CURVES[name], ylabel="Validation accuracy (%)")
        log_x(axes, "Training traces" if name == "scene" else "Training questions")
    return sheet.finish("learning-curves", "Learning curves, with a line for each seed.")
