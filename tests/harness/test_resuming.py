"""An evaluation that is stopped carries on, and only ever with its own work."""

import os
import signal
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from sortofclevr.harness import MethodsFailed, predictions, run
from sortofclevr.harness.running import resuming
from sortofclevr.harness.system import timing

METHOD, OPTIONS = "dice.py:Dice", {"limit": 9, "batch_size": 2}


@pytest.fixture(autouse=True)
def dice(write, monkeypatch):
    """Notes each batch in calls.txt, and stops at call $STOP_AT. The first is the warm-up."""
    monkeypatch.setattr(resuming, "SAVE_SECONDS", 0)
    monkeypatch.setattr(resuming, "SAVING_SHARE", float("inf"))
    source = """
        from pathlib import Path
        from sortofclevr.harness.running import resuming

        class Dice(Method):
            bias: float = 0

            def prepare(self):
                resuming.SAVE_SECONDS, resuming.SAVING_SHARE = 0, float("inf")
                self.calls, self.heat = 0, float(os.environ.get("HEAT", 1))
                Path("calls.txt").write_text("")

            def answer(self, batch):
                self.calls += 1
                if self.calls == int(os.environ.get("STOP_AT", 0)):
                    os.kill(os.getpid(), int(os.environ.get("SIGNAL", 0)))
                    raise ConnectionError
                with open("calls.txt", "a") as calls:
                    calls.write(str(len(batch.images)))
                logits = self.heat * torch.randn(len(batch.questions), 10)
                return Prediction(
                    logits.softmax(1),
                    declined={1: "unsure"},
                    attention=torch.rand(len(logits), 2, 2),
                    diagnostics={"luck": torch.rand(len(batch.images))},
                )
        """
    write("dice.py", source)


@pytest.fixture
def stopped(monkeypatch):
    """Runs as far as two batches."""

    def start(**options):
        with monkeypatch.context() as patch, pytest.raises(MethodsFailed):
            patch.setenv("STOP_AT", "4")
            run(METHOD, **OPTIONS | options)

    return start


def images_answered():
    return sum(map(int, Path("calls.txt").read_text()[1:]))


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_a_killed_evaluation_carries_on_to_the_same_result(spawn, capsys):
    dying = os.environ | {"STOP_AT": "4", "SIGNAL": str(int(signal.SIGKILL))}
    killed = spawn("run", METHOD, "--limit", 9, "--batch-size", 2, "--threads", 1, env=dying)
    killed.communicate()
    assert killed.returncode == -signal.SIGKILL

    run(METHOD, **OPTIONS, threads=1)
    assert images_answered() == 5 and "after question 80 of 180" in capsys.readouterr().err
    assert not list(Path("runs/unfinished").iterdir())
    run(METHOD, **OPTIONS, threads=1, out="whole")
    pd.testing.assert_frame_equal(predictions(), predictions("whole"), check_exact=True)


def test_the_time_counts_each_batch_once(stopped, monkeypatch):
    ticks = iter(range(1000))  # so that each batch takes a second
    monkeypatch.setattr(timing, "time", SimpleNamespace(perf_counter=lambda: next(ticks)))
    stopped()
    assert run(METHOD, **OPTIONS).eval_seconds[0] == 5 and images_answered() == 5


def test_it_carries_on_from_the_middle_of_an_image(stopped, monkeypatch):
    monkeypatch.setattr("sortofclevr.datasets.examples.MOST_PROBABILITIES", 150)
    stopped()
    run(METHOD, **OPTIONS)
    resumed = images_answered()
    run(METHOD, **OPTIONS, out="whole")
    assert resumed < images_answered()
    pd.testing.assert_frame_equal(predictions(), predictions("whole"), check_exact=True)


@pytest.mark.parametrize(
    "options", [{"params": {"bias": 1}}, {"data_seed": 1}, {"batch_size": 4}, {"threads": 2}]
)
def test_work_under_other_settings_is_not_resumed(stopped, options):
    stopped(threads=1)
    run(METHOD, **OPTIONS | {"threads": 1} | options)
    assert images_answered() == 9


@pytest.mark.parametrize("change", ["source", "something unnamed", "damage"])
def test_stale_or_damaged_work_is_not_resumed(stopped, monkeypatch, change):
    stopped()
    [kept] = Path("runs/unfinished").iterdir()
    if change == "source":
        Path("dice.py").write_text(Path("dice.py").read_text() + "\nEDITED = True\n")
    elif change == "damage":
        kept.write_bytes(kept.read_bytes()[:-100])
    else:
        monkeypatch.setenv("HEAT", "2")
    run(METHOD, **OPTIONS)
    assert images_answered() == 9
