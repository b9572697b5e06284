"""The paper's Figures 4 and 5, and the plot of data efficiency that it only speaks of."""

import json
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ..record import labelled
from ..results import Pictures, Row
from ..tables.formats import records
from .sheets import Drawing, Sheet, log_x

SHOWN_IMAGES, MAX_METHODS, MAX_PANELS = 8, 10, 5
_SERIES = {
    "scene_accuracy": "Whole scene",
    "relational": "Relational",
    "non_relational": "Non-relational",
}


def inferred_scenes(rows: Sequence[Row], pictures: Pictures) -> Drawing | None:
    inferring = [
        row for row in rows if "scene" in row.questions and "scenes" not in row.record.oracle
    ]
    methods = [row.record.method for row in inferring]
    # Each method's first row has a place before any method's second.
    ranked = sorted(range(len(methods)), key=lambda n: methods[n] in methods[:n])
    shown = [inferring[n] for n in sorted(ranked[:MAX_METHODS])]
    if not shown:
        return None
    firsts = shown[0].questions.dropna(subset="scene").drop_duplicates("image").head(SHOWN_IMAGES)
    if not (observed := pictures.observed(shown[0], firsts["image"].tolist())):
        return None
    strips: dict[str, Sequence[np.ndarray] | None] = {"observed": observed}
    strips |= {
        row.label: pictures.inferred(row, row.questions["scene"][firsts.index].tolist())
        for row in shown
    }
    drawn = [images for images in strips.values() if images is not None]
    if len(drawn) < len(strips):
        return None
    figure = _mosaic(list(strips), drawn)
    return Drawing(
        "figure-4", "Figure 4: the observed image, over each method's most probable scene.", figure
    )


def _mosaic(labels: Sequence[str], strips: Sequence[Sequence[np.ndarray]]) -> Figure:
    """All on one pair of axes, since a pair for each picture takes seconds to lay out."""
    height, width, _ = strips[0][0].shape
    rows = len(strips)
    columns = len(strips[0])
    inches = 0.85 * max(1, width / height)
    figure = Figure((1.9 + inches * columns, 0.85 * rows))
    start = 1.9 / figure.get_figwidth()
    axes = figure.add_axes((start, 0, 1 - start, 1), xlim=(0, columns), ylim=(rows, 0))
    axes.set_axis_off()
    for y, (label, images) in enumerate(zip(labels, strips, strict=True)):
        axes.text(-0.05, y + 0.5, textwrap.fill(label, 26), ha="right", va="center")
        for x, image in enumerate(images):
            # In its own proportions, in the middle of its cell.
            size = np.divide(image.shape[1::-1], (inches, 0.85))
            across, down = 0.46 * size / size.max()
            left = x + 0.5 - across
            right = x + 0.5 + across
            top = y + 0.5 - down
            bottom = y + 0.5 + down
            axes.imshow(
                image, extent=(left, right, bottom, top), aspect="auto", interpolation="none"
            )
            frame = Rectangle((left, top), 2 * across, 2 * down, fill=False, color="0.8", lw=0.8)
            axes.add_artist(frame)
    return figure


def _sweeps(summary: pd.DataFrame, key: str) -> list[list[dict[str, Any]]]:
    """The groups of rows that differ in this parameter alone."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for line in records(summary):
        if key in line["params"]:
            others = [line["method"], line["train_suite"], line["params"] | {key: None}]
            groups.setdefault(json.dumps(others, sort_keys=True), []).append(line)
    return [lines for lines in groups.values() if len({line["params"][key] for line in lines}) > 1]


def _without(line: dict[str, Any], key: str) -> str:
    return labelled(line["method"], line["remarks"], without=key)


def accuracy_against_traces(summary: pd.DataFrame) -> Drawing | None:
    sweeps = [
        lines for lines in _sweeps(summary, "examples") if lines[0]["scene_accuracy"] is not None
    ]
    if not sweeps:
        return None
    sweeps = sorted(sweeps, key=lambda lines: -lines[0]["params"].get("particles", 0))[:MAX_PANELS]
    sheet = Sheet(list(_SERIES.values()), len(sweeps))
    for axes, lines in zip(sheet.axes, sweeps, strict=True):
        frame = pd.DataFrame(lines).sort_values("train_examples")
        for key, name in _SERIES.items():
            sheet.plot(axes, name, frame["train_examples"], 100 * frame[key].astype(float))
        title = max((_without(line, "examples") for line in lines), key=len)
        axes.set(title=textwrap.fill(title, 40), ylabel="Accuracy (%)", ylim=(-3, 103))
        log_x(axes, "Training traces")
    return sheet.finish(
        "figure-5",
        "Figure 5: accuracy against training traces. Each point is a training run of its own.",
    )


def data_efficiency(summary: pd.DataFrame) -> Drawing | None:
    sweeps = {
        f"{_without(lines[0], 'scenes')}, from {lines[0]['learns_from']}": lines
        for lines in _sweeps(summary, "scenes")
    }
    if not sweeps:
        return None
    sizes = sorted(
        {line["params"]["scenes"] for lines in sweeps.values() for line in lines} - {None}
    )
    unlimited = 10 * sizes[-1]
    sheet = Sheet(list(sweeps), 2)
    for axes, key in zip(sheet.axes, ("relational", "non_relational"), strict=True):
        for name, lines in sweeps.items():
            points = sorted(
                (line["params"]["scenes"] or unlimited, 100 * (line[key] or 0)) for line in lines
            )
            sheet.plot(axes, name, *zip(*points, strict=True), markersize=5)
        log_x(axes, "Distinct training scenes")
        axes.set(title=_SERIES[key], ylabel="Accuracy (%)")
        axes.set_xticks([*sizes, unlimited], [*(f"{size:,}" for size in sizes), "unlimited"])
    caption = "Data efficiency. Latents tell a method far more about a scene than answers do."
    return sheet.finish("data-efficiency", caption)
