"""Speed and memory targets: `tox -e bench`, on an idle machine. A peer is timed in the same run."""

import os
import subprocess
import sys
import time

import pytest

FINDINGS = []


@pytest.fixture
def note():
    return FINDINGS.append


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("findings")
    for line in FINDINGS:
        terminalreporter.write_line(line)


@pytest.fixture
def rate(benchmark):
    """A case's items a second, under pytest-benchmark."""

    def timed(case, rounds=5, iterations=1):
        benchmark.pedantic(case.run, rounds=rounds, iterations=iterations, warmup_rounds=1)
        return case.items / benchmark.stats["median"]

    return timed


@pytest.fixture
def command(tmp_path):
    """Runs the command line from a cold start. Gives seconds, peak megabytes and its output."""
    # A small launcher, since a child's peak memory starts from its parent's.
    launcher = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )

    def run(line):
        words = [sys.executable, "-c", launcher, sys.executable, "-m", "sortofclevr.harness"]
        started = time.perf_counter()
        done = subprocess.run([*words, *line.split()], cwd=tmp_path, capture_output=True, text=True)
        seconds = time.perf_counter() - started
        assert done.returncode == 0, done.stderr
        output, _, peak = done.stdout.strip().rpartition("\n")
        return seconds, int(peak) / (1e6 if os.uname().sysname == "Darwin" else 1e6 / 1024), output

    return run


@pytest.fixture
def within(command, note):
    def timed(line, seconds, megabytes=2000, title=None):
        took, peak, output = command(line)
        note(f"{title or line}: {took:.2f} s, {peak:,.0f} MB")
        assert took <= seconds and peak <= megabytes
        return output

    return timed
