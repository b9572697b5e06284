"""The rules that keep the rooms apart, and what the wheel holds."""

import ast
import graphlib
import importlib.util
import re
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import entry_points, version

import pytest

from sortofclevr import harness as api

# From the top down. A room imports only from lower floors; those on one floor never meet.
FLOORS = [
    ["baselines.module_network", "baselines.vlm"],
    ["baselines", "bayesian", "bayesian.engines"],
    ["baselines.layers", "bayesian.methods", "bayesian.reference"],
    ["bayesian.solver"],
    ["bayesian.clevr", "bayesian.parts"],
    ["bayesian.answers", "bayesian.language", "bayesian.proposals", "bayesian.scenes"],
    ["harness.__main__"],
    ["harness.cli"],
    ["harness"],
    ["harness.commands"],
    ["harness.running"],
    ["harness.training"],
    ["harness.plugins"],
    ["harness.contract", "harness.system"],
    ["reports.page", "reports.audits", "reports.timings"],
    ["reports.figures"],
    ["reports.tables"],
    ["reports", "datasets.formats"],
    ["datasets.sort_of_clevr", "datasets.shapes", "datasets.clevr"],
    ["datasets.suites"],
    ["datasets.examples", "datasets.task", "datasets.metrics"],
    ["datasets.worlds"],
    ["datasets.images", "datasets.language", "datasets.prior"],
    ["datasets.scenes"],
    [
        "datasets.devices",
        "datasets.errors",
        "datasets.fields",
        "datasets.packing",
        "datasets.streams",
        "datasets.threads",
    ],
]
FLOOR = {room: floor for floor, rooms in enumerate(FLOORS) for room in rooms}
PACKAGES = ["baselines", "bayesian", "datasets", "harness", "reports"]
METHODS = ("baselines", "bayesian")


@pytest.fixture(scope="module")
def graph(root):
    """Each module's imports of the others, wherever in it they stand."""
    files = [
        file
        for package in PACKAGES
        for file in (root / package).rglob("*.py*")
        if file.suffix in (".py", ".pyi")
    ]
    modules = {file: ".".join(file.relative_to(root).with_suffix("").parts) for file in files}
    graph = {name.removesuffix(".__init__"): set() for name in modules.values()}
    for file, name in modules.items():
        for node in ast.walk(ast.parse(file.read_bytes())):
            targets = [[alias.name] for alias in node.names] if isinstance(node, ast.Import) else []
            if isinstance(node, ast.ImportFrom):
                package = f"sortofclevr.{name}".rpartition(".")[0]
                source = importlib.util.resolve_name(
                    "." * node.level + (node.module or ""), package
                )
                targets = [[f"{source}.{alias.name}", source] for alias in node.names]
            for choices in targets:
                own = [
                    c.removeprefix("sortofclevr.") for c in choices if c.startswith("sortofclevr.")
                ]
                graph[name.removesuffix(".__init__")].update([c for c in own if c in graph][:1])
    assert "datasets.language.executor" in graph["datasets.task"]
    return graph


def room(module):
    return max((r for r in FLOOR if f"{module}.".startswith(f"{r}.")), key=len)


def reached(graph, starts):
    found, waiting = set(), list(starts)
    while waiting:
        if (module := waiting.pop()) not in found:
            found.add(module)
            waiting += graph[module]
    return found


def test_there_is_no_circle_of_imports(graph):
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


def test_imports_run_downward_only(graph):
    edges = {(room(module), room(other)) for module in graph for other in graph[module]}
    assert [(a, b) for a, b in edges if a != b and FLOOR[a] >= FLOOR[b]] == []
    packages = {(a.partition(".")[0], b.partition(".")[0]) for a, b in edges}
    assert not packages & {METHODS, METHODS[::-1], ("reports", "datasets")}


def test_no_method_can_import_anything_that_holds_answers(graph):
    holders = {
        m for m in graph if reached(graph, [m]) & {"datasets.suites.suite", "reports.results"}
    }
    holders |= {m for m in graph if room(m) in ("datasets.suites", "datasets.formats")}
    assert {"datasets.sort_of_clevr.suites", "harness.running.store", "harness"} <= holders
    assert not reached(graph, [m for m in graph if m.startswith(METHODS)]) & holders


def test_the_harness_and_the_reports_name_no_method_world_or_family(graph, root):
    general = [m for m in graph if m.startswith(("harness.", "reports"))]
    particular = ("datasets.sort_of_clevr", "datasets.shapes", "datasets.clevr")
    assert not [m for m in general if any(other.startswith(particular) for other in graph[m])]
    groups = (
        entry_points(group=f"sortofclevr.{kind}") for kind in ("methods", "worlds", "renderers")
    )
    names = {name for group in groups for name in group.names} - {
        "torch",
        "bilinear",
    }  # a library, and a filter
    names |= {"closest", "furthest", "on-band", "obtuse", "square", "circle"}
    for file in [*(root / "harness").rglob("*.py"), *(root / "reports").rglob("*.py")]:
        nodes = ast.walk(ast.parse(file.read_bytes()))
        assert not names & {n.value for n in nodes if isinstance(n, ast.Constant)}, file


def test_every_public_name_of_the_first_release_is_there():
    released = """InputError Unsupported Phrases Rule call Renderer ABSENT Scenes SortOfClevr ask
        Independent World audit bench_methods bench_particles bench_renderers list_methods check
        Batch Fitted Method Oracle OracleBatch Posterior Prediction export Network Recipe report
        predictions results MethodsFailed run score Vocabulary"""
    assert set(released.split()) <= {name for name in api.__all__ if getattr(api, name)}


def test_the_version_is_the_one_to_cite(harness, root):
    cited = re.search(r"(?m)^version: (.*)", (root / "CITATION.cff").read_text())[1]
    assert harness("--version").out == f"harness {cited}\n"
    assert cited == version("sort-of-clevr-harness")


def test_help_loads_no_heavy_library():
    program = (
        "import sys; from sortofclevr.harness import cli\n"
        "cli.app(['--help'], standalone_mode=False)\n"
        "print('loaded:', *sorted({'torch', 'pandas', 'numpy'} & sys.modules.keys()), end='')"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "Usage" in printed and printed.endswith("loaded:")


def test_wheel_holds_one_name_every_room_and_small_weights(root, tmp_path, graph):
    ignored = shutil.ignore_patterns(".*", "build", "runs", "*.egg-info", "__pycache__")
    shutil.copytree(root, "source", ignore=ignored)
    pip = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "./source"], check=True)
    files = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).infolist()
    tops = {file.filename.partition("/")[0] for file in files}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"sortofclevr"}
    assert sum(file.filename.endswith(".py") for file in files) == len(graph)
    sizes = [file.file_size for file in files if file.filename.endswith(".safetensors")]
    assert len(sizes) >= 3 and max(sizes) <= 4e6 and sum(sizes) <= 45e6
