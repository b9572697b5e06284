"""The rules that keep the packages apart, and what the wheel holds."""

import ast
import shutil
import subprocess
import sys
import zipfile

LEVELS = {"datasets": 0, "reports": 0, "harness": 1, "baselines": 2, "bayesian": 2}


def imports(root):
    for package in LEVELS:
        for file in (root / package).glob("*.py"):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.ImportFrom) and node.level == 2:
                    for alias in node.names:
                        yield package, file, f"{node.module or ''}.{alias.name}".strip(".")


def test_imports_run_downward_only(root):
    found = list(imports(root))
    assert found
    for package, file, name in found:
        other = name.partition(".")[0]
        assert other == package or LEVELS[other] < LEVELS[package], (file, name)


def test_methods_never_import_the_suites(root):
    used = {name for package, _, name in imports(root) if LEVELS[package] == 2}
    assert used and not [name for name in used if "suites" in name]


def test_help_loads_no_heavy_library():
    program = (
        "import sys; from sortofclevr.harness import cli\n"
        "cli.app(['--help'], standalone_mode=False)\n"
        "print('loaded:', *sorted({'torch', 'pandas', 'numpy'} & sys.modules.keys()), end='')"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "Usage" in printed and printed.endswith("loaded:")


def test_wheel_holds_one_name_and_small_weights(root, tmp_path):
    ignored = shutil.ignore_patterns(".*", "build", "runs", "*.egg-info", "__pycache__")
    shutil.copytree(root, "source", ignore=ignored)
    pip = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "./source"], check=True)
    files = zipfile.ZipFile(next(tmp_path.glob("*.whl"))).infolist()
    tops = {file.filename.partition("/")[0] for file in files}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"sortofclevr"}
    sizes = [file.file_size for file in files if file.filename.endswith(".safetensors")]
    assert len(sizes) >= 3 and max(sizes) <= 2e6 and sum(sizes) <= 20e6
