"""Putting a suite's questions to a method."""

import itertools
from collections.abc import Iterator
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
from ..system.progress import progress
from ..system.timing import Stopwatch
from .outputs import Columns, columns, details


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


def evaluate(
    method: Method, suite: Suite, images: int, seed: int, title: str, batch_size: int | None = None
) -> tuple[pd.DataFrame, float]:
    """What was said about each question on the first `images` images, and the seconds it took."""
    stopwatch = Stopwatch(method.device)
    said = _Table(len(suite.questions.about(slice(0, images))))
    with torch.no_grad(), progress(f"Evaluating {title}", images) as update:
        for shown in itertools.islice(batches(method, suite, images, seed, 1), 1):
            method.answer(shown.batch)  # warm-up: kernels compile and load outside the timing
        for first, examples, batch in batches(method, suite, images, seed, batch_size):
            with stopwatch:
                prediction = Prediction.of(method.answer(batch))
            extras = details(prediction, examples, suite, first)
            said.add(columns(prediction, examples, suite) | extras)
            update(first + len(examples.images), "")
    return pd.DataFrame(said.columns), stopwatch.seconds


def batches(
    method: Method, suite: Suite, images: int, seed: int, size: int | None = None
) -> Iterator[Shown]:
    learnt = [trained.vocabulary.answers for trained in method.trained.values()]
    answers = max(map(len, [suite.answers, vars(method).get("answers", ()), *learnt]))
    view, start = method.image_view(suite.task), 0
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
