"""`export`: a suite as files that other programs read."""

import itertools
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

import torch

from ..datasets import community, folders
from ..datasets.errors import InputError, unknown
from ..datasets.examples import Examples
from ..datasets.imported import KNOWN_TASKS, Imported
from ..datasets.programs import UNDEFINED
from ..datasets.suites import MAX_IMAGES, Standard, Suite
from .files import replacing, require_writable
from .parameters import require_range
from .store import Store
from .suites import SuiteLike, open_suite

COMMUNITY_SCENES, _CPU = 9800, torch.device("cpu")


def export(
    suite: SuiteLike,
    folder: str | Path,
    *,
    format: Literal["folder", "pickle"] = "folder",
    train: int | None = None,
    answers: bool = True,
    latents: bool = False,
    data_seed: int | None = None,
    out: str | Path = "runs",
) -> Path:
    """Write a suite, with its first `train` training scenes. Returns the folder or the pickle."""
    require_range(train=(train, MAX_IMAGES))
    if format not in ("folder", "pickle"):
        raise unknown("format", format, ["folder", "pickle"])
    opened, target = open_suite(suite, Store.at(out), data_seed), Path(folder).expanduser()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} already holds files. Export into a new or empty folder.")
    if format == "pickle" and opened.task not in KNOWN_TASKS:
        raise InputError(
            f"{suite} has images or questions that are not plain Sort-of-CLEVR's, "
            "so it can only be exported as a folder."
        )
    if latents and (opened.scenes is None or opened.task.known_grammar is None):
        raise InputError(f"The scenes or programs of {suite} are not known, so it has no latents.")
    if format == "pickle" and (latents or not answers):
        raise InputError("A community pickle always has answers and never latents.")
    require_writable(target)

    splits = _splits(opened, train or (COMMUNITY_SCENES if format == "pickle" else 0))
    if format == "pickle":
        with (
            replacing(path := target / "sort-of-clevr.pickle") as partial,
            partial.open("wb") as file,
        ):
            community.write(
                file, opened.task, [map(_without_ties, batches) for batches in splits.values()]
            )
        return path
    staging = (
        target / f".{uuid.uuid4().hex}.partial"
    )  # half a split must never pass for a whole one
    try:
        for name, batches in splits.items():
            folders.write(staging / name, opened.task, batches, answers, latents)
        for name in splits:
            (staging / name).rename(target / name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return target


def _splits(suite: Suite, train: int) -> dict[str, Iterator[Examples]]:
    """A file's own splits are all kept; a built-in suite's train split is drawn."""
    if isinstance(suite, Imported):
        return {
            name: replace(suite, split=name).batches(256, _CPU)
            for name in ("train", "validation", "test")
            if name in suite.splits
        }
    assert isinstance(suite, Standard)
    stream = suite.training(0, _CPU, None).batches(1, suite.mix)
    return ({"train": itertools.islice(stream, train)} if train else {}) | {
        "test": suite.batches(256, _CPU)
    }


def _without_ties(examples: Examples) -> Examples:
    return replace(
        examples, questions=examples.questions.where(examples.questions.answers != UNDEFINED)
    )
