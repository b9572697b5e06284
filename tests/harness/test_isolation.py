"""Nothing that one plug-in does reaches another, or the results."""

import json
import os

import pytest

from sortofclevr.harness import run


def test_a_plugin_that_edits_what_it_is_given_spoils_no_other(write, tiles, sighted):
    write(
        "vandal.py",
        """
        class Vandal(Fitted):
            def fit(self, batch, answers):
                answers.zero_()
                self.answer(batch)
            def answer(self, batch):
                said = ["red"] * len(batch.questions)
                batch.images.zero_(), batch.image_of.zero_(), batch.questions.clear()
                return said
        """,
    )
    tiles("data/train", 9, seed=1)
    tiles("data/test", 6)
    table = run(
        "vandal.py:Vandal", sighted, "nearest-neighbor", suite="data", params={"neighbors": 1}
    )
    assert table.accuracy.tolist() == [1 / 3, 1, 1]


@pytest.mark.parametrize(
    "source",
    [
        "exit()",
        "class Exits(Method):\n  def __post_init__(self): exit(0)",
        "class Exits(Method):\n  def check(self): exit(0)",
        "class Exits(Method):\n  def answer(self, batch): exit(0)",
    ],
)
def test_sys_exit_fails_that_method_alone(harness, write, constant, source):
    write("exits.py", f"from sys import exit\n{source}")
    outcome = harness(
        "run", "exits.py:Exits", constant, "--limit", 1, "--format", "json", "--no-report"
    )
    assert outcome.code == 1 and [row["method"] for row in outcome.rows] == ["Constant"]
    assert "sys.exit" in outcome.err and "exits.py, line" in outcome.err
    assert harness("check", "exits.py:Exits").code in (1, 2)


def test_standard_output_holds_the_results_alone_and_in_utf_8(write, spawn, root):
    write(
        "noisy.py",
        """
        import atexit, subprocess, sys
        atexit.register(print, "at exit")
        class Noisy(Method):
            name = "λ†"
            def prepare(self):
                subprocess.run([sys.executable, "-c", "print('a subprocess')"])
                os.write(1, b"a C library")
                print("the real one", file=sys.__stdout__)
                sys.stdout.close()
            def answer(self, batch):
                return ["no"] * len(batch.questions)
        """,
    )
    write("world.py", "print('a world')\n" + (root / "examples" / "world.py").read_text())
    command = ["run", "noisy.py:Noisy", "--suite", "world.py:Columns:images=1", "--no-report"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}  # as on Windows
    out, err = spawn(*command, "--format", "json", env=environment).communicate()
    assert json.loads(out)[0]["method"] == "λ†"
    assert all(noise in err for noise in ("a subprocess", "a C library", "a world", "at exit"))
    assert "λ†" in spawn(*command, env=environment).communicate()[0]
