"""`export`: a suite as files that other programs read."""

import itertools
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

import torch

from ...datasets.errors import InputError, unknown
from ...datasets.examples import Examples
from ...datasets.formats import community, folders
from ...datasets.language.programs import UNDEFINED
from ...datasets.suites import origins
from ...datasets.suites.stored import KNOWN_TASKS, Imported
from ...datasets.suites.suite import MAX_IMAGES, Standard, Suite
from ..contract.parameters import require_range
from ..running.opening import SuiteLike, open_suite, origin_text
from ..running.store import Store
from ..system.files import require_writable, writing
from ..system.isolation import isolated

COMMUNITY_SCENES, PICKLE = 9800, "sort-of-clevr.pickle"
_CPU = torch.device("cpu")


@isolated()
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
    """Write a suite, with its first `train` training scenes. Returns the folder or the pickle.

    `answers=False` withholds those of the test split.
    """
    require_range(train=(train, MAX_IMAGES))
    if format not in ("folder", "pickle"):
        raise unknown("format", format, ["folder", "pickle"])
    opened, target = open_suite(suite, Store.at(out), data_seed), Path(folder).expanduser()
    unfinished = set(target.glob(".*.partial"))  # what a killed export left
    if target.exists() and (not target.is_dir() or set(target.iterdir()) - unfinished):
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
    splits = _splits(opened, train, COMMUNITY_SCENES if format == "pickle" else 0)
    require_writable(target)
    for leftover in unfinished:
        shutil.rmtree(leftover, ignore_errors=True)

    staging = target / f".{uuid.uuid4().hex}.partial"  # half a split must never pass for a whole
    try:
        with writing(target):
            staging.mkdir()
            if format == "pickle":
                with (staging / PICKLE).open("wb") as file:
                    community.write(file, opened.task, [map(_untied, b) for b in splits.values()])
            for name, batches in splits.items() if format == "folder" else ():
                # Hugging Face's loader needs the same columns in every split.
                withheld = "empty" if len(splits) > 1 else "absent"
                shown = "given" if answers or name != "test" else withheld
                folders.write(staging / name, opened, batches, shown, latents)
            if origin := origin_text(opened):
                origins.write_note(staging / "test" if format == "folder" else staging, origin)
            for written in sorted(staging.iterdir(), reverse=True):  # the test split last
                written.rename(target / written.name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return target / PICKLE if format == "pickle" else target


def _splits(suite: Suite, train: int | None, usual: int) -> dict[str, Iterator[Examples]]:
    """A file's own splits are all kept. Where it has no train split, one is drawn."""
    splits: dict[str, Iterator[Examples]] = {}
    own = suite.contents.splits if isinstance(suite, Imported) else {}
    if "train" not in own and (images := train or usual):
        teacher = suite.teacher("answers")
        assert isinstance(teacher, Standard)
        stream = teacher.training(0, _CPU, None).batches(1, teacher.mix)
        splits["train"] = itertools.islice(stream, images)
    if not isinstance(suite, Imported):
        return splits | {"test": suite.batches(256, _CPU)}
    for name in (name for name in ("train", "validation", "test") if name in own):
        most = train if name == "train" else None
        splits[name] = replace(suite, split=name, most=most).batches(256, _CPU)
    return splits


def _untied(examples: Examples) -> Examples:
    return replace(
        examples, questions=examples.questions.where(examples.questions.answers != UNDEFINED)
    )
