"""The examples, and plug-ins that are installed, broken or inside a package."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sortofclevr.harness import InputError, Network, check, run
from sortofclevr.harness.plugins import discovery

VALIDATION = "standard:split=validation"


def test_the_rule_based_example(root):
    method = f"{root}/examples/rules.py:CountPixels"
    assert run(method, suite=VALIDATION, limit=100).accuracy[0] > 0.97
    assert check(method).passed.all()


def test_the_network_example_gets_training_budgets_and_seeds(root):
    method = f"{root}/examples/network.py:Gated"
    row = run(
        method, budget="quick", params={"examples": 120_000}, seeds=2, suite=VALIDATION, limit=100
    ).iloc[0]
    assert row.label == "Gated (quick, examples=120000)"
    first, second = (seed["accuracy"] for seed in row.per_seed)
    assert min(first, second) > 0.45 and first != second
    assert row.accuracy == pytest.approx((first + second) / 2)
    assert row.accuracy_std == pytest.approx(abs(first - second) / 2**0.5)
    assert check(method).passed.all()


def test_the_package_example_installs_and_is_found(root, spawn, tmp_path):
    shutil.copytree(root / "examples" / "package", "package")
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", "site", "./package"], check=True)
    arguments = [
        "run",
        "first-word",
        "--set",
        "count=4",
        "--suite",
        VALIDATION,
        "--limit",
        50,
        "--format",
        "json",
        "--no-report",
    ]
    process = spawn(*arguments, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})
    [row] = json.loads(process.communicate()[0])
    assert (row["method"], row["params"]) == ("first-word", {"count": 4})
    assert 0.3 < row["accuracy"] < 0.55


@pytest.fixture
def installed(write, monkeypatch, tmp_path):
    write("site/broken_plugin.py", "import a_package_that_is_missing")
    write(
        "site/fussy_plugins.py",
        """
        class Fussy(Method):
            def check(self):
                raise Unsupported("it needs larger images")
        class Slow(Method):
            slow = True
        """,
    )
    info = Path("site/others-1.dist-info")
    info.mkdir()
    (info / "METADATA").write_text("Name: others\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[sortofclevr.methods]\nbroken = broken_plugin:M\nfussy = fussy_plugins:Fussy\n"
        "sluggish = fussy_plugins:Slow\nbayesian = broken_plugin:M\n"
    )
    monkeypatch.syspath_prepend(tmp_path / "site")
    discovery._entry_points.cache_clear()
    yield
    discovery._entry_points.cache_clear()
    sys.modules.pop("fussy_plugins", None)


def test_a_broken_plugin_breaks_nothing_else(installed, harness):
    listed = harness("list")
    assert listed.code == 0 and "a_package_that_is_missing" in listed.out
    everything = harness("run", "--all", "--limit", 2, "--format", "json", "--no-report")
    assert everything.code == 0 and everything.rows[2]["method"] == "bayesian"
    for reason in ("Cannot load broken", "needs larger images", "sluggish, vlm (slow)"):
        assert reason in everything.err
    for name in ("broken", "fussy"):
        with pytest.raises(InputError, match=name):
            run(name)


def test_a_file_inside_a_package_can_import_its_neighbours(write):
    write("project/__init__.py", "")
    write("project/words.py", "WORD = 'no'")
    write(
        "project/model.py",
        "from .words import WORD\nclass M(Method):\n"
        " def answer(self, b): return [WORD] * len(b.questions)",
    )
    first = run("project/model.py:M", limit=9)
    write("project/words.py", "WORD = 'square'")
    assert run("project/model.py:M", limit=9).accuracy[0] > first.accuracy[0] > 0


def test_a_default_can_be_changed_without_an_annotation():
    class Short(Network):
        examples = 500
        steps: int = 3

    assert (Short().examples, Short(examples=7).examples) == (500, 7)


@pytest.mark.parametrize("name", ["loss", "device", "task", "slow"])
def test_a_parameter_cannot_hide_part_of_the_contract(write, name):
    write("hides.py", f"class Hides(Network):\n  {name}: str = 'x'")
    with pytest.raises(InputError, match=f"uses the name '{name}'"):
        run("hides.py:Hides")


@pytest.mark.parametrize(
    ("arguments", "choices"),
    [
        ("baysian", ["Did you mean 'bayesian'?", "film", "pixel-rules"]),
        ("prior --suite standrad", ["speckle", "simulated-clevr"]),
        ("prior --suite simulated-sort-of-clevr:sise=9", ["spacing", "images", "split"]),
        ("prior --budget quik", ["standard", "paper"]),
        ("bayesian --set particle=5", ["temperature", "language"]),
        ("bayesian --set proposal=tund", ["'auto'", "'tuned'", "'paper'", "file.py:Class"]),
    ],
)
def test_a_bad_choice_lists_the_valid_ones(harness, arguments, choices):
    outcome = harness("run", *arguments.split())
    assert outcome.code == 2 and all(choice in outcome.err for choice in choices)


@pytest.mark.parametrize("namesake", ["code/sortofclevr/__init__.py", "sortofclevr.py"])
@pytest.mark.parametrize(
    "use",
    [
        "from sortofclevr import WORD",
        "import sortofclevr.words",
        "import sortofclevr; sortofclevr.WORD",
        "class M(Method):\n def answer(self, batch): from sortofclevr import WORD",
    ],
)
def test_a_package_with_our_name_is_pointed_out(harness, write, namesake, use):
    write("code/mine.py", use)
    assert "same name" not in harness("run", "code/mine.py:M", "--limit", 1).err
    path = write(namesake, "WORD = 'yes'").resolve()
    path = path.parent if path.stem == "__init__" else path
    assert f"{path} has the same name" in harness("run", "code/mine.py:M", "--limit", 1).err


def test_a_plugin_inside_a_package_with_our_name_is_told_so(write):
    write("code/sortofclevr/__init__.py", "")
    write("code/sortofclevr/mine.py", "class M(Method): ...")
    with pytest.raises(InputError, match="sortofclevr has the same name"):
        run("code/sortofclevr/mine.py:M")
