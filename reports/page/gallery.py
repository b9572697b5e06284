"""Where methods agree, and a sample of questions to look at. Each row's first seed is used."""

import base64
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..diagnostics import is_blind
from ..results import Row, unpack
from ..tables.cells import lay_out, percent, show
from ..tables.formats import Table, records

MAX_CARDS, CARDS_PER_FILTER, MAX_ATTENDING = 1500, 8, 12


def scores(rows: Sequence[Row]) -> dict[str, np.ndarray]:
    """[rows, questions] for each metric that all the rows have. Only a score of 1 is right."""
    shared = [
        name
        for name, metric in rows[0].record.metrics.items()
        if all(row.record.metrics.get(name) == metric for row in rows)
    ]
    return {name: np.stack([row.scores(name)[0] for row in rows]) for name in shared}


def contenders(rows: Sequence[Row]) -> np.ndarray:
    """[rows] bool: those whose answers tell how hard a question is, or all if none do.

    No question is easy for a method that is as good as blind, and none is hard for some oracles.
    """
    right = (scores(rows)["accuracy"] == 1).sum(1)
    guessed = right[[is_blind(row.questions) for row in rows]].max(initial=-1)
    telling = (right > guessed) & np.array([not row.record.oracle for row in rows])
    return telling | ~telling.any()


def agreement(rows: Sequence[Row], counted: np.ndarray) -> Table:
    share = (scores(rows)["accuracy"][counted] == 1).mean(0)
    groups = {
        "Every method right": share == 1,
        "Most methods wrong": share < 0.5,
        "No method right": share == 0,
    }
    frame = pd.DataFrame({"questions": 1, **groups})
    counts = frame[rows[0].covered_by()].groupby(rows[0].questions["family"], observed=True).sum()
    lines = [{"family": family, **line} for family, line in counts.iterrows()]
    lines += [{"family": "all", **counts.sum()}] * (len(lines) > 1)
    columns = {"Family": show("family"), "Questions": show("questions", "{:,}".format)}
    for name in groups:
        columns[name] = lambda line, name=name: (
            f"{line[name]:,} ({percent(line[name] / line['questions'])}%)"
        )
    others = ", ".join(row.label for row, own in zip(rows, counted, strict=True) if not own)
    notes = (
        [f"Left out, as oracles or as no better than a blind method: {others}."] if others else []
    )
    return lay_out("How many questions the methods agree on.", lines, columns, notes)


def sample(rows: Sequence[Row], counted: np.ndarray) -> pd.DataFrame:
    """A few of each method's failures in each family, and of the questions that all agree on.

    After `question_id`, `image`, `question`, `family` and `truth` comes each method's answer.
    """
    questions, filters = rows[0].questions, []
    for own in scores(rows).values():
        filters += [*(own < 1), (own[counted] < 1).all(0), (own[counted] == 1).all(0)]
    family = questions["family"].cat.codes.to_numpy(int)
    each = int(np.clip(MAX_CARDS // (len(filters) * (family.max() + 1)), 1, CARDS_PER_FILTER))
    chosen = np.zeros(len(questions), bool)
    for code in np.unique(family)[:MAX_CARDS]:
        for wanted in filters:
            chosen[np.flatnonzero(wanted & (family == code))[:each]] = True
    known = questions.loc[chosen, ["question_id", "image", "question", "family", "truth"]]
    if "references" in questions:
        known = known.assign(truth=questions["references"][chosen].map(_tally))
    return pd.concat([known, *(_said(row, chosen) for row in rows)], axis=1)


def story(rows: Sequence[Row]) -> Table | None:
    """The first image's questions, where they are asked in turns."""
    if "turn" not in rows[0].record.tags:
        return None
    first = (rows[0].questions["image"] == 0).to_numpy()
    known = rows[0].questions.loc[first, ["turn", "family", "question", "truth"]]
    lines = records(pd.concat([known, *(_said(row, first) for row in rows)], axis=1))
    columns = {name.capitalize(): show(name) for name in map(str, known)}
    columns |= {row.label: show(f"answer of {row.label}") for row in rows}
    return lay_out(
        "The first image's questions in turn, with each method's answers.", lines, columns
    )


def _tally(references: Sequence[str]) -> str:
    counts = Counter(references).most_common()
    return ", ".join(answer + f" ×{count}" * (count > 1) for answer, count in counts)


def _said(row: Row, chosen: np.ndarray) -> pd.Series:
    """The answer, or the raw text where none could be read from it."""
    frame = row.questions.loc[chosen]
    said = frame["answer"].astype(object)
    if "text" in frame:
        said = said.where(said.notna(), frame["text"].astype(object))
    return said.rename(f"answer of {row.label}")


def card_scores(rows: Sequence[Row], chosen: pd.Index) -> list[tuple[str, list[list[float]]]]:
    """For each metric: each card's score for each method, or −1 where it does not apply."""
    # Rounded down, so that only a full score is 1.
    return [
        (name, np.nan_to_num(np.floor(100 * own[:, chosen].T + 1e-9) / 100, nan=-1).tolist())
        for name, own in scores(rows).items()
    ]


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
