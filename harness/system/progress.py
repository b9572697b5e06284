"""Messages and progress, on standard error."""

import multiprocessing
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

LINE_SECONDS = 10


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(title: str, total: int, done: int = 0) -> Iterator[Callable[[int, str], None]]:
    """Gives `update(done, remark)`. A terminal gets a bar; logs and workers, a line at times."""
    if sys.stderr.isatty() and multiprocessing.parent_process() is None:
        from rich import progress as bars
        from rich.console import Console

        display = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(20),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(),
            bars.TextColumn("left {task.fields[remark]}", markup=False),
            console=Console(stderr=True),
            transient=True,
        )
        with display:
            bar = display.add_task(title, total=total, completed=done, remark="")
            yield lambda now, remark: display.update(bar, completed=now, remark=remark)
        return

    started = last = time.monotonic()

    def update(now: int, remark: str) -> None:
        nonlocal last
        if time.monotonic() - last >= LINE_SECONDS:
            last = time.monotonic()
            left = timedelta(seconds=round((last - started) * (total - now) / (now - done)))
            say(f"{title}: {now / total:.0%}, {left} left {remark}".rstrip())

    yield update
