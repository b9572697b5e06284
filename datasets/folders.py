"""Folders of images with a metadata file, as Hugging Face's imagefolder loader opens them."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from .answers import normalise
from .errors import InputError
from .examples import Examples, Questions
from .images import read_image, write_image
from .imported import KNOWN_TASKS, MAX_PIXEL_BYTES, SPLIT_NAMES, Split, SplitName
from .programs import UNDEFINED
from .questions import KINDS, Grammar, Question
from .records import Record, read_records
from .recovery import recover_scenes
from .simulated import Programs
from .sort_of_clevr import SortOfClevr
from .task import Task


class _Row(NamedTuple):
    image: Path
    values: dict[str, str | None]


def read(folder: Path) -> tuple[Task, dict[SplitName, Split]]:
    rows = _gather(folder)
    every = [row.values for split in rows.values() for row in split]
    texts = {values["question"] or "" for values in every}
    known = next(
        (t for t in (*KNOWN_TASKS, Programs().task) if all(map(t.grammar.parse, texts))), None
    )
    said = {text: normalise(text) for text in {values.get("answer") for values in every} if text}
    usual = known.answers if known else ()
    answers = (*usual, *sorted(set(said.values()) - set(usual)))
    index = {text: answers.index(answer) for text, answer in said.items()}

    images = _images(
        {name: list(dict.fromkeys(row.image for row in split)) for name, split in rows.items()}
    )
    height, width = next(iter(images.values())).shape[1:3]
    world, recovered = SortOfClevr(), {}
    if (height, width) == (world.size, world.size):
        recovered = {name: recover_scenes(pixels, world) for name, pixels in images.items()}
    drawn = bool(recovered) and all(verified.all() for _, verified in recovered.values())
    grammar = known and known.grammar
    splits: dict[SplitName, Split] = {
        name: Split(
            recovered[name][0] if drawn else images[name], _questions(split, grammar, index)
        )
        for name, split in rows.items()
    }
    return Task(world if drawn else None, grammar, answers, (height, width)), splits


def _gather(folder: Path) -> dict[SplitName, list[_Row]]:
    """A row's split is its `split` column, or else its folder's name, or else the test split."""
    rows: dict[SplitName, list[_Row]] = defaultdict(list)
    places = [
        folder,
        *sorted(p for p in folder.iterdir() if p.is_dir() and p.name.lower() in SPLIT_NAMES),
    ]
    for place in places:
        files = [p for p in place.iterdir() if p.name.lower() in ("metadata.jsonl", "metadata.csv")]
        if len(files) > 1:
            raise InputError(f"{place} has both metadata.jsonl and metadata.csv. Keep one.")
        for file in files:
            for record in read_records(file, ["file_name", "question"]):
                name, row = _row(record, file, "test" if place == folder else place.name)
                rows[name].append(row)
    if not rows:
        raise InputError(
            f"There is no metadata.jsonl or metadata.csv in {folder} or its train and test folders."
        )
    return dict(rows)


def _row(record: Record, file: Path, usual: str) -> tuple[SplitName, _Row]:
    name, split = record.values["file_name"], (record.values.get("split") or usual).lower()
    if name is None or record.values["question"] is None:
        raise InputError(f"{file}, {record.place}: the file_name or the question is empty.")
    if split not in SPLIT_NAMES:
        raise InputError(
            f"{file}, {record.place}: the split must be train, validation or test, not {split!r}."
        )
    relative = Path(name.replace("\\", "/"))
    if relative.is_absolute() or ".." in relative.parts:  # a report would show that other file
        raise InputError(f"{file}, {record.place}: {name} lies outside the folder.")
    return SPLIT_NAMES[split], _Row(file.parent / relative, record.values)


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


def _questions(
    rows: Sequence[_Row], grammar: Grammar | None, index: Mapping[str, int]
) -> Questions:
    numbers = {path: n for n, path in enumerate(dict.fromkeys(row.image for row in rows))}
    order = sorted(range(len(rows)), key=lambda n: numbers[rows[n].image])
    asked, ids, answers = [], [], []
    for n in order:
        values = rows[n].values
        text, kind = values["question"] or "", (values.get("kind") or "").lower().replace("-", "_")
        kind = KINDS[KINDS.index(kind)] if kind in KINDS else "other"
        asked.append(
            (grammar and grammar.parse(text))
            or Question(text, None, values.get("family") or "all", (), kind)
        )
        ids.append(values.get("question_id") or str(n))
        answers.append(index.get(values.get("answer") or "", UNDEFINED))
    if len(set(ids)) < len(ids):
        repeated = next(id_ for id_, count in Counter(ids).items() if count > 1)
        raise InputError(
            f"The question_id {repeated} is used more than once in {rows[0].image.parent}."
        )
    image_of = torch.tensor([numbers[rows[n].image] for n in order])
    return Questions(asked, image_of, torch.tensor(answers), ids)


def write(
    folder: Path, task: Task, batches: Iterable[Examples], answers: bool, latents: bool
) -> None:
    """One split: a PNG for each image, and a line of metadata.jsonl for each question."""
    folder.mkdir(parents=True)
    images = lines = 0
    with (folder / "metadata.jsonl").open("w", encoding="utf-8") as metadata:
        for batch in batches:
            names = [f"{images + n:06}.png" for n in range(len(batch.images))]
            for name, image in zip(names, batch.images, strict=True):
                write_image(folder / name, image)
            objects = task.world.describe(batch.latents) if latents else []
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
                if answers:
                    line["answer"] = None if answer == UNDEFINED else task.answers[answer]
                line |= {"family": question.family, "kind": question.kind}
                if latents:
                    line |= {"program": str(question.program), "objects": objects[image]}
                metadata.write(json.dumps(line) + "\n")
            images, lines = images + len(names), lines + len(questions)
