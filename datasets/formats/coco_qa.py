"""COCO-QA, of Ren, Kiros and Zemel (2015): one-word answers to questions made from captions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..images.files import Cache
from ..suites.contents import Contents
from .format import Format
from .items import Item, tabulate
from .photographs import PHOTOGRAPHS, coco_id, images_below, named
from .tables import read_lines

_FILE = re.compile(r"(questions|answers|img_ids|types)\.txt")
_FAMILIES = {"0": "object", "1": "number", "2": "color", "3": "location"}
_OFFICIAL = 38_948  # test questions


class CocoQa(Format):
    def recognises(self, path: Path) -> bool:
        return any(name[1] == "img_ids" for name in named(path, _FILE).values())

    def open(self, path: Path, cache: Cache) -> Contents:
        folders: dict[Path, dict[str, Path]] = {}
        for file, name in named(path, _FILE).items():
            folders.setdefault(file.parent, {})[name[1]] = file
        images = images_below(path, coco_id)
        items = (item for f, own in folders.items() for item in _items(own, f.name, images))
        contents = tabulate(items, cache, PHOTOGRAPHS)
        whole = "test" in contents.splits and len(contents.splits["test"].questions) == _OFFICIAL
        return replace(contents, protocols={"test": "coco-qa"} if whole else {})


def _items(files: Mapping[str, Path], split: str, images: Mapping[str, str]) -> Iterator[Item]:
    columns = [read_lines(files[name]) for name in ("img_ids", "questions", "answers", "types")]
    if len(set(map(len, columns))) > 1:
        raise InputError(f"The files in {split} differ in their numbers of lines.")
    for (_, id_), (_, question), (_, answer), (_, type_) in zip(*columns, strict=True):
        image = Path(images.get(id_) or f"images/{id_}.jpg")
        yield Item(image, question, answer, split, tags={"family": _FAMILIES[type_]})
