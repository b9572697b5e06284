"""Putting a suite's questions to a method."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ...datasets import streams
from ...datasets.examples import Examples
from ...datasets.suites.suite import Suite
from ..contract.method import Batch, Method, Oracle, OracleBatch
from ..contract.prediction import Prediction
from ..system import machine
from ..system.progress import progress, say
from ..system.timing import Stopwatch
from ..training.features import precompute
from .outputs import Columns, answer_columns, columns, details
from .resuming import Bookmark, Done


class Shown(NamedTuple):
    first: int  # the number of its first image in the suite
    examples: Examples
    batch: Batch


class _Table:
    """Filled in place. Small arrays kept from each batch would pin the large ones' memory."""

    def __init__(self, rows: int) -> None:
        self.rows, self.filled = rows, 0
        self.columns: Columns = {}

    def add(self, batch: Columns) -> None:
        own = slice(self.filled, self.filled + len(batch["answer"]))
        for name, cells in batch.items():
            if name not in self.columns:
                empty = np.nan if cells.dtype.kind == "f" else None
                self.columns[name] = np.full(self.rows, empty, cells.dtype)
            self.columns[name][own] = cells
        self.filled = own.stop

    @property
    def so_far(self) -> Columns:
        return {name: cells[: self.filled] for name, cells in self.columns.items()}


def evaluate(
    method: Method,
    suite: Suite,
    images: int,
    seed: int,
    title: str,
    batch_size: int | None = None,
    unfinished: Path | None = None,
) -> tuple[pd.DataFrame, float]:
    """What was said about each question on the first `images` images, and the seconds it took.

    It carries on from `unfinished` if that exists, and keeps it current.
    """
    precompute(method.image_view(suite.task), suite.source, range(images), method.device)
    stopwatch = Stopwatch(method.device)
    image_of = suite.questions.about(slice(0, images)).image_of
    said = _Table(len(image_of))
    conditions = {
        # These stand in for what no identity follows, such as a file that no parameter names.
        "the first answers": _warm_up(method, suite, images, seed),
        # These change the time, and perhaps the rounding.
        "the batch size": batch_size,
        "the machine or its threads": machine.describe(method.device),
    }
    bookmark = unfinished and Bookmark(unfinished, conditions, method.device)
    if bookmark and (done := bookmark.resume()):
        said.add(done.said)
        stopwatch.seconds = done.seconds
        say(f"Resuming after question {said.filled:,} of {said.rows:,}.")

    remaining = _after(said.filled, batches(method, suite, images, seed, batch_size))
    start = int(image_of[said.filled - 1]) if said.filled else 0
    with torch.no_grad(), progress(f"Evaluating {title}", images, start) as update:
        for first, examples, batch in remaining:
            with stopwatch:
                prediction = Prediction.of(method.answer(batch))
            extras = details(prediction, examples, suite, first)
            said.add(columns(prediction, examples, suite) | extras)
            if bookmark and bookmark.due:
                bookmark.save(Done(said.so_far, stopwatch.seconds))
            update(first + len(examples.images), "")
    return pd.DataFrame(said.columns), stopwatch.seconds


@torch.no_grad()
def _warm_up(method: Method, suite: Suite, images: int, seed: int) -> dict[str, list]:
    """Kernels compile and load outside the timing. Returns what it said about the first image."""
    if (shown := next(batches(method, suite, images, seed, 1), None)) is None:
        return {}
    prediction = Prediction.of(method.answer(shown.batch))
    said = answer_columns(prediction, shown.examples.questions.texts, suite)
    return {name: cells.tolist() for name, cells in said.items()}


def _after(questions: int, every: Iterable[Shown]) -> Iterator[Shown]:
    for shown in every:
        if questions <= 0:
            yield shown
        questions -= len(shown.examples.questions)


def batches(
    method: Method, suite: Suite, images: int, seed: int, size: int | None = None
) -> Iterator[Shown]:
    learnt = [trained.vocabulary.answers for trained in method.trained.values()]
    answers = max(map(len, [suite.answers, vars(method).get("answers", ()), *learnt]))
    view = method.image_view(suite.task)
    start = 0
    for whole in suite.batches(size or method.images_per_batch(), method.device, images, view):
        for offset, examples in whole.parts(answers):
            if len(examples.questions):  # where answers are balanced, an image may be asked nothing
                seeds = image_seeds(seed, start + offset, len(examples.images))
                yield Shown(start + offset, examples, show(method, examples, seeds))
        start += len(whole.images)


def image_seeds(seed: int, start: int, count: int) -> Tensor:
    return streams.fold(streams.key("method", seed), torch.arange(start, start + count))


def show(method: Method, examples: Examples, seeds: Tensor) -> Batch:
    """The only way from examples to a method: no answers, and latents for oracles alone."""
    questions = examples.questions
    seeds = seeds.to(examples.images.device)
    seen = examples.images, list(questions.texts), questions.image_of.clone(), seeds
    if not isinstance(method, Oracle):
        return Batch(*seen)
    every_row = torch.arange(len(seeds), device=seeds.device)  # a copy, not a view of the suite
    scenes = examples.latents[every_row] if "scenes" in method.shown else None
    programs = list(questions.programs) if "programs" in method.shown else None
    return OracleBatch(*seen, scenes, programs)
