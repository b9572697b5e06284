"""DAQUAR, of Malinowski and Fritz (2014): questions about rooms, whose answers are sets."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..images.files import Cache
from ..metrics.exact import SetAccuracy
from ..suites.contents import SPLIT_NAMES, Contents
from .format import Format
from .items import Item, tabulate
from .photographs import PHOTOGRAPHS, images_below, named
from .tables import read_lines

_FILE = re.compile(r"qa\.(\d+)\.raw\.(?:reduced\.)?(train|val|test)\.(txt|format_triple)")
_IMAGE = re.compile(r"\bimage\d+\b", re.IGNORECASE)
_CLOSING = re.compile(r"\s+in (?:the |this )?image\d+(?=\s*\??$)", re.IGNORECASE)
_OFFICIAL = {"train": 6_795, "test": 5_673}  # questions


class Daquar(Format):
    metrics = (SetAccuracy,)

    def recognises(self, path: Path) -> bool:
        return bool(named(path, _FILE))

    def open(self, path: Path, cache: Cache) -> Contents:
        files, images = _files(path), images_below(path)
        items = (item for split, file in files.items() for item in _items(file, split, images))
        contents = tabulate(items, cache, replace(PHOTOGRAPHS, answer_sets=True))
        sizes = {name: len(split.questions) for name, split in contents.splits.items()}
        whole = sizes.get("test") == _OFFICIAL["test"]
        return replace(contents, protocols={"test": "daquar"} if whole else {})


def _files(root: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for file, name in named(root, _FILE).items():
        files.setdefault(SPLIT_NAMES[name[2]], file)
    return files


def _items(file: Path, split: str, images: Mapping[str, str]) -> Iterator[Item]:
    lines = read_lines(file)
    step = 3 if file.suffix.lower() == ".format_triple" else 2
    for start in range(0, len(lines), step):
        entry = [text for _, text in lines[start : start + step]]
        names = _IMAGE.findall(entry[-1 if step == 3 else 0])
        if len(entry) < step or not names or _IMAGE.search(entry[1]):
            raise InputError(f"{file}, line {lines[start][0]}: this is not a question and answer.")
        name = names[-1].lower()
        question = _IMAGE.sub("image", _CLOSING.sub("", entry[0]))
        image = Path(images.get(name) or file.parent / "images" / f"{name}.png")
        yield Item(image, question, entry[1].split(","), split)
