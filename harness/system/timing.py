"""The one way that time is measured."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch

SAMPLE_SECONDS, LEAST_REPEATS, MOST_REPEATS = 0.02, 3, 25


@dataclass
class Stopwatch:
    """Adds up the wall time spent inside `with`, waiting for the GPU at both ends."""

    device: torch.device
    seconds: float = 0.0

    def __enter__(self) -> None:
        self._started = self._now()

    def __exit__(self, *_: object) -> None:
        self.seconds += self._now() - self._started

    def _now(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return time.perf_counter()


@dataclass(frozen=True)
class Timing:
    seconds: float  # the median for one call
    spread: float  # the interquartile range, as a fraction of the median
    repeats: int


def measure(work: Callable[[], object], device: torch.device, seconds: float = 0.5) -> Timing:
    """Warm up, then repeat for about `seconds`. Quick calls are timed many at a time."""

    def sample(calls: int) -> float:
        with (stopwatch := Stopwatch(device)):
            for _ in range(calls):
                work()
        return stopwatch.seconds / calls

    work()
    first = sample(1)
    calls = max(1, round(SAMPLE_SECONDS / first))
    repeats = min(MOST_REPEATS, max(LEAST_REPEATS, round(seconds / (calls * first))))
    samples = [sample(calls) for _ in range(repeats)]
    low, median, high = statistics.quantiles(samples, method="inclusive")
    return Timing(median, (high - low) / median, repeats)
