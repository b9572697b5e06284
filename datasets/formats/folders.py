"""Folders of images with a metadata file, as Hugging Face's imagefolder loader opens them."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor

from ..errors import InputError
from ..examples import Examples, Questions
from ..images import read_image, write_image
from ..language.grammar import KINDS, UNTAGGED, Kind, Question
from ..language.programs import UNDEFINED
from ..metrics.labels import spelling
from ..sort_of_clevr.recovery import recover_scenes
from ..sort_of_clevr.world import SortOfClevr
from ..suites.contents import MAX_PIXEL_BYTES, Contents, Split, SplitName
from ..suites.generated import Programs
from ..suites.stored import KNOWN_TASKS
from ..suites.suite import Suite
from ..task import Task
from .metadata import Row, gather


def read(folder: Path) -> Contents:
    rows, remarks = gather(folder)
    images = _images(
        {name: list(dict.fromkeys(row.image for row in split)) for name, split in rows.items()}
    )
    labels: dict[str, int] = {}
    splits: dict[SplitName, Split] = {
        name: Split(images[name], None, _questions(split, labels)) for name, split in rows.items()
    }
    height, width = next(iter(images.values())).shape[1:3]
    task = Task(None, None, (), (height, width))
    return _recognised(Contents(task, tuple(labels), splits, tuple(remarks)))


def _recognised(contents: Contents) -> Contents:
    """With the simulator's scenes if it drew every image, and a grammar that has every text."""
    task, world = contents.task, SortOfClevr()
    for known in (*KNOWN_TASKS, Programs().task):
        if parsed := contents.parsed(known.grammar.parse):
            contents, task = (
                parsed,
                replace(task, known_grammar=known.grammar, answers=known.answers),
            )
            break
    if task.image_size == (world.size, world.size):
        splits = {}
        for name, split in contents.splits.items():
            scenes, verified = recover_scenes(split.pictures(task, slice(None)), world)
            splits[name] = Split(None, scenes, split.questions) if verified.all() else None
        if all(splits.values()):
            contents, task = replace(contents, splits=splits), replace(task, known_world=world)
    return contents.under(task)


def _images(files: Mapping[SplitName, Sequence[Path]]) -> dict[SplitName, Tensor]:
    first = next(iter(files.values()))[0]
    shape, images = read_image(first).shape, {}
    if shape.numel() * sum(map(len, files.values())) > MAX_PIXEL_BYTES:
        raise InputError(
            f"The images hold more than {MAX_PIXEL_BYTES >> 30} GB of pixels. Shrink them."
        )
    for name, paths in files.items():
        images[name] = torch.empty(len(paths), *shape, dtype=torch.uint8)
        for n, path in enumerate(paths):
            if (image := read_image(path)).shape != shape:
                sizes = [f"{s[1]}×{s[0]}" for s in (image.shape, shape)]
                raise InputError(
                    f"{path} is {sizes[0]}, but {first} is {sizes[1]}. Give them one size."
                )
            images[name][n] = image
    return images


def _questions(rows: Sequence[Row], labels: dict[str, int]) -> Questions:
    """`labels` numbers each answer, and gains those that are new."""
    numbers = {path: n for n, path in enumerate(dict.fromkeys(row.image for row in rows))}
    order = sorted(range(len(rows)), key=lambda n: numbers[rows[n].image])
    kinds: dict[str, Kind] = {_squeezed(kind): kind for kind in KINDS}
    families: dict[str, str] = {}
    asked, ids, answers = [], [], []
    for n in order:
        row = rows[n]
        family = " ".join((row.text("family") or UNTAGGED["family"]).lower().split())
        family = families.setdefault(_squeezed(family), family)
        kind = kinds.get(_squeezed(row.text("kind") or ""), "other")
        asked.append(Question(row.text("question") or "", None, family, (), kind))
        ids.append(row.text("question_id") or str(n))
        label = row.text("answer") or row.text("answers")
        answers.append(labels.setdefault(spelling(label), len(labels)) if label else UNDEFINED)
    if len(set(ids)) < len(ids):
        repeated = next(id_ for id_, count in Counter(ids).items() if count > 1)
        raise InputError(
            f"The question_id {repeated} is used more than once in {rows[0].image.parent}."
        )
    image_of = torch.tensor([numbers[rows[n].image] for n in order])
    return Questions(asked, image_of, torch.tensor(answers), ids)


def _squeezed(tag: str) -> str:
    return re.sub(r"[\s_-]+", "", tag.lower())


def write(
    folder: Path,
    suite: Suite,
    batches: Iterable[Examples],
    answers: Literal["given", "empty", "absent"],
    latents: bool,
) -> None:
    """One split: a PNG for each image, and a line of metadata.jsonl for each question."""
    folder.mkdir(parents=True)
    images = lines = 0
    with (folder / "metadata.jsonl").open("w", encoding="utf-8") as metadata:
        for batch in batches:
            names = [f"{images + n:06}.png" for n in range(len(batch.images))]
            for name, image in zip(names, batch.images, strict=True):
                write_image(folder / name, image)
            objects = suite.task.world.describe(batch.latents) if latents else []
            questions = batch.questions
            rows = zip(
                questions.asked,
                questions.image_of.tolist(),
                questions.answers.tolist(),
                strict=True,
            )
            for n, (question, image, answer) in enumerate(rows):
                id_ = questions.ids[n] if questions.ids else lines + n
                line = {"file_name": names[image], "question_id": id_, "question": question.text}
                if answers != "absent":
                    withheld = answers == "empty" or answer == UNDEFINED
                    line["answer"] = "" if withheld else suite.answers[answer]
                line |= {"family": question.family, "kind": question.kind}
                if latents:
                    line |= {"program": str(question.program), "objects": objects[image]}
                metadata.write(json.dumps(line) + "\n")
            images, lines = images + len(names), lines + len(questions)
