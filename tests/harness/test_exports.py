import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from sortofclevr.harness import InputError, export, run, score

FIGURES = ["accuracy", "accuracy_low", "nll", "pair_accuracy", "scene_accuracy", "by_family"]
FIGURES += ["comparable", "severity", "train_suite", "weights", "questions"]


def lines(folder):
    return [json.loads(line) for line in Path(folder, "metadata.jsonl").read_text().splitlines()]


def rewrite(folder, rows):
    Path(folder, "metadata.jsonl").write_text("\n".join(map(json.dumps, rows)))


@pytest.mark.parametrize(
    ("name", "format"),
    [
        *((name, "folder") for name in ("standard", "speckle", "occluded", "novel-pairs")),
        *((name, "folder") for name in ("paraphrase", "complementary", "simulated-shapes")),
        *((name, "pickle") for name in ("standard", "complementary")),
    ],
)
def test_an_export_scores_as_its_suite_does(name, format):
    suite = f"{name}:split=validation,images=6"
    path = export(suite, "out", format=format, train=2 if format == "pickle" else None)
    methods = ["bayesian"] + ["question-prior"] * (format == "folder")
    params = {"examples": 320} if name == "novel-pairs" else {}
    ours, theirs = (run(*methods, suite=s, params=params)[FIGURES] for s in (suite, path))
    pd.testing.assert_frame_equal(ours, theirs)


def test_an_export_whose_rows_were_shuffled_keeps_its_pairs():
    suite = "complementary:split=validation,images=20"
    export(suite, "out")
    rewrite("out/test", lines("out/test")[:0:-1] + lines("out/test")[:1])
    table = run("cnn-lstm", suite=[suite, "out"])
    assert table.pair_accuracy[0] == table.pair_accuracy[1] > 0.5


def test_other_images_under_an_exports_note_are_the_users_own(tiles, sighted, capsys):
    export("speckle:images=1", "out")
    tiles("out/test", 3)
    assert run(sighted, suite="out").severity[0] is None
    assert "read as your own data" in capsys.readouterr().err


def test_paraphrases_without_their_note_still_score():
    export("paraphrase:split=validation,images=3", "out")
    Path("out/test/suite.json").unlink()
    assert score("out/test/metadata.jsonl", suite="out").accuracy[0] == 1


def test_labels_that_are_overruled_are_also_scored_for_every_kind(harness):
    export("standard:split=validation,images=4", "out")
    spoilt = [
        row | {"answer": "6"} if row["kind"] == "non_relational" else row
        for row in lines("out/test")
    ]
    rewrite("out/test", spoilt)
    row = run("pixel-rules", suite="out").iloc[0]
    assert (row.accuracy, row.accuracy_as_stored) == (1, 0.5)
    assert (row.relational_as_stored, row.non_relational_as_stored) == (1, 0)
    printed = harness("run", "pixel-rules", "--suite", "out").out
    corrected, stored = printed.split("out, as stored")
    assert "| 0.00 [0.00, " in " ".join(stored.split()) and " 0.00 [" not in corrected


def test_only_test_answers_are_withheld_and_train_is_obeyed():
    pickle = export("standard:images=2", "first", format="pickle", train=9)
    export(pickle, "blind", answers=False, train=5)
    assert len(list(Path("blind/train").glob("*.png"))) == 5
    assert all(row["answer"] for row in lines("blind/train"))
    assert not any(row.get("answer") for row in lines("blind/test"))


def test_hugging_faces_loader_opens_a_blind_export(tmp_path):
    datasets = pytest.importorskip("datasets", minversion="3.4")
    export("standard:images=1", "out", train=2, answers=False)
    loaded = datasets.load_dataset("imagefolder", data_dir="out", cache_dir=str(tmp_path / "cache"))
    assert {name: len(split) for name, split in loaded.items()} == {"train": 40, "test": 20}


def test_a_killed_export_can_be_run_again():
    shutil.copytree(export("standard:images=1", "whole"), "out/.0123.partial")
    export("standard:images=1", "out")
    assert [path.name for path in Path("out").iterdir()] == ["test"]
    with pytest.raises(InputError, match="already holds files"):
        export("standard:images=1", "out")
