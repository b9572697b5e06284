"""What `bench` reports. How fast things are is for benchmarks/, never for a test."""

from pathlib import Path

import pytest
import torch

from sortofclevr.datasets.sort_of_clevr.suites import Standard
from sortofclevr.harness.system import timing

VALIDATION = "standard:split=validation"


def test_the_timing_routine_drops_the_warm_up_and_takes_the_median(monkeypatch):
    costs, clock = iter([100, 1, 1, 9, 2, 1, 3]), [0]
    monkeypatch.setattr(timing.time, "perf_counter", lambda: clock[0])
    found = timing.measure(
        lambda: clock.__setitem__(0, clock[0] + next(costs)), torch.device("cpu"), 5
    )
    assert (found.seconds, found.spread, found.repeats) == (2, 1, 5)


def test_renderers_are_checked_then_timed(harness, root, write):
    rows = harness("bench", "renderers", "--batch", 64, "--format", "json").rows
    assert {row["renderer"] for row in rows} == {"opencv", "fast", "torch"}
    assert all(
        row["batch"] == 64 and row["images_per_second"] > 0 and row["versions"] for row in rows
    )
    own = harness("bench", "renderers", f"{root}/examples/renderer.py:Slices", "--batch", 64)
    assert own.code == 0 and "Slices" in own.out

    write("blank.py", "class Blank(Renderer):\n  def draw(self, scenes, out): out.fill_(255)")
    wrong = harness("bench", "renderers", "blank.py:Blank", "--batch", 64)
    assert (wrong.code, wrong.out) == (2, "") and "differs from opencv" in wrong.err


def test_particles_reports_the_distinct_case_too(harness, device):
    options = ["--set", "particles=10", "--suite", VALIDATION, "--limit", 8, "--device", device]
    usual, extreme = harness("bench", "particles", *options, "--format", "json").rows
    assert (usual["method"], usual["suite"], usual["particles"]) == ("bayesian", VALIDATION, 10)
    assert usual["scene_accuracy"] == 1 and usual["distinct_particles"] < 5 < usual["ess"]
    assert extreme["distinct_particles"] == 100 and extreme["traces_per_second"] > 0
    assert Path("runs/bench/particles.png").exists()


def test_methods_needs_no_weights_and_survives_a_failure(harness, small_network, write):
    write("bad.py", "class Bad(Method): pass")
    outcome = harness(
        "bench", "methods", "bad.py:Bad", small_network, "--limit", 4, "--format", "json"
    )
    bad, small = outcome.rows
    assert outcome.code == 1 and "must define answer" in bad["error"]
    assert small["parameters"] == 75 * 16 + 16 + 16 * small_words() + 32 + 170
    assert (
        min(
            small[key]
            for key in ("train_examples_per_second", "questions_per_second", "latency_seconds")
        )
        > 0
    )


def small_words():
    return len(Standard().task.grammar.words) + 2


@pytest.mark.parametrize(
    "arguments", ["renderers --batch 10000000", "particles --set particles=1e7"]
)
def test_a_request_beyond_the_limits_is_refused(harness, arguments):
    assert harness("bench", *arguments.split()).code == 2
