"""Keeping what a plug-in prints, and its `sys.exit`, away from the results."""

import io
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from ...datasets.errors import InputError


class Exited(RuntimeError):
    """A plug-in called `sys.exit`. That is its own failure, like any other exception."""


@contextmanager
def no_exit() -> Iterator[None]:
    try:
        yield
    except SystemExit as stop:
        *_, (frame, _) = traceback.walk_tb(stop.__traceback__)
        if frame.f_globals.get("__name__", "").startswith("submitit."):
            raise  # its signal handler has requeued the job, which must now end
        failure = Exited(f"it called sys.exit({stop.code!r})")
        raise failure.with_traceback(stop.__traceback__) from None


@contextmanager
def isolated() -> Iterator[None]:
    """Around anything that runs a plug-in. Its prints go to standard error."""
    stream = sys.stderr
    if stream is not None and stream is sys.__stderr__:  # one of its own, to close or wrap at will
        stream = open(2, "w", 1, stream.encoding, "backslashreplace", closefd=False)  # noqa: SIM115
    try:
        with redirect_stdout(stream), no_exit():
            yield
    except Exited as error:
        raise InputError(f"A plug-in failed: {error}.") from error


@contextmanager
def results_only() -> Iterator[None]:
    """For the command line: standard output is UTF-8, and out of reach of any subprocess."""
    if isinstance(sys.stderr, io.TextIOWrapper) and not sys.stderr.isatty():
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")
    results = os.dup(1)
    os.dup2(2, 1)
    with (
        os.fdopen(results, "w", encoding="utf-8", errors="backslashreplace") as out,
        redirect_stdout(out),
    ):
        yield
