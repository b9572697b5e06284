"""What the figures share: a style, panels over one legend, and their files."""

import io
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..results import Row

STYLE: Any = {
    "text.parse_math": False,  # a $ in a method's name is a dollar sign
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "pdf.fonttype": 42,  # conferences refuse Type 3 fonts
}
MAX_LEGEND, DPI = 24, 130


def styled() -> AbstractContextManager[None]:
    return matplotlib.rc_context(STYLE)


@dataclass(frozen=True)
class Drawing:
    name: str
    caption: str
    figure: Figure

    def files(self) -> dict[str, bytes]:
        """The figure is laid out once. Left to itself, each save would draw it twice."""
        files = {}
        with styled():
            if engine := self.figure.get_layout_engine():
                engine.execute(self.figure)
                self.figure.set_layout_engine(None)
            for format in ("png", "pdf"):
                self.figure.savefig(buffer := io.BytesIO(), format=format, dpi=DPI)
                files[f"{self.name}.{format}"] = buffer.getvalue()
        return files


class Sheet:
    """Panels side by side, over one legend. A row has the same colour in every figure."""

    def __init__(self, series: Sequence[str] | Mapping[str, str], panels: int) -> None:
        """A mapping gives several series one name in the legend."""
        self.names = series if isinstance(series, Mapping) else {name: name for name in series}
        self.order = list(dict.fromkeys(self.names.values()))
        self.figure = Figure((max(6, 3.3 * panels), 3), layout="constrained")
        self.axes: list[Axes] = list(self.figure.subplots(1, panels, squeeze=False)[0])
        self.legend: dict[str, Line2D] = {}

    @classmethod
    def of(cls, rows: Sequence[Row], panels: int) -> "Sheet":
        """Where there are too many rows to list, a method's settings share one entry."""
        many = len({row.label for row in rows}) > MAX_LEGEND
        return cls({row.label: row.record.method if many else row.label for row in rows}, panels)

    def plot(self, axes: Axes, label: str, x: Any, y: Any, **style: Any) -> None:
        name = self.names[label]
        n = self.order.index(name)
        usual = {"color": f"C{n % 10}", "marker": "os^Dv"[n // 10 % 5], "markersize": 3}
        self.legend.setdefault(name, axes.plot(x, y, **usual | style)[0])

    def finish(self, name: str, caption: str) -> Drawing:
        names = [name for name in self.order if name in self.legend][:MAX_LEGEND]
        columns = max(1, min(5, int(self.figure.get_figwidth() * 12 / (8 + max(map(len, names))))))
        self.figure.set_figheight(3 + 0.2 * -(-len(names) // columns))
        handles = [self.legend[name] for name in names]
        self.figure.legend(handles, names, loc="outside lower center", ncols=columns, frameon=False)
        return Drawing(name, caption, self.figure)


def picture_grid(rows: int, columns: int, inches: tuple[float, float]) -> tuple[Figure, np.ndarray]:
    figure = Figure((inches[0] * columns, inches[1] * rows), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for axes in grid.flat:
        axes.spines[:].set(visible=True, color="0.8")
    return figure, grid


def short(value: float, _: float) -> str:
    """A tick of a log axis. The default is mathtext, which is switched off."""
    scale, suffix = (1e6, "M") if value >= 1e6 else (1e3, "k") if value >= 1e3 else (1, "")
    return f"{value / scale:g}{suffix}"


def log_x(axes: Axes, label: str) -> None:
    axes.set(xscale="log", xlabel=label)
    low, high = axes.get_xlim()
    if high < 30 * low:  # so that at least two powers of ten are in view
        axes.set_xlim(low / 4, high * 4)
    axes.xaxis.set_major_formatter(short)
    axes.minorticks_off()
