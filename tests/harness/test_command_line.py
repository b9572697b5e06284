import io
from pathlib import Path

import pandas as pd
import pytest
import torch

KEYS = {
    *("method", "params", "suite", "questions", "accuracy", "relational", "non_relational"),
    *("scene_accuracy", "nll", "ece", "device", "train_examples", "train_seconds", "eval_seconds"),
}
TABLE_1 = [
    "relation-network",
    "cnn-lstm",
    "bayesian",
    "bayesian-true-question",
    "bayesian-true-scene",
]


def test_all_prints_table_1_first_and_writes_the_report(harness):
    outcome = harness("run", "--all", "--limit", 10, "--format", "json")
    assert outcome.code == 0 and "Will train" not in outcome.err
    assert [row["method"] for row in outcome.rows[:5]] == TABLE_1
    assert all(row.keys() >= KEYS and row["questions"] == 200 for row in outcome.rows)
    assert outcome.rows[0]["scene_accuracy"] is None
    assert Path("runs/report/index.html").exists()

    again = harness("run", "--all", "--limit", 10)
    assert "Evaluating" not in again.err
    for text in ("bayesian-true-scene†", "96 / 98", "quoted", "shipped", "‡", "Not comparable"):
        assert text in again.out
    first, others = again.out.split("Other methods")
    assert [line.split()[1].strip("†") for line in first.splitlines()[5:10]] == TABLE_1
    assert "film" in others
    table = pd.read_csv(io.StringIO(harness("run", "--all", "--limit", 10, "--format", "csv").out))
    assert table.accuracy.tolist() == [row["accuracy"] for row in outcome.rows]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run baysian", "Did you mean 'bayesian'?"),
        ("run bayesian --set particle=5", "Did you mean 'particles'?"),
        ("run bayesian --set particles=0", "particles cannot be '0'"),
        ("run bayesian --set particles=1.5", "particles cannot be '1.5'"),
        ("run bayesian --set particles=1e9", "less than or equal to 200000"),
        ("run bayesian --set width=nan", "width cannot be"),
        ("run bayesian --set particles", "KEY=VALUE"),
        ("run bayesian --set vectors=absent.txt", "absent.txt"),
        ("run bayesian --suite standrad", "Did you mean 'standard'?"),
        ("run bayesian --suite standard:images=99999999", "images cannot be"),
        ("run bayesian --budget quik", "Did you mean 'quick'?"),
        ("run bayesian --device cuda:99", "Cannot use cuda:99"),
        ("run bayesian --device tpu", "Unknown device"),
        ("run bayesian --limit 0", "--limit must be at least 1"),
        ("run bayesian --seeds 1000", "--seeds must be from 1 to 100"),
        ("run bayesian --retrain --out constant.py/runs", "Cannot write to"),
        ("run bayesian --set particles=1,2 --baseline bayesian", "must be one row"),
        ("run cnn-lstm --set design=community --set fusion=product", "fusion would be ignored"),
        ("run bayesian --suite speckle --set width=2", "width would be ignored"),
        ("run bayesian --suite programs --set question_samples=5", "question_samples would be"),
        ("run pixel-rules --train-on speckle", "--train-on would be ignored"),
        ("run bayesian --suite standard:seed=1 --data-seed 2", "a seed of its own"),
        ("run bayesian --slurm cluster.toml --jobs 2", "--jobs would be ignored"),
        ("run film --suite simulated-shapes:images=9 --train-on standard", "lack 'triangle'"),
        ("run bayesian-gibbs --suite simulated-sort-of-clevr:size=139,images=1", "128×128"),
        ("run absent.py:Net", "There is no file absent.py"),
        ("run constant.py", "constant.py:Constant"),
        ("run constant.py:Konstant", "Did you mean 'Constant'?"),
        ("run constant.py:os", "must be a subclass"),
        ("run", "Name a method"),
        ("report", "There are no results"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(harness, constant, arguments, message):
    outcome = harness(*arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err and outcome.err.count("\n") == 1


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_cuda_is_refused_where_there_is_none(harness):
    assert "finds 0 CUDA devices" in harness("run", "bayesian", "--device", "cuda").err


@pytest.mark.parametrize("hook", ["check", "prepare", "answer"])
def test_one_failure_leaves_the_other_rows(harness, write, constant, hook):
    write(
        "bad.py",
        f"print('noise')\nclass Bad(Method):\n  def {hook}(self, *_): print('noise'); 1 / 0",
    )
    outcome = harness(
        "run", "bad.py:Bad", constant, "--limit", 5, "--format", "json", "--no-report"
    )
    assert outcome.code == 1
    assert [row["method"] for row in outcome.rows] == ["Constant"]
    assert "ZeroDivisionError" in outcome.err and "bad.py, line 6" in outcome.err
    assert (
        "Traceback" not in outcome.err
        and "Traceback" in next(Path("runs/logs").iterdir()).read_text()
    )


@pytest.mark.parametrize("format", ["markdown", "latex", "csv", "json"])
def test_a_run_in_which_everything_fails_still_ends_cleanly(harness, write, format):
    write("bad.py", "class Bad(Method): pass")
    outcome = harness("run", "bad.py:Bad", "--format", format)
    assert outcome.code == 1 and "must define answer" in outcome.err


def test_settings_are_typed_swept_and_can_be_aimed(harness, write, constant):
    write(
        "typed.py",
        """
        from dataclasses import dataclass
        from typing import Literal

        @dataclass
        class Typed(Method):
            word: str = "no"
            depth: int | None = 1
            rate: float = 0.5
            fancy: bool = False
            kind: Literal["a", "b"] = "a"
            def answer(self, batch):
                return [self.word] * len(batch.questions)
        """,
    )
    settings = ["Typed.word=3", "depth=1e3,none", "rate=1", "fancy=True", "kind=B"]
    options = [part for setting in settings for part in ("--set", setting)]
    rows = harness(
        "run", "typed.py:Typed", constant, *options, "--limit", 1, "--format", "json", "--no-report"
    ).rows
    usual = {"word": "3", "rate": 1.0, "fancy": True, "kind": "b"}
    assert [row["params"] for row in rows] == [
        usual | {"depth": 1000},
        usual | {"depth": None},
        {"word": "yes"},
    ]
