"""Training streams: examples without end, apart from every test and validation scene."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import torch
from torch import Tensor

from .. import streams
from ..devices import CPU
from ..errors import Unsupported
from ..examples import Examples, Mix, Questions
from ..images.sources import Images, Rendered
from ..images.views import BLIND, USUAL, View
from ..scenes import Scenes
from ..task import Task
from .sampling import draw_questions

MAX_BYTES = 8 * 2**30
TRAIN_SCENES = 9800  # as many as the published data set has
_TRIES = 4
_BLOCK = 2048  # scenes are sampled and labelled about this many at a time, then handed out


class TrainingStream(Protocol):
    def batches(
        self, size: int, mix: Mix, first: int = 0, view: View = USUAL
    ) -> Iterator[Examples]:
        """Batches of `size` images, starting at batch number `first`."""
        ...

    def first(self, questions: int, mix: Mix, view: View) -> Examples:
        """So many questions, or all that there are, each of them once."""
        ...

    def fixed(self, mix: Mix) -> "FixedStream":
        """Its scenes as a train split: a simulator's first `scenes`, with questions drawn once."""
        ...


@dataclass(frozen=True)
class SimulatedStream:
    """Scene k depends only on the seed and k, so training can resume anywhere.

    Examples are drawn on the CPU, which a GPU then has no need to wait for, nor it for the GPU.
    """

    task: Task
    sample: Callable[[Tensor], Scenes]  # from keys
    seed: int
    device: torch.device
    scenes: int | None = None  # if set, draw with replacement from only the first so many

    def batches(
        self, size: int, mix: Mix, first: int = 0, view: View = USUAL
    ) -> Iterator[Examples]:
        block = size * max(1, _BLOCK // size)
        # Blocks start in the same places from any `first`, since questions may depend on the block.
        for start in itertools.count(first * size // block * block, block):
            places = torch.arange(start, start + block)
            numbers = places
            if self.scenes is not None:
                numbers = streams.integers(streams.fold(self._key("revisit"), places), self.scenes)
            keys = streams.fold(self._key("scenes"), numbers)
            task = self.task
            scenes = self.sample(keys)
            questions = draw_questions(
                task, task.taught_grammar, scenes, self._key("questions"), places, mix
            )
            for row in range(max(0, first * size - start), block, size):
                rows = slice(row, row + size)
                blank = torch.empty(size, 0, 0, 3, dtype=torch.uint8)
                images = blank if view == BLIND else task.observe(scenes[rows], keys[rows])
                yield Examples(view.of(images), scenes[rows], questions.about(rows)).to(self.device)

    def first(self, questions: int, mix: Mix, view: View) -> Examples:
        size = -(-questions // mix.questions)
        for _ in range(_TRIES):  # a scene may not have as many questions as the mix asks for
            examples = next(self.batches(size, mix, view=view))
            if (found := len(examples.questions)) >= questions:
                return examples.first(questions)
            size = math.ceil(1.05 * size * questions / max(found, size))
        return next(self.batches(size, mix, view=view))

    def fixed(self, mix: Mix) -> "FixedStream":
        count = self.scenes or TRAIN_SCENES
        whole = replace(self, device=CPU, scenes=None)
        drawn = next(whole.batches(count, mix, view=BLIND))
        scenes = drawn.latents
        keys = streams.fold(self._key("scenes"), torch.arange(count))
        images = Rendered(lambda rows: self.task.observe(scenes[rows], keys[rows]), scenes.arrays)
        return FixedStream(images, drawn.questions, self.seed, self.device)

    def _key(self, purpose: str) -> int:
        return streams.key("train", purpose, self.seed)


@dataclass(frozen=True)
class FixedStream:
    """A file's train split: images drawn with replacement, each with some of its own questions."""

    images: Images
    questions: Questions
    seed: int
    device: torch.device
    scenes: int | None = None

    def batches(
        self, size: int, mix: Mix, first: int = 0, view: View = USUAL
    ) -> Iterator[Examples]:
        images, counts = self.questions.image_of.unique_consecutive(return_counts=True)
        starts = counts.cumsum(0) - counts
        usable = len(images[: self.scenes])
        stream = streams.key("train", "file", self.seed)
        for start in itertools.count(first * size, size):
            keys = streams.fold(stream, torch.arange(start, start + size))
            drawn = streams.integers(keys, usable)
            order = streams.split(keys, int(counts[drawn].max())).argsort(dim=1)
            real = order < counts[drawn, None]
            image_of, place = (real & (real.cumsum(1) <= mix.questions)).nonzero(as_tuple=True)
            rows = starts[drawn][image_of] + order[image_of, place]
            yield self.examples(images[drawn], rows, image_of, view)

    def fixed(self, mix: Mix) -> "FixedStream":
        _, counts = self.questions.image_of.unique_consecutive(return_counts=True)
        rows = torch.arange(int(counts[: self.scenes].sum()))
        return replace(self, questions=self.questions.where(rows), scenes=None)

    def examples(self, images: Tensor, rows: Tensor, image_of: Tensor, view: View) -> Examples:
        """Those images and those questions. `image_of` counts within the batch."""
        questions = replace(self.questions.where(rows), image_of=image_of)
        return Examples(self.images.load(images, view), None, questions).to(self.device)

    def first(self, questions: int, mix: Mix, view: View) -> Examples:
        rows = torch.arange(min(questions, len(self.questions)))
        images, image_of = self.questions.image_of[rows].unique_consecutive(return_inverse=True)
        if self.images.load(images[:1], view).numel() * len(images) > MAX_BYTES:
            raise Unsupported(
                f"it would be given more than {MAX_BYTES >> 30} GB of pixels at once. Lower its "
                "examples, or have its image_view ask for smaller images."
            )
        return self.examples(images, rows, image_of, view)


class Epochs:
    """Passes over a train split, each with every question once, in an order of its own.

    An image's questions are cut into groups of at most `most`, and a batch has about `size` groups.
    An epoch's batches differ by one group at most, so that the last is never tiny.
    """

    def __init__(self, stream: FixedStream, size: int, most: int) -> None:
        self.stream = stream
        self.questions = len(stream.questions)
        self.image_of = stream.questions.image_of
        place = torch.arange(self.questions) - torch.searchsorted(self.image_of, self.image_of)
        self.starts = (place % most == 0).nonzero()[:, 0]
        self.sizes = self.starts.diff(append=torch.tensor([self.questions]))
        self.steps = math.ceil(len(self.starts) / size)

    def batches(self, first: int, view: View) -> Iterator[Examples]:
        for epoch in itertools.count(first // self.steps):
            shuffled = self._shuffle("questions", epoch, self.questions)
            rows = shuffled[self.image_of[shuffled].argsort(stable=True)]
            batches = self._shuffle("groups", epoch, len(self.starts)).tensor_split(self.steps)
            for groups in batches[max(0, first - epoch * self.steps) :]:
                starts, sizes = self.starts[groups], self.sizes[groups]
                image_of, place = (torch.arange(int(sizes.max())) < sizes[:, None]).nonzero().T
                own = rows[starts[image_of] + place]
                yield self.stream.examples(self.image_of[starts], own, image_of.contiguous(), view)

    def _shuffle(self, what: str, epoch: int, count: int) -> Tensor:
        key = streams.key("train", what, self.stream.seed, epoch)
        return streams.fold(key, torch.arange(count)).argsort()
