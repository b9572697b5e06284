"""The report: one self-contained HTML page, and its tables and figures as files."""

import base64
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np
import pandas as pd

from . import features, figures, formats, gallery, paper_figures, uncertainty
from .cells import lay_out, percent, show
from .formats import Table
from .results import Pictures, Row
from .tables import breakdown, reported_tags, result_tables, suite_title

MAX_FEATURE_PLOTS = 4


def compose(rows: Sequence[Row], summary: pd.DataFrame, pictures: Pictures) -> dict[str, bytes]:
    """The report's files by name, with `index.html` last."""
    written = {
        f"table.{suffix}": (formats.render(summary, result_tables, format) + "\n").encode()
        for suffix, format in (("md", "markdown"), ("tex", "latex"), ("csv", "csv"))
    }
    tests: dict[Hashable, list[int]] = {}
    for n, row in enumerate(rows):
        tests.setdefault(row.test, []).append(n)
    sections = []
    for number, members in enumerate(tests.values(), start=1):
        section, attachments = _section([rows[n] for n in members], summary.iloc[members], pictures)
        sections.append(section)
        prefix = f"{number}-" if len(tests) > 1 else ""
        written |= {prefix + name: content for name, content in attachments.items()}
    with figures.styled():
        across, attachments = _attach([uncertainty.against_severity(summary)])
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)
    return (
        written
        | attachments
        | {
            "index.html": template.render(
                sections=sections, across=across, QUOTED=formats.QUOTED
            ).encode()
        }
    )


def _section(
    rows: Sequence[Row], summary: pd.DataFrame, pictures: Pictures
) -> tuple[dict[str, Any], dict[str, bytes]]:
    cards, lines = gallery.sample(rows), formats.records(summary)
    shown, attachments = _attach(_drawings(rows, summary, pictures))
    attachments["gallery.csv"] = (formats.csv(cards) + "\n").encode()
    numbers = cards["image"].unique()
    images = pictures.observed(rows[0], numbers.tolist())
    section = {
        "title": f"{suite_title(lines[0])}, {lines[0]['images']:,} images",
        "tables": result_tables(summary),
        "breakdowns": [breakdown(lines, tag) for tag in rows[0].record.tags if _splits(lines, tag)],
        "details": [_diagnostics(lines), gallery.agreement(rows)],
        "figures": shown,
        "families": sorted(cards["family"].unique()),
        "gallery": {
            "methods": [row.label for row in rows],
            "cards": [list(card.values()) for card in formats.records(cards)],
            "scores": gallery.card_scores(rows, cards.index),
            "attention": gallery.attention(rows, cards.index),
            "images": {}
            if images is None
            else dict(zip(numbers.tolist(), map(_png, images), strict=True)),
        },
    }
    return section, attachments


def _attach(
    drawings: Sequence[figures.Drawing | None],
) -> tuple[list[tuple[str, str]], dict[str, bytes]]:
    """For the page, each figure's caption and picture; and for the folder, its files."""
    shown, files = [], {}
    for drawing in filter(None, drawings):
        files |= {f"{drawing.name}.{kind}": drawing.encode(kind) for kind in ("png", "pdf")}
        shown.append((drawing.caption, _inline(files[f"{drawing.name}.png"])))
    return shown, files


def _drawings(
    rows: Sequence[Row], summary: pd.DataFrame, pictures: Pictures
) -> list[figures.Drawing | None]:
    with_features = [row for row in rows if len(row.questions.filter(like="feature_").columns)]
    with figures.styled():
        return [
            figures.learning_curves(rows),
            figures.accuracy_against_time(rows, summary),
            paper_figures.inferred_scenes(rows, pictures),
            paper_figures.accuracy_against_traces(summary),
            paper_figures.data_efficiency(summary),
            uncertainty.reliability(rows),
            uncertainty.hidden_objects(rows, pictures),
            *(
                features.feature_plots(row, f"features-{n}")
                for n, row in enumerate(with_features[:MAX_FEATURE_PLOTS], 1)
            ),
        ]


def _splits(lines: Sequence[dict[str, Any]], tag: str) -> bool:
    """Whether a breakdown would say anything that the tables of results do not."""
    shown = "kind", *reported_tags(lines)
    return tag not in shown and len(lines[0][f"by_{tag}"]) > 1


def _diagnostics(lines: Sequence[dict[str, Any]]) -> Table:
    titles = {"nll": "NLL", "brier": "Brier score", "ece": "Calibration error"}
    columns = {"Method": show("label")} | {
        title: show(key, "{:.4f}".format) for key, title in titles.items()
    }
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
