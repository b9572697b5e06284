"""Where methods agree, and a sample of questions to look at. Each row's first seed is used."""

import base64
from collections.abc import Sequence

import numpy as np
import pandas as pd

from .formats import Table
from .results import Row, unpack
from .tables import lay_out, percent, show

MAX_CARDS, CARDS_PER_FILTER, MAX_ATTENDING = 1500, 8, 12
EVERY, NONE = "Every method right", "No method right"


def _right(rows: Sequence[Row]) -> np.ndarray:
    """[rows, questions] bool."""
    return np.stack([row.correct[0] for row in rows])


def agreement(rows: Sequence[Row]) -> Table:
    right = _right(rows)
    frame = pd.DataFrame({"questions": 1, EVERY: right.all(0), NONE: ~right.any(0)})
    counts = (
        frame[rows[0].covered_by("accuracy")]
        .groupby(rows[0].questions["family"], observed=True)
        .sum()
    )
    lines = [{"family": family, **line} for family, line in counts.iterrows()]
    lines.append({"family": "all", **counts.sum()})
    columns = {"Family": show("family"), "Questions": show("questions", "{:,}".format)}
    for name in (EVERY, NONE):
        columns[name] = lambda line, name=name: (
            f"{line[name]:,} ({percent(line[name] / line['questions'])}%)"
        )
    return lay_out("Questions that every method, or none, gets right.", lines, columns)


def sample(rows: Sequence[Row]) -> pd.DataFrame:
    """A few of each method's failures in each family, and of the questions that all agree on.

    After `question_id`, `image`, `question`, `family` and `truth` comes each method's answer.
    """
    right, questions = _right(rows), rows[0].questions
    family = questions["family"].cat.codes.to_numpy(int)
    filters = np.stack([*~right, ~right.any(0), right.all(0)]) & rows[0].covered_by("accuracy")
    each = int(np.clip(MAX_CARDS // (len(filters) * (family.max() + 1)), 1, CARDS_PER_FILTER))
    chosen = np.zeros(len(questions), bool)
    for code in np.unique(family):
        for wanted in filters:
            chosen[np.flatnonzero(wanted & (family == code))[:each]] = True
    known = questions.loc[chosen, ["question_id", "image", "question", "family", "truth"]]
    return pd.concat([known, *(_said(row, chosen) for row in rows)], axis=1)


def _said(row: Row, chosen: np.ndarray) -> pd.Series:
    """The answer, or the raw text where none could be read from it."""
    frame = row.questions.loc[chosen]
    said = frame["answer"].astype(object)
    if "text" in frame:
        said = said.where(said.notna(), frame["text"].astype(object))
    return said.rename(f"answer of {row.label}")


def attention(rows: Sequence[Row], chosen: pd.Index) -> dict[int, list[tuple[int, str]]]:
    """For some rows by number, each chosen question's map: its width, and its bytes in base 64."""

    def encode(cell: bytes) -> tuple[int, str]:
        levels = unpack(cell)
        return levels.shape[1], base64.b64encode(levels.tobytes()).decode()

    attending = [(n, row) for n, row in enumerate(rows) if "attention" in row.questions]
    return {
        n: [*map(encode, row.questions["attention"][chosen])]
        for n, row in attending[:MAX_ATTENDING]
    }
