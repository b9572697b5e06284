"""`format-1` holds results that version 0.1.0 stored, and the figures that it gave for them."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from sortofclevr.harness import predictions, report, results, run
from sortofclevr.reports.tables.formats import records

FOLDER = Path(__file__).with_name("format-1")


def test_every_figure_is_the_same():
    then = json.loads((FOLDER / "figures.json").read_text())
    now = records(results(FOLDER))
    assert len(then) == len(now) == 10
    for old, new in zip(then, now, strict=True):
        for key, value in old.items():
            if old["seeds"] > 1 and key.endswith(("_low", "_high")) and value is not None:
                # These now include the spread between seeds.
                assert (
                    new[key] <= value + 1e-12 if key.endswith("_low") else new[key] >= value - 1e-12
                )
            else:
                exact = key == "params" or value is None
                assert new[key] == (value if exact else pytest.approx(value, abs=1e-12)), key


def test_every_column_is_kept():
    for path in (FOLDER / "results").iterdir():
        Path("one/results").mkdir(parents=True, exist_ok=True)
        Path("one/results/it.parquet").write_bytes(path.read_bytes())
        old = pd.read_parquet(path)
        new = predictions("one")[old.columns]
        pd.testing.assert_frame_equal(new.astype(object).fillna(0), old.astype(object).fillna(0))


def test_the_report_has_their_pictures_and_sets_new_rows_beside_them():
    run("pixel-rules", limit=2)
    table = results(FOLDER, "runs", baseline="film").query("label == 'pixel-rules'")
    assert table.accuracy_difference.notna().all() and not table.outdated.any()
    page = report(shutil.copytree(FOLDER, "old"), "runs", out="report")  # it keeps suites there
    assert "data:image/png" in page.read_text(encoding="utf-8")
    drawn = {path.stem.lstrip("0123456789-") for path in page.parent.glob("*.png")}
    assert drawn >= {"figure-4", "features-1", "reliability", "learning-curves"}
