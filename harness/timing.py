"""The one way that time is measured."""

import time
from dataclasses import dataclass

import torch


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
