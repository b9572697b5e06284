"""Formats as plug-ins."""

import gzip
import pickle
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from sortofclevr.datasets.examples import Questions
from sortofclevr.datasets.formats.folders import Folder
from sortofclevr.datasets.images.sources import InMemory
from sortofclevr.datasets.suites.contents import Contents, Split
from sortofclevr.harness import InputError, audit, run, score
from sortofclevr.harness.plugins import discovery
from sortofclevr.harness.running.opening import open_suite


@pytest.fixture
def counts(root, tiles):
    tiles("images", 6)
    lines = [f"train images/{n}.png cats 2" for n in range(3)]
    lines += ["test images/3.png cats 2", "test images/4.png Cats 3", "test images/5.png dogs four"]
    Path("pets.counts").write_text("\n".join(lines))
    shutil.copy(root / "examples" / "format.py", "counts_format.py")
    return "pets.counts:format=counts_format.py:Counts"


def test_one_file_gives_a_format_and_its_metric_run_score_and_the_report(counts, harness):
    [row] = harness("run", "prior", "--suite", counts, "--format", "json").rows
    assert (row["accuracy"], row["nearness"]) == pytest.approx((1 / 3, 1.75 / 3))
    assert row["by_things"] == {"cats": 0.5, "dogs": 0}
    assert run("prior", "film", suite=counts, params={"film.examples": 64}, jobs=2).stored[0]

    Path("said.csv").write_text("question_id,answer\n0,two\n1,<answer>1</answer>\n2,I see 5 dogs\n")
    assert harness("score", "said.csv", "--suite", counts).code == 0
    assert score("said.csv", suite=counts).nearness[0] == pytest.approx(1.75 / 3)
    page = Path("runs/report/index.html").read_text(encoding="utf-8")
    assert "nearness: 1 for the right count" in page and '"images": {"0": "data:image/png' in page


def test_a_report_never_runs_the_format_that_a_result_names(counts, spawn):
    run("prior", suite=counts)
    with Path("counts_format.py").open("a") as file:
        file.write("open('ran', 'w')")
    assert "no pictures" in spawn("report").communicate()[1] and not Path("ran").exists()
    assert "nearness" in Path("runs/report/table.md").read_text(encoding="utf-8")


def test_installed_formats_and_metrics_need_no_path(counts, monkeypatch, tmp_path, request):
    (info := Path("others-1.dist-info")).mkdir()
    (info / "METADATA").write_text("Name: others\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[sortofclevr.formats]\ncounts = counts_format:Counts\nbroken = absent:Format\n"
        "[sortofclevr.metrics]\nnear = counts_format:Nearness\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "counts_format", None)
    monkeypatch.delitem(sys.modules, "counts_format")
    discovery._entry_points.cache_clear()
    request.addfinalizer(discovery._entry_points.cache_clear)
    assert run("prior", suite="pets.counts", metrics=["near"]).nearness[0] == pytest.approx(
        1.75 / 3
    )


def test_a_faulty_file_gets_one_message(counts):
    Path("pets.counts").write_text("test 0.png")
    with pytest.raises(InputError, match=r"Counts failed: ValueError.*counts_format\.py, line"):
        run("prior", suite=counts)


def test_scenes_and_a_schema_need_no_simulator(root, monkeypatch):
    """As in a file that has each scene's objects and each question's program."""
    drawn = open_suite(f"{root}/examples/simulator.py:Stars:images=20", None)
    task = replace(drawn.task, known_world=None, own_schema=drawn.task.schema)
    questions: Questions = replace(drawn.questions, answers=drawn.questions.answers.clone())
    questions.answers[0] = 0
    split = Split(InMemory(drawn.pictures(torch.arange(20))), questions, drawn.scenes)
    monkeypatch.setattr(Folder, "recognises", lambda *_: True)
    monkeypatch.setattr(Folder, "open", lambda *_: Contents(task, task.answers, {"test": split}))
    row = run("bayesian-true-scene", suite=".").iloc[0]
    assert (row.accuracy, row.accuracy_as_stored) == (1, 1 - 1 / len(questions))
    assert audit(".").query("finding == 'wrong labels'")["count"].sum() == 1


@pytest.mark.parametrize(
    "content",
    [b"text,label\n1,2\n", b'{"a": 1}', b"\x89PNG\r\n", gzip.compress(b"text,label\n")],
    ids=["csv", "json", "png", "gzip"],
)
def test_a_file_of_an_unknown_kind_lists_the_formats(content):
    Path("data").write_bytes(content)
    with pytest.raises(InputError, match=r"installed formats: .*clevr, .*folder, .*pickle, "):
        audit("data")
    with pytest.raises(InputError, match="it is not a pickle"):
        run("prior", suite="data:format=pickle")


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_pickle_of_any_protocol_is_known_for_one(protocol, pack):
    for data in ([], []), [[], []]:
        Path("data").write_bytes(pack(pickle.dumps(data, protocol)))
        with pytest.raises(InputError, match="test split is not Sort-of-CLEVR's"):
            audit("data")
