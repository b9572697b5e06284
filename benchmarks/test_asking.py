"""`ask` on model-labelled questions that its grammar was not built from."""

import csv
from pathlib import Path

import pandas as pd

from sortofclevr.datasets.sort_of_clevr.suites import Standard
from sortofclevr.harness import ask

QUESTIONS = Path(__file__).parents[1] / "tests/bayesian/everyday/test.tsv"


def test_everyday_questions_are_right_or_declined(note, tmp_path):
    rows = pd.read_csv(QUESTIONS, sep="\t", quoting=csv.QUOTE_NONE, dtype={"answer": str})
    images = Standard(images=20).pictures(slice(None))
    said = pd.concat(
        ask(images[n], *own.question, out=tmp_path).assign(truth=own.answer.to_numpy())
        for n, own in rows.groupby("image")
    )
    right, declined = (said.answer == said.truth).sum(), said.answer.isna().sum()
    note(f"ask: {right} of {len(said)} right, and {declined} declined")
    assert right >= 0.9 * len(said) and right + declined == len(said)
