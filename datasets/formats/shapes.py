"""The SHAPES data set, as ronghanghu/n2nmn ships it: four files for each split."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from ..examples import Questions
from ..images.files import Cache
from ..images.sources import InMemory
from ..language.grammar import Question
from ..language.phrases import Phrases, Rule, words
from ..language.programs import UNDEFINED
from ..language.schema import call
from ..metrics.replies import Reader
from ..shapes.world import ShapesWorld, meet
from ..suites.contents import SPLIT_NAMES, Contents, Split
from ..suites.generated import Simulated
from ..task import Task, world_task
from .format import Format
from .tables import read_text

WORLD = ShapesWorld()
MAX_PIXEL_BYTES = 8 * 2**30
_IMAGES, _TEXTS, _ANSWERS, _PROGRAMS = ".input.npy", ".query_str.txt", ".output", ".query"
_STEPS = {"left_of": "left", "right_of": "right", "above": "above", "below": "below"}
# Programs such as `(is green (left_of red))` are unambiguous without their brackets.
_QUERIES = Phrases(
    {
        "question": [Rule("is {cells} {cells}", meet, family="is")],
        "cells": [
            Rule("{attribute}", partial(call, "find")),
            *(
                Rule(f"{name} {{cells}}", partial(call, "step", way))
                for name, way in _STEPS.items()
            ),
        ],
        "attribute": words(*WORLD.colors, *WORLD.shapes),
    }
)


class Shapes(Format):
    def recognises(self, path: Path) -> bool:
        return path.is_dir() and any(name.endswith((_IMAGES, _TEXTS)) for name in _files(path))

    def open(self, path: Path, cache: Cache) -> Contents:
        return _read(path)


def _read(folder: Path) -> Contents:
    """Of several train splits, such as `train.small` and `train.large`, the largest is used."""
    task = world_task(WORLD)
    files = _files(folder)
    stems = {n.removesuffix(end) for n in files for end in (_IMAGES, _TEXTS) if n.endswith(end)}
    candidates: dict[str, list[str]] = {}
    for stem in sorted(stems):
        if (name := SPLIT_NAMES.get(stem.partition(".")[0])) is None:
            raise InputError(f"{folder}: {stem} is not a train, val or test split.")
        for end in (_IMAGES, _TEXTS, *[_ANSWERS] * (name == "train")):
            if stem + end not in files:
                raise InputError(f"{folder} has no {stem}{end} to go with its other {stem} files.")
        candidates.setdefault(name, []).append(stem)
    splits: dict[str, Split] = {}
    for name, several in candidates.items():
        if name != "train" and len(several) > 1:
            raise InputError(f"{folder} has two {name} splits, {' and '.join(several)}. Keep one.")
        largest = max(several, key=lambda stem: len(_array(files[stem + _IMAGES])))
        splits[name] = _split(task, files, largest)
    return Contents(task, task.answers, splits, Simulated(world=WORLD))


def _files(folder: Path) -> dict[str, Path]:
    """By lower-case name, and without the hidden files that an archive from a Mac adds."""
    return {file.name.lower(): file for file in folder.iterdir() if not file.name.startswith(".")}


def _array(path: Path) -> np.ndarray:
    try:
        images = np.lib.format.open_memmap(path, "r")
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the images in {path}: {error}.") from None
    if images.dtype != np.uint8 or images.shape[1:] != (WORLD.size, WORLD.size, 3):
        raise InputError(
            f"{path} holds {images.dtype} of shape {images.shape}, "
            f"not uint8 of shape (N, {WORLD.size}, {WORLD.size}, 3)."
        )
    if images.nbytes > MAX_PIXEL_BYTES:
        raise InputError(f"{path} holds more than {MAX_PIXEL_BYTES >> 30} GB of pixels.")
    if not len(images):
        raise InputError(f"{path} holds no images.")
    return images


def _split(task: Task, files: Mapping[str, Path], stem: str) -> Split:
    images = _array(files[stem + _IMAGES])

    def column(end: str) -> list[tuple[str, str]] | None:
        """Each image's line, and where it stands."""
        if (path := files.get(stem + end)) is None:
            return None
        numbered = enumerate(read_text(path).splitlines(), start=1)
        lines = [(line.strip(), f"{path}, line {n}") for n, line in numbered if line.strip()]
        if len(lines) != len(images):
            raise InputError(
                f"{path} has {len(lines):,} lines for {len(images):,} images. It needs one for "
                "each, and no heading."
            )
        return lines

    texts = column(_TEXTS) or []
    by_text = cache(task.grammar.parse)
    by_query = cache(_QUERIES.parse)
    asked = []
    for (text, place), query in zip(texts, column(_PROGRAMS) or [None] * len(texts), strict=True):
        question: Question | None = by_query(query[0]) if query else by_text(text)
        if question is None:
            line, place = query or (text, place)
            raise InputError(f"{place}: {line[:80]!r} is not a question of SHAPES.")
        asked.append(replace(question, text=text))
    answers = _answers(task, column(_ANSWERS), len(asked))
    pixels = torch.from_numpy(np.array(images[..., ::-1]))  # the files are BGR
    return Split(InMemory(pixels), Questions.of(asked, torch.arange(len(asked)), answers))


def _answers(task: Task, lines: list[tuple[str, str]] | None, count: int) -> Tensor:
    if lines is None:
        return torch.full((count,), UNDEFINED)
    read = cache(Reader(task.answers).label)
    answers = []
    for line, place in lines:
        if (answer := read(line)) is None:
            raise InputError(f"{place}: the answer must be true or false, not {line[:40]!r}.")
        answers.append(task.answers.index(answer))
    return torch.tensor(answers)
