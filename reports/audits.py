"""The tables and the pictures of `harness audit`."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from .tables.cells import Line, lay_out, show
from .tables.formats import Table, records

if TYPE_CHECKING:
    from .figures.sheets import Drawing

_HEADERS = "Family", "Questions", "Wrong labels", "Ties", "Repeated questions", "Answer balance"


def audit_tables(frame: pd.DataFrame) -> list[Table]:
    """For each split, a line for each family."""
    tables = []
    for split, rows in frame.groupby("split", sort=False):
        families: dict[tuple[str, str], dict[str, str]] = {}
        notes = []
        kinds = rows.groupby("family")["kind"].nunique()
        for line in records(rows):
            if line["finding"].startswith("images"):
                notes.append(
                    f"Images that another split also has: {line['count']:,} of {line['of']:,}."
                )
            else:
                mixed = int(kinds[line["family"]]) > 1
                name = line["family"] + f" ({line['kind'].replace('_', '-')})" * mixed
                start = {"Family": name, "Questions": f"{line['of']:,}"}
                cells = families.setdefault((line["kind"], line["family"]), start)
                cells[line["finding"].capitalize()] = _cell(line)
        columns = {header: show(header) for header in _HEADERS}
        tables.append(lay_out(f"The {split} split.", list(families.values()), columns, notes))
    return tables


def _cell(line: Line) -> str:
    if line["shares"] is not None:
        commonest = sorted(line["shares"], key=line["shares"].get, reverse=True)[:7]
        return ", ".join(f"{answer}: {line['shares'][answer]:.0%}" for answer in sorted(commonest))
    if line["count"] is None:
        return "cannot tell"
    return f"{line['count']:,} ({line['count'] / line['of']:.1%})" if line["count"] else "0"


def contact_sheet(title: str, images: Sequence[np.ndarray], examples: pd.DataFrame) -> "Drawing":
    from .figures.sheets import Drawing, picture_grid, styled

    columns = min(4, len(images))
    with styled():
        figure, grid = picture_grid(-(-len(images) // columns), columns, (2.3, 2.8))
        figure.suptitle(title)
        for axes, image, line in zip(grid.flat, images, records(examples), strict=False):
            caption = textwrap.fill(f"Image {line['image']}. {line.get('question', '')}"[:160], 36)
            if "stored" in line:
                caption += f"\nstored: {line['stored']}"
            if "right" in line:
                caption += f"; right: {line['right'] or 'a tie'}"
            axes.imshow(image, interpolation="nearest")
            axes.set_title(caption, fontsize=8)
        for axes in grid.flat[len(images) :]:
            axes.set_visible(False)
    return Drawing("audit", title, figure)
