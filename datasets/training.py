"""The training stream: fresh scenes without end, apart from every test and validation scene."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import torch

from . import streams
from .examples import Examples, Mix, draw_questions
from .task import Task

_BLOCK = 2048  # scenes are sampled and labelled about this many at a time, then handed out


@dataclass(frozen=True)
class TrainingStream:
    """Scene k depends only on the seed and k, so training can resume anywhere."""

    task: Task
    seed: int
    device: torch.device
    scenes: int | None = None  # if set, draw with replacement from only the first so many

    def batches(self, size: int, mix: Mix, first: int = 0) -> Iterator[Examples]:
        """Batches of `size` images, starting at batch number `first`."""
        block = size * max(1, _BLOCK // size)
        for start in itertools.count(first * size, block):
            places = torch.arange(start, start + block, device=self.device)
            numbers = places
            if self.scenes is not None:
                numbers = streams.integers(streams.fold(self._key("revisit"), places), self.scenes)
            scenes = self.task.sample(streams.fold(self._key("scenes"), numbers))
            questions = draw_questions(self.task, scenes, self._key("questions"), places, mix)
            for row in range(0, block, size):
                rows = slice(row, row + size)
                yield Examples(self.task.render(scenes[rows]), scenes[rows], questions.about(rows))

    def _key(self, purpose: str) -> int:
        return streams.key("train", purpose, self.seed)
