"""Figures for suites on which no method can be sure."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .. import statistics
from ..results import Pictures, Row, unpack
from ..tables.formats import records
from .sheets import Drawing, Sheet, picture_grid

MARGINS = np.array([0, 0.5, 1, 2, 3, 5, 8, 12, np.inf])
LEAST_IN_A_BIN = 30
SHOWN_OBJECTS, LEAST_SPREAD = 4, 2.0


def reliability(rows: Sequence[Row]) -> Drawing | None:
    """Also accuracy against any margin, which is the other way that a question is hard."""
    panels = [_confidence] * any("confidence" in row.questions for row in rows)
    panels += [_margin] * ("margin" in rows[0].questions and "margin" not in rows[0].record.tags)
    if not panels:
        return None
    sheet = Sheet.of(rows, len(panels))
    for draw, axes in zip(panels, sheet.axes, strict=True):
        draw(sheet, axes, rows)
    return sheet.finish("reliability", "Accuracy against how sure a method is, or could be.")


def _confidence(sheet: Sheet, axes: Axes, rows: Sequence[Row]) -> None:
    axes.plot([0, 100], [0, 100], color="0.6", linewidth=0.8)
    for row in (row for row in rows if "confidence" in row.questions):
        scored = row.covered_by()
        confidence, accuracy, share = statistics.reliability(
            row.questions["confidence"].to_numpy()[scored], row.scores()[0][scored]
        )
        enough = share * scored.sum() >= LEAST_IN_A_BIN
        sheet.plot(axes, row.label, 100 * confidence[enough], 100 * accuracy[enough], linewidth=1.2)
    axes.set(title="Reliability", xlabel="Confidence (%)", ylabel="Accuracy (%)")


def _margin(sheet: Sheet, axes: Axes, rows: Sequence[Row]) -> None:
    for row in (row for row in rows if "margin" in row.questions):
        margins = row.questions["margin"]
        scores = pd.Series(row.scores().mean(0))[row.covered_by() & margins.notna()]
        means = scores.groupby((np.digitize(margins, MARGINS) - 1)[scores.index]).mean()
        sheet.plot(axes, row.label, means.index, 100 * means, linewidth=1.2)
    axes.set(
        title="Close calls",
        xlabel="Margin over the runner-up (pixels, at least)",
        ylabel="Accuracy (%)",
    )
    axes.set_xticks(range(len(MARGINS) - 1), [f"{edge:g}" for edge in MARGINS[:-1]])


def against_severity(summary: pd.DataFrame) -> Drawing | None:
    suites: dict[str, list[dict]] = {}
    for line in records(summary):
        if line["severity"] is not None:
            name = "estimated ceiling" if line["ceiling"] else line["label"]
            suites.setdefault(line["suite_title"], []).append(line | {"series": name})
    frames = {name: pd.DataFrame(lines) for name, lines in suites.items()}
    frames = {name: frame for name, frame in frames.items() if frame["severity"].nunique() > 1}
    if not frames:
        return None
    sheet = Sheet([name for frame in frames.values() for name in frame["series"]], len(frames))
    for axes, (suite, frame) in zip(sheet.axes, frames.items(), strict=True):
        for name, lines in frame.sort_values("images").groupby("series", sort=False):
            lines = lines.drop_duplicates("severity", keep="last").sort_values("severity")
            style = (
                {"color": "black", "linestyle": "--", "zorder": 3} if lines["ceiling"].any() else {}
            )
            sheet.plot(axes, str(name), lines["severity"], 100 * lines["accuracy"], **style)
        axes.set(title=suite, xlabel="Severity", ylabel="Accuracy (%)")
    return sheet.finish("accuracy-against-severity", "Accuracy against severity.")


class _Hidden(NamedTuple):
    spread: float  # in pixels
    image: int
    object: int
    weights: np.ndarray  # [particles]
    centres: np.ndarray  # [particles, 2]


def hidden_objects(rows: Sequence[Row], pictures: Pictures) -> Drawing | None:
    """The objects whose place one method is least sure of: the reference sampler, if it was run."""
    inferring = [
        row for row in rows if "particles" in row.questions and row.record.severity is not None
    ]
    if not inferring:
        return None
    row = max(inferring, key=lambda row: (row.record.ceiling, np.nanmean(row.scores())))
    found = []
    stored = row.questions.dropna(subset="particles")
    for image, cell in zip(stored["image"], stored["particles"], strict=True):
        particles = unpack(cell)
        weights = particles[:, 0] / particles[:, 0].sum()
        centres = particles[:, 1:].reshape(len(particles), -1, 2)
        squares = np.square(centres - np.average(centres, 0, weights)).sum(2)
        spread = np.sqrt(np.average(squares, 0, weights))
        vaguest = int(spread.argmax())
        if spread[vaguest] > LEAST_SPREAD:
            found.append(_Hidden(spread[vaguest], image, vaguest, weights, centres[:, vaguest]))
    found = sorted(found, key=lambda one: -one.spread)[:SHOWN_OBJECTS]
    if not found or (images := pictures.observed(row, [one.image for one in found])) is None:
        return None
    figure, grid = picture_grid(1, len(found), (2.2, 2.4))
    for axes, pixels, one in zip(grid[0], images, found, strict=True):
        color = row.record.colors[one.object]
        sizes = 8 + 400 * one.weights
        axes.imshow(pixels, interpolation="nearest", alpha=0.45)
        axes.scatter(*one.centres.T, s=sizes, color=color, edgecolors="black", linewidths=0.4)
        axes.set_title(f"{color} in image {one.image}")
    return Drawing(
        "posterior", f"Where {row.label} thinks that a hidden object's centre is.", figure
    )
