"""Where CLEVR's files lie. Any of images, scenes, programs and answers may be left out."""

import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch

from ...clevr import renderer
from ...clevr.camera import HEIGHT, WIDTH
from ...clevr.programs import to_steps
from ...clevr.world import Clevr
from ...errors import InputError
from ...examples import Examples
from ...images.codec import write_image
from ...images.files import Cache, Files, Index
from ...packing import Arrays
from ...suites.contents import SPLIT_NAMES, Contents, Split
from ...suites.generated import Simulated
from ...task import world_task
from ..format import Export, Format
from ..lists import converted
from . import questions, scenes

_QUESTIONS = re.compile(r"clevr_(?:(\w+)_)?questions\.json", re.IGNORECASE)
_WORLD = Clevr()
_OFFICIAL = {"val": (15_000, 149_991), "test": (15_000, 149_988)}  # images and questions


class ClevrFiles(Format):
    noted = False

    def recognises(self, path: Path) -> bool:
        if path.is_dir():
            return bool(_question_files(path))
        with path.open("rb") as file:
            start = file.read(4096)
        return b'"questions"' in start and b'"image_filename"' in start

    def open(self, path: Path, cache: Cache) -> Contents:
        files = _question_files(path) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path} has no CLEVR_*questions.json, nor has its questions folder.")
        chosen: dict[str, Path] = {}
        for file in files:
            name = _split_name(_stem(file)) if path.is_dir() else "test"
            if chosen.setdefault(name, file) != file:
                raise InputError(f"{chosen[name]} and {file} are both the {name} split. Keep one.")
        labels: dict[str, int] = {}
        splits, remarks = {}, []
        for name, file in chosen.items():
            arrays = converted([file], partial(questions.convert, file), cache)
            splits[name] = _split(file, arrays, labels, cache)
            if 0 < (lacking := questions.lacking_programs(arrays)) < len(splits[name].questions):
                remarks.append(f"No program of {file} is used, since {lacking:,} are missing.")
            if name not in SPLIT_NAMES:
                remarks.append(f"{path}:split={name} tests on that split instead.")
        return Contents(
            task := world_task(_WORLD),
            tuple(labels),
            splits,
            Simulated(world=_WORLD),
            remarks=tuple(remarks),
            aliases={_stem(file).lower(): name for name, file in chosen.items()},
            protocols={n: "clevr" for n, file in chosen.items() if _is_official(file, splits[n])},
            corrected=False,
        ).under(task)

    def write(self, folder: Path, export: Export) -> Path:
        """Scenes and programs give the answers away, so they are withheld with them."""
        if export.suite.task.known_world != _WORLD:
            raise InputError(f"CLEVR's layout cannot hold {export.suite.text}: it is not CLEVR.")
        for name, batches in export.splits.items():
            stem = "val" if name == "validation" else name
            _write_split(folder, stem, batches, export, told=export.answers or name != "test")
        return folder


def _entries(folder: Path) -> dict[str, Path]:
    """By lower-case name."""
    return {path.name.lower(): path for path in sorted(folder.glob("*"))}


def _within(root: Path, room: str) -> dict[str, Path]:
    """The release keeps each kind of file in a folder, and the generator leaves them at the top."""
    top = _entries(root)
    return top | (_entries(top[room]) if room in top else {})


def _question_files(root: Path) -> list[Path]:
    return [path for name, path in _within(root, "questions").items() if _QUESTIONS.fullmatch(name)]


def _stem(file: Path) -> str:
    """`val` of CLEVR_val_questions.json, and nothing for the generator's CLEVR_questions.json."""
    found = _QUESTIONS.fullmatch(file.name)
    return (found and found[1]) or ""


def _split_name(stem: str) -> str:
    """CoGenT's condition A takes the usual names, and B keeps its own."""
    return SPLIT_NAMES.get((stem or "test").lower().removesuffix("a"), stem)


def _is_official(file: Path, split: Split) -> bool:
    """Whether it is the release's whole validation or test split, to judge by its name and size."""
    return _OFFICIAL.get(_stem(file).lower()) == (len(split.images), len(split.questions))


def _split(file: Path, arrays: Arrays, labels: dict[str, int], cache: Cache) -> Split:
    names, asked = questions.restore(arrays, labels)
    root = file.parent.parent if file.parent.name.lower() == "questions" else file.parent
    # Images are called CLEVR_val_000000.png, which also finds them for a file of any other name.
    stem = (_stem(file) or "".join(names[0].split("_")[1:2])).lower()

    home = _entries(root).get("images", root / "images")
    home = next((path for path in home.glob("*/") if path.name.lower() == stem), home)
    paths = [home / name.rpartition("/")[2] for name in names]
    images = Files(paths, Index.of(paths, cache), (HEIGHT, WIDTH))

    beside = _within(root, "scenes")
    described = beside.get(f"clevr_{stem}_scenes.json")
    if not _stem(file):
        described = beside.get("clevr_scenes.json", described)
    if described is None:
        return Split(images, asked)
    arrays = converted([described], partial(scenes.convert, described), cache)
    return Split(images, asked, scenes.restore(arrays, names, described))


def _write_split(
    folder: Path, stem: str, batches: Iterator[Examples], export: Export, told: bool
) -> None:
    lists: dict[str, list[dict[str, Any]]] = {"questions": [], "scenes": []}
    first = 0
    for batch in batches:
        images = [
            {"split": stem, "image_index": n, "image_filename": f"CLEVR_{stem}_{n:06}.png"}
            for n in range(first, first + len(batch.images))
        ]
        pictures = {"images": batch.images}
        if told and batch.scenes is not None:
            lists["scenes"] += map(dict.__or__, images, scenes.describe(batch.scenes))
            if batch.scenes.rig is not None:
                pictures["masks"] = (renderer.masks(batch.scenes) + 1).to(torch.uint8)
        for room, several in pictures.items():
            (folder / room / stem).mkdir(parents=True, exist_ok=True)
            for image, picture in zip(images, several, strict=True):
                write_image(folder / room / stem / image["image_filename"], picture)

        asked = batch.questions
        for n, (image, answer) in enumerate(zip(asked.image_of, asked.answers, strict=True)):
            index = int(asked.ids[n]) if asked.ids else len(lists["questions"])
            entry = images[image] | {"question_index": index, "question": asked.texts[n]}
            if told and answer >= 0:
                entry["answer"] = export.suite.answers[answer]
            if told and asked.programs:
                entry["program"] = to_steps(asked.programs[n])
            lists["questions"].append(entry)
        first += len(images)
    for room, entries in lists.items():
        if entries:
            (folder / room).mkdir(exist_ok=True)
            content = json.dumps({"info": {"split": stem}, room: entries})
            (folder / room / f"CLEVR_{stem}_{room}.json").write_text(content, encoding="utf-8")
