"""Whole commands, each from a cold start."""

import json

import pytest
import torch
from PIL import Image

from sortofclevr.datasets.sort_of_clevr.suites import Standard
from sortofclevr.harness import export, run
from sortofclevr.harness.running.opening import open_suite
from sortofclevr.harness.running.store import Store
from sortofclevr.harness.system.timing import measure

TABLE_1 = "relation-network cnn-lstm bayesian bayesian-true-question bayesian-true-scene"


def test_help(within):
    within("--help", 0.5)


def test_table_1(within):
    within(f"run {TABLE_1}", 30, title="Table 1")


def test_everything_and_then_from_the_store(within):
    within("run --all", 240)
    within("run --all", 3, title="run --all, stored")


def test_compiling_from_nothing(within):
    [row] = json.loads(within("run bayesian --retrain --set moves=0 --format json", 30))
    assert row["accuracy"] == 1 and row["train_examples"] <= 50_000


@pytest.mark.parametrize("more", ["--suite standard:images=20000", "--set particles=1000"])
def test_ten_times_the_work(command, within, more):
    usual, _, _ = command("run bayesian")
    within(f"run bayesian {more} --out larger", 10 * usual)


def test_a_report_of_100_runs(within, tmp_path):
    run("cnn-lstm", "bayesian", out=tmp_path / "runs")
    run("question-prior", params={"examples": range(24, 24 * 99, 24)}, out=tmp_path / "runs")
    within("report", 20, title="a report of 100 runs")


def test_ask(command, within, tmp_path):
    Image.fromarray(Standard().pictures(slice(0, 1))[0].numpy()).save(tmp_path / "scene.png")
    assert "in_half(left" in within("ask scene.png red-on-the-left?", 4, title="ask")


def test_a_full_size_pickle(within, note, tmp_path):
    path = export("ternary:images=200", tmp_path / "data", format="pickle")
    title = f"a run on a pickle of {path.stat().st_size / 1e9:.1f} GB"
    within(f"run pixel-rules --suite {path} --no-report", 30, 3500, title=title)
    opening = measure(
        lambda: open_suite(path, Store(tmp_path / "runs")).digest, torch.device("cpu")
    )
    note(f"opening it again: {opening.seconds:.2f} s")
    path.unlink()
    assert opening.seconds <= 2


@pytest.mark.parametrize("method", ["bayesian", "bayesian-gibbs"])
@pytest.mark.parametrize("suite", ["speckle", "occluded"])
def test_degraded_images(command, within, method, suite):
    command(f"run {method} --suite {suite} --limit 1 --out compiling --no-report")
    [row] = json.loads(within(f"run {method} --suite {suite} --format json", 20))
    assert row["ece"] < 0.01 and row.get("unconverged", 0) <= 0.01


def test_novel_pairs(within):
    within("run bayesian --suite novel-pairs", 120)


@pytest.mark.parametrize("suite", ["programs", "programs:split=deeper"])
def test_compositional_questions(within, suite):
    [row] = json.loads(within(f"run bayesian --suite {suite} --format json", 60))
    assert row["accuracy"] >= 0.995 and row["weights"] == "shipped"
    within(f"run film --suite {suite}", 12, title=f"then another method on {suite}")


def test_the_other_engines(within):
    line = "run bayesian-pyprob bayesian-prior bayesian-svi --limit 10 --format json"
    assert json.loads(within(line, 120, title="the other engines on 10 images"))[0]["accuracy"] == 1
