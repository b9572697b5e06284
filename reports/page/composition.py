"""The report: one self-contained HTML page, and its tables and figures as files."""

import base64
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np
import pandas as pd

from ..figures import costs, curves, features, paper, sheets, uncertainty
from ..results import Pictures, Row
from ..tables import formats
from ..tables.cells import Line, lay_out, percent, show
from ..tables.formats import Table
from ..tables.scores import (
    accuracy_tables,
    breakdown,
    comparison_table,
    cost_table,
    reported_tags,
    result_tables,
    suite_title,
)
from . import gallery, ranking

MAX_FEATURE_PLOTS = 4


@dataclass(frozen=True)
class Folder:
    """The report's files by name. Each section's names have a prefix."""

    files: dict[str, bytes]
    prefix: str = ""

    def write(self, name: str, text: str) -> None:
        self.files[self.prefix + name] = f"{text}\n".encode()

    def attach(self, *drawings: sheets.Drawing | None) -> list[dict[str, Any]]:
        """Keeps each figure's files, and gives what the page shows of it."""
        shown = []
        for drawing in filter(None, drawings):
            files = drawing.files()
            self.files.update({self.prefix + name: content for name, content in files.items()})
            source = _inline(files[f"{drawing.name}.png"])
            inches = drawing.figure.get_figwidth()
            shown.append({"caption": drawing.caption, "source": source, "inches": inches})
        return shown


def compose(rows: Sequence[Row], summary: pd.DataFrame, pictures: Pictures) -> dict[str, bytes]:
    """The report's files by name, with `index.html` last."""
    folder = Folder({})
    for suffix, format in (("md", "markdown"), ("tex", "latex"), ("csv", "csv")):
        folder.write(f"table.{suffix}", formats.render(summary, result_tables, format))
    tests: dict[Hashable, list[int]] = {}
    for n, row in enumerate(rows):
        tests.setdefault(row.test, []).append(n)
    sections = []
    with sheets.styled():
        for number, members in enumerate(tests.values(), start=1):
            own = Folder(folder.files, f"{number}-" if len(tests) > 1 else "")
            sections.append(
                _section([rows[n] for n in members], summary.iloc[members], pictures, own)
            )
        across = folder.attach(uncertainty.against_severity(summary))
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    page = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True).get_template(
        "page.html"
    )
    folder.write("index.html", page.render(sections=sections, across=across, QUOTED=formats.QUOTED))
    return folder.files


def _section(
    rows: Sequence[Row], summary: pd.DataFrame, pictures: Pictures, folder: Folder
) -> dict[str, Any]:
    lines = formats.records(summary)
    counted = gallery.contenders(rows)
    rankings = ranking.rankings(lines)
    with_features = [row for row in rows if len(row.questions.filter(like="feature_").columns)]
    return {
        "title": f"{suite_title(lines[0])}, {lines[0]['images']:,} images",
        "comparable": lines[0]["comparable"],
        "rankings": rankings,
        "opening": ranking.opening(rankings),
        "times": folder.attach(*costs.errors_against_time(lines)),
        "scores": [*accuracy_tables(lines), comparison_table(lines)],
        "breakdowns": [breakdown(lines, tag) for tag in _splitting(lines, rows[0].record.tags)],
        "agreement": gallery.agreement(rows, counted),
        "cost": cost_table(lines),
        "training": folder.attach(
            curves.learning_curves(rows),
            paper.accuracy_against_traces(summary),
            paper.data_efficiency(summary),
        ),
        "diagnostics": _diagnostics(lines),
        "reliability": folder.attach(uncertainty.reliability(rows)),
        "insides": folder.attach(
            paper.inferred_scenes(rows, pictures),
            uncertainty.hidden_objects(rows, pictures),
            *(
                features.feature_plots(row, f"features-{n}")
                for n, row in enumerate(with_features[:MAX_FEATURE_PLOTS], 1)
            ),
        ),
        "story": _story(rows, pictures),
        "gallery": _gallery(rows, counted, pictures, folder),
    }


def _gallery(
    rows: Sequence[Row], counted: np.ndarray, pictures: Pictures, folder: Folder
) -> dict[str, Any]:
    cards = gallery.sample(rows, counted)
    folder.write("gallery.csv", formats.csv(cards))
    numbers = cards["image"].unique().tolist()
    images = pictures.observed(rows[0], numbers)
    return {
        "methods": [row.label for row in rows],
        "counted": counted.tolist(),
        "families": sorted(cards["family"].unique()),
        "cards": [list(card.values()) for card in formats.records(cards)],
        "scores": gallery.card_scores(rows, cards.index),
        "attention": gallery.attention(rows, cards.index),
        "images": {} if images is None else dict(zip(numbers, map(_png, images), strict=True)),
    }


def _story(rows: Sequence[Row], pictures: Pictures) -> dict[str, Any] | None:
    if (table := gallery.story(rows)) is None:
        return None
    images = pictures.observed(rows[0], [0])
    return {"table": table, "image": None if images is None else _png(images[0])}


def _splitting(lines: Sequence[Line], tags: Sequence[str]) -> list[str]:
    """The usual tags, and any other that says something which the scores do not."""
    usual = reported_tags(lines)
    shown = [lines[0][f"by_{tag}"] for tag in usual]
    breakdowns = {tag: lines[0][f"by_{tag}"] for tag in tags if tag != "kind"}
    return usual + [tag for tag, own in breakdowns.items() if len(own) > 1 and own not in shown]


def _diagnostics(lines: Sequence[Line]) -> Table:
    titles = {"nll": "NLL", "brier": "Brier score", "ece": "Calibration error"}
    columns = {"Method": show("label")}
    columns |= {title: show(key, "{:.4f}".format) for key, title in titles.items()}
    columns |= {
        "Uncommon answers": show("uncommon_accuracy", percent),
        "Consistent": show("consistency", percent),
    }
    notes = [
        "Uncommon answers: accuracy (%) where the answer is not the question's commonest.",
    ]
    if any(line["consistency"] is not None for line in lines):
        notes.append("Consistent: images (%) whose answers could all be true together.")
    return lay_out("Beyond accuracy.", lines, columns, notes)


def _png(image: np.ndarray) -> str:
    return _inline(
        cv2.imencode(".png", image[..., ::-1], [cv2.IMWRITE_PNG_COMPRESSION, 6])[1].tobytes()
    )


def _inline(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()
