import importlib.util
import json
import re
import textwrap
from pathlib import Path

import pytest

from sortofclevr.harness import InputError, SortOfClevr, check, export, report, run

QUICK = {"examples": 8000}


@pytest.fixture
def columns(root):
    Path("world.py").write_text((root / "examples" / "world.py").read_text())
    return "world.py:Columns"


def code_in_the_docs(root):
    return re.findall(r"(?s)```python\n(.*?)```", (root / "docs" / "worlds.md").read_text())


def edit(old, new):
    source = Path("world.py").read_text()
    assert old in source
    Path("world.py").write_text(source.replace(old, new))


def test_a_world_in_a_file_is_compiled_for_and_answered(columns):
    table = run(
        "bayesian",
        "bayesian-true-scene",
        suite=f"{columns}:images=100,split=validation",
        params=QUICK,
        jobs=2,
    )
    assert table.accuracy.min() > 0.99 and table.scene_accuracy.min() > 0.97
    assert list(table.by_depth[0]) == ["0", "1", "2", "3"]
    assert (report().parent / "figure-4.png").exists()


def test_editing_a_world_outdates_its_weights_and_results(columns):
    def outcome():
        options = {"suite": f"{columns}:images=20", "params": {"examples": 64}}
        row = run("bayesian", **options).iloc[0]
        return row.stored, len(list(Path("runs/weights").glob("*.safetensors")))

    assert [outcome(), outcome()] == [(False, 1), (True, 1)]
    edit("255.0", "200.0")
    assert outcome() == (False, 2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (".byte()", "", "render's images .* torch.uint8"),
        ("def render", "def draw", "must define render"),
        ("height + 3]", "height + 30]", "centres .* from 0 to 31"),
        ('"green"', '"left"', "distinct words"),
        ("    radius = 3\n", "", "needs a value for radius"),
        ("objects = 4", "objects = 4000", "objects must be from 1 to 100"),
        ("* 255.0", "* 255.0 * torch.rand(len(scenes), 1, 1)", "their own scenes and keys"),
        ("Columns(World)", "Columns", "subclass of sortofclevr.harness.World"),
    ],
)
def test_a_faulty_world_is_told_what_to_change(columns, old, new, message):
    edit(old, new)
    with pytest.raises(InputError, match=message):
        run("bayesian", suite=columns)


class Small(SortOfClevr):
    """Neither six objects nor 75 pixels, with shapes too large for int8 and cells that overhang."""

    size = 52
    radius = 6
    spacing = 13
    colors = ("red", "blue", "gray")


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("bayesian", QUICK),
        ("bayesian", {"examples": 640, "proposal": "templates", "moves": 1}),
        ("bayesian-gibbs", {"burn_in": 1, "sweeps": 4}),
        ("pixel-rules", {}),
    ],
)
def test_sort_of_clevr_in_another_size(method, params):
    assert run(method, suite=Small, data_seed=1, limit=40, params=params).accuracy[0] > 0.97


@pytest.mark.parametrize(
    ("method", "params", "needs"),
    [
        ("bayesian", {"proposal": "paper", "examples": 20, "likelihood": "blurred"}, "torch"),
        ("bayesian-pyprob", {"particles": 3}, "pyprob"),
        ("bayesian-svi", {"amortised": False, "steps": 2}, "pyro"),
    ],
)
def test_the_other_engines_run_in_another_world(method, params, needs):
    if importlib.util.find_spec(needs) is None:
        pytest.skip(f"{needs} is not installed")
    row = run(method, suite="simulated-shapes:images=2", params=params).iloc[0]
    assert row.ess >= 1 and row.zero_weight == 0
    assert method != "bayesian-pyprob" or row.accuracy == 1


def test_a_network_learns_in_another_world(columns):
    assert check("module-network", suite=columns, params={"questions_per_image": 4}).passed.all()


def test_a_worlds_settings_follow_its_name():
    name = "simulated-sort-of-clevr:images=5,size=64"
    row = run("pixel-rules", suite=name).iloc[0]
    assert (row.suite, row.images, row.accuracy) == (name, 5, 1)


def test_objects_that_cannot_fit_are_refused():
    with pytest.raises(InputError, match="do not fit"):
        run("pixel-rules", suite="simulated-sort-of-clevr:size=14")


def test_a_report_never_runs_the_file_that_a_result_names(columns, spawn):
    run("bayesian-true-scene", suite=f"{columns}:images=2")
    edit("import torch", "import torch; open('ran', 'w')")
    _, err = spawn("report").communicate()
    assert "no pictures" in err and Path("runs/report/index.html").exists()
    assert not Path("ran").exists()


def test_the_grammar_in_the_docs_works(columns, root):
    block = code_in_the_docs(root)[0]
    edit("import Scenes", "import Phrases, Rule, call, Scenes")
    edit("    def place", textwrap.indent(block, "    ") + "\n    def place")
    row = run("bayesian-true-scene", suite=f"{columns}:images=50").iloc[0]
    assert row.by_depth == {"0": 1, "1": 1, "2": 1}


def test_a_simulator_with_continuous_scenes_and_its_own_operation(root):
    suite = f"{root}/examples/simulator.py:Stars:split=validation,images=200"
    table = run(
        "bayesian-true-scene", "question-prior", suite=suite, params={"examples": 999}, jobs=2
    )
    assert table.accuracy[0] == 1 > 0.5 > table.accuracy[1]
    assert list(table.by_family[0]) == ["count", "hue"] and report().exists()
    with pytest.raises(InputError, match="one discrete choice"):
        run("bayesian", suite=suite)


def test_a_world_brings_its_own_operations(columns, root):
    edit("import Scenes", "import Phrases, Rule, call, operation, Scenes")
    edit(
        "class Columns(World):",
        f"{code_in_the_docs(root)[1]}\n"
        "class Columns(World):\n"
        "    operations = [highest]\n"
        "    def grammar(self):\n"
        "        program = call('shape', highest(call('everything')))\n"
        "        rule = Rule('Highest?', lambda: program, family='high')\n"
        "        return Phrases({'question': [rule]}, range(1))",
    )
    folder = export(f"{columns}:images=30", "out", latents=True)
    for line in map(json.loads, (folder / "test" / "metadata.jsonl").read_text().splitlines()):
        assert line["answer"] == min(line["objects"], key=lambda thing: thing["y"])["shape"]
