from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sortofclevr.datasets.sort_of_clevr.world import SortOfClevr
from sortofclevr.harness import predictions, report, run
from sortofclevr.reports import diagnostics


@pytest.mark.parametrize(
    ("claims", "consistent"),
    [
        ("count red 2, count blue 4, shape red circle, shape blue square", True),
        ("count red 2, count blue 3", False),
        ("count red 2, count blue 4, shape red circle, shape blue circle", False),
        ("count red 1, shape red circle, shape gray circle", False),
        ("count red 6, shape green square", True),
        ("shape red yes", False),
    ],
)
def test_consistency_of_shapes_and_counts(claims, consistent):
    rows = [(0, "shape", "red", "circle")] + [(1, *claim.split()) for claim in claims.split(", ")]
    columns = dict(
        zip(["image", "family", "color", "answer"], zip(*rows, strict=True), strict=True)
    )
    assert SortOfClevr().diagnose(columns) == {"consistency": (1 + consistent) / 2}


def test_a_blind_method_gets_no_pair():
    blind, perfect = run(
        "question-prior", "pixel-rules", suite="complementary:split=validation", limit=200
    ).itertuples()
    assert (blind.pair_accuracy, perfect.pair_accuracy) == (0, 1) and blind.accuracy > 0.3
    assert perfect.consistency == perfect.uncommon_accuracy == 1
    assert perfect.accuracy_low == pytest.approx(
        0.025 ** (1 / 100), abs=0.005
    )  # 100 pairs, not 200 images


def test_uncommon_answers_leave_out_each_questions_commonest():
    truth = ["yes", "yes", "no", "1", "2", "2", "3", None]
    frame = pd.DataFrame({"question": list("aaabbbbb"), "truth": truth}, dtype="category")
    frame["accuracy"] = [1, 1, 0, 1, 1, 1, 0, np.nan]
    assert diagnostics.uncommon_accuracy(frame) == 1 / 3


def test_a_networks_mistakes_about_the_closest_object_have_small_margins():
    run("relation-network", suite="standard:split=validation", limit=500)
    closest = predictions().dropna(subset="margin")
    assert set(closest.family) == {"closest"}
    assert (
        closest.margin[~closest.correct].median() < 2 < 5 < closest.margin[closest.correct].median()
    )


def test_sweeps_get_their_figures(small_network):
    run("bayesian", params={"examples": [320, 640], "particles": [1, 10]}, limit=4)
    run(small_network, params={"scenes": [10, None]}, limit=4)
    run("film", limit=4)
    run("pixel-rules", suite=["speckle:severity=0.5", "speckle"], limit=4)
    drawn = {path.stem.lstrip("0123456789-") for path in report().parent.glob("*.pdf")}
    assert drawn >= {
        "figure-4",
        "figure-5",
        "data-efficiency",
        "features-1",
        "accuracy-against-severity",
    }
    assert Path("runs/report/accuracy-against-severity.png").exists()
