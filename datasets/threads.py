"""Work that releases the GIL, such as decoding or ray tracing, on several threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

MOST_THREADS = 16


def in_threads[T](work: Callable[[Any], T], items: Sequence[Any], threads: int) -> Iterator[T]:
    """In order."""
    if threads == 1 or len(items) < 2:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(min(threads, MOST_THREADS)) as pool:
        yield from pool.map(work, items)
