"""DAQUAR, of Malinowski and Fritz (2014): questions about rooms, whose answers are sets."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..images.files import Cache
from ..metrics.sets import items
from ..metrics.wups import WITH_WUPS
from ..suites.contents import SPLIT_NAMES, Contents
from .format import Format
from .items import Item, tabulate
from .photographs import PHOTOGRAPHS, Album, Part, choose, named
from .tables import read_lines

_FILE = re.compile(r"qa\.(\d+)\.raw\.(reduced\.)?(train|val|test)\.(txt|format_triple)")
_IMAGE = re.compile(r"\bimage\d+\b", re.IGNORECASE)
_CLOSING = re.compile(r"\s+in\s+(?:the\s+|this\s+)?image\d+(?=\s*\??$)", re.IGNORECASE)
_PUBLISHED = 5_673  # test questions


class Daquar(Format):
    metrics = WITH_WUPS

    def recognises(self, path: Path) -> bool:
        return bool(_parts(path) if path.is_dir() else _FILE.fullmatch(path.name.lower()))

    def open(self, path: Path, cache: Cache) -> Contents:
        if not self.recognises(path):
            raise InputError(f"{path} has no file with a name like qa.894.raw.test.txt.")
        root = path if path.is_dir() else path.parent
        parts, remarks = choose(_parts(root), path)
        album = Album(root)
        every = (item for part in parts for item in _items(part, album))
        contents = tabulate(every, cache, replace(PHOTOGRAPHS, answer_sets=True))
        return replace(contents, remarks=remarks).following("daquar", test=_PUBLISHED)


def _parts(root: Path) -> list[Part]:
    """First come those with the most classes of object, and the whole test split."""
    files = named(root, _FILE, depth=0)
    order = sorted(files, key=lambda f: (-int(files[f][1]), bool(files[f][2]), _has_triples(f)))
    return [Part(file, files[file][1], SPLIT_NAMES[files[file][3]]) for file in order]


def _has_triples(file: Path) -> bool:
    """Whether an image is named on a third line, and not within its question."""
    return file.suffix.lower() == ".format_triple"


def _items(part: Part, album: Album) -> Iterator[Item]:
    lines = read_lines(part.file)
    triples = _has_triples(part.file)
    step = 3 if triples else 2
    for start in range(0, len(lines), step):
        numbers, entry = zip(*lines[start : start + step], strict=True)
        names = _IMAGE.findall(entry[-1] if triples else entry[0])
        if len(entry) < step or not names or _IMAGE.search(entry[1]):
            expected = "a question that names its image, as image1, and then its answer"
            expected = "a question, its answer and its image's name" if triples else expected
            raise InputError(
                f"{part.file}, line {numbers[0]}: expected {expected}, on a line each. It has "
                f"{entry!r:.200}."
            )
        image = album.find("images", f"{names[-1].lower()}.png")
        question = _IMAGE.sub("image", _CLOSING.sub("", entry[0]))  # a network could learn names
        answer = ["_".join(item.split()) for item in items(entry[1])]
        yield Item(image, question, answer, part.split)
