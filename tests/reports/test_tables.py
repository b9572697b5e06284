import json
import statistics
from pathlib import Path

import pytest
from scipy.stats import binomtest

from sortofclevr.harness import export, results, score
from sortofclevr.reports.tables.formats import render
from sortofclevr.reports.tables.scores import result_tables


def test_scores_as_stored_have_an_interval_and_a_spread_of_their_own():
    """One ternary question an image, whose stored label is spoilt on 10 images of 40."""
    metadata = export("ternary:split=validation,images=40", "data") / "test" / "metadata.jsonl"
    every = map(json.loads, metadata.read_text().splitlines())
    rows = list({(row["file_name"], row["kind"]): row for row in every}.values())
    ternary = [row for row in rows if row["kind"] == "ternary"]

    def save(path, spoilt):
        lines = (row | {"answer": "circle"} if row in spoilt else row for row in rows)
        Path(path).write_text("\n".join(map(json.dumps, lines)))
        return path

    save(metadata, ternary[:10])
    alone = score(save("0.jsonl", []), suite="data", name="mine").iloc[0]
    assert (alone.ternary, alone.ternary_as_stored) == (1, 0.75)
    exact = binomtest(30, 40).proportion_ci()
    assert (alone.ternary_as_stored_low, alone.ternary_as_stored_high) == pytest.approx(exact)

    score(save("1.jsonl", ternary[:4]), suite="data", name="mine", seed=1)
    both = results()
    assert both.ternary_as_stored_std[0] == pytest.approx(statistics.stdev([0.75, 0.85]))
    corrected, stored = render(both, result_tables, "latex").split(", as stored:")
    assert "Method & Unary & Binary & Ternary" in stored
    assert r"95.00 $\pm$ 7.07" in corrected and r"80.00 $\pm$ 7.07" in stored
