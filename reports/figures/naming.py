"""Each point's name beside it, clear of the other points and names. Lengths are in points."""

import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

FONT, LEADING, GAP, RADIUS = 7.5, 9, 5, 3
LONGEST_NAME = 60  # in letters
CROSSING = 6  # how much farther a name would rather go than have a dot of its line cross anything
# From a point to the near end of its name: straight beside it, or farther off along a line.
_BESIDE = [(side * GAP, rise) for rise in (0, 3, -3) for side in (1, -1)]
_AWAY = itertools.product((12, -12, 24, -24, 48, -48), np.arange(-12, 12.5, 0.5) * LEADING)
_STEPS = np.array([*_BESIDE, *_AWAY])
_ALONG = np.linspace(0.2, 0.95, 12)[:, None]


def name_points(axes: Axes, points: np.ndarray, names: Sequence[str]) -> None:
    """The axes must have their final place and limits, in a figure of 72 dots an inch.

    A box is (left, bottom, right, top). A name that finds no room is left out.
    """
    centres = axes.transData.transform(points)
    low, high = axes.bbox.get_points()
    taken = np.hstack([centres - RADIUS, centres + RADIUS])
    crowding = (abs(centres[:, None] - centres) < (8 * LEADING, LEADING)).all(2).sum(1)
    for n in map(int, np.argsort(-crowding, kind="stable")):
        name = names[n] if len(names[n]) <= LONGEST_NAME else f"{names[n][: LONGEST_NAME - 1]}…"
        ends = centres[n] + _STEPS
        boxes = _boxes(name, ends)
        inside = (low <= boxes[:, :2]).all(1) & (boxes[:, 2:] <= high).all(1)
        if not (free := np.flatnonzero(inside & ~_meet(boxes, taken))).size:
            continue
        lines = np.tile(centres[n] + _ALONG * _STEPS[free, None], 2)  # [places, dots, 4]
        costs = np.hypot(*_STEPS[free].T) + CROSSING * _meet(lines, np.delete(taken, n, 0)).sum(1)
        best = free[costs.argmin()]

        x, y = axes.transData.inverted().transform(ends[best])
        axes.text(x, y, name, size=FONT, ha="left" if _STEPS[best, 0] > 0 else "right", va="center")
        taken = np.vstack([taken, boxes[best]])
        if best >= len(_BESIDE):
            axes.plot([points[n, 0], x], [points[n, 1], y], color="0.6", linewidth=0.5)
            taken = np.vstack([taken, lines[costs.argmin()]])


def _boxes(name: str, ends: np.ndarray) -> np.ndarray:
    """[steps, 4]: what the name would cover, running away from its point."""
    width = text_to_path.get_text_width_height_descent(name, FontProperties(size=FONT), False)[0]
    left = ends[:, 0] - width * (_STEPS[:, 0] < 0)
    middle = ends[:, 1]
    return np.stack([left - 1, middle - LEADING / 2, left + width + 1, middle + LEADING / 2], 1)


def _meet(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each of [..., 4] boxes overlaps any of the others."""
    own = boxes[..., None, :]
    overlaps = (own[..., :2] < others[:, 2:]) & (others[:, :2] < own[..., 2:])
    return np.asarray(overlaps.all(-1).any(-1))
