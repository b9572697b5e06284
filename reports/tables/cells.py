"""How a table is laid out, and how each figure in it is written."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .formats import MISSING, Table

Line = Mapping[str, Any]
Cell = Callable[[Line], str | None]


def lay_out(
    caption: str, lines: Sequence[Line], columns: Mapping[str, Cell], notes: Sequence[str] = ()
) -> Table:
    """A column with nothing in it is left out."""
    filled = {header: [cell(line) for line in lines] for header, cell in columns.items()}
    filled = {header: cells for header, cells in filled.items() if any(cells)}
    rows = [[cell or MISSING for cell in row] for row in zip(*filled.values(), strict=True)]
    return Table(caption, list(filled), rows, notes)


def show(key: str, style: Callable[[Any], str] = str) -> Cell:
    return lambda line: None if line.get(key) is None else style(line[key])


def percent(fraction: float) -> str:
    """Only a perfect score is written as 100.00."""
    return f"{min(100 * fraction, 99.99) if fraction < 1 else 100:.2f}"


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{1000 * seconds:.3g} ms"
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
