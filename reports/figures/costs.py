"""Errors against time, with each point named beside it."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..tables.cells import Line
from ..tables.scores import row_name
from .naming import name_points
from .sheets import Drawing, log_x

INK = "#2456a6"
_TIMES = {
    "eval_seconds": ("accuracy-against-time", "evaluation"),
    "train_seconds": ("accuracy-against-training-time", "training"),
}


def errors_against_time(lines: Sequence[Line]) -> list[Drawing]:
    drawings = []
    height = min(7, 2.6 + 0.1 * len(lines))
    for key, (name, work) in _TIMES.items():
        timed = [line for line in lines if line[key] and line["accuracy"] is not None]
        if len(timed) > 1:
            # Names are placed by where the points fall, so no layout engine may move the axes.
            figure = Figure((5.4, height), dpi=72)
            axes = figure.add_axes((0.11, 0.5 / height, 0.87, 1 - 0.6 / height))
            _scatter(axes, timed, key, f"{work.capitalize()} time (s)")
            drawings.append(Drawing(name, f"Overall errors against {work} time.", figure))
    return drawings


def _scatter(axes: Axes, lines: Sequence[Line], key: str, label: str) -> None:
    points = np.array([(line[key], 100 * (1 - line["accuracy"])) for line in lines])
    oracle = np.array([bool(line["oracle"]) for line in lines])
    axes.scatter(*points[~oracle].T, s=16, color=INK, zorder=3)
    axes.scatter(*points[oracle].T, s=36, facecolors="none", edgecolors=INK, lw=0.7, zorder=3)
    first = points[:, 0].min()
    last = points[:, 0].max()
    axes.set_xlim(first / 2, 2 * last * (last / first) ** 0.35)  # with room for the last names
    log_x(axes, label)
    _log_errors(axes, points[:, 1])
    name_points(axes, points, [row_name(line) for line in lines])


def _log_errors(axes: Axes, errors: np.ndarray) -> None:
    """A logarithm has no zero, so where a method is perfect the lowest step is linear."""
    some = errors[errors > 0] if errors.any() else np.ones(1)
    low, high = some.min() / 1.5, some.max() * 1.5
    low = low if errors.all() else min(low, high / 20)
    steps = [1] if high > 300 * low else [1, 2, 5] if high > 4 * low else range(1, 10)
    powers = range(math.floor(math.log10(low)), 3)
    ticks = [t for n in powers for step in steps if low <= (t := step * 10.0**n) <= 100]
    if errors.all():
        axes.set_yscale("log")
    else:
        axes.set_yscale("symlog", linthresh=low, linscale=0.6)
        ticks, low = [0, *ticks], -0.6 * low
    axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set(ylim=(low, high), ylabel="Errors (%), on a log scale")
    axes.minorticks_off()
