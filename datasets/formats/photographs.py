"""What the data sets of photographs share: files that people keep in folders of many shapes."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from .items import UNKNOWN

PHOTOGRAPHS = replace(UNKNOWN, photographs=True)
_IMAGE_FOLDER = re.compile(r".*images|(train|val|test)\d{4}")  # too long to list for other files
_IMAGE = re.compile(r"([^.].*)\.(?:jpe?g|png|webp|bmp|tiff?)")
# COCO's release of 2017 has the same ids, with no prefix and in other folders.
_NUMBERED = re.compile(r"(?:(?:coco|(abstract))\w*_)?0*(\d+)")


class Album:
    """The images below a folder, whatever their sub-folder, letter case and file type."""

    def __init__(self, root: Path) -> None:
        self._found: dict[str, tuple[Path, str]] = {}
        for folder, names in _folders(root, depth=3):
            for name in names:
                if key := _key(name):
                    self._found.setdefault(key, (folder, name))
        self.find = cache(self._find)
        self._folder = cache(lambda name: root / name)

    def _find(self, folder: str, name: str) -> Path:
        """From where the release has it, which is also where a missing one is said to be."""
        found = self._found.get(_key(name) or "") if self._found else None
        home, name = found or (self._folder(folder), name)
        return home / name


class Part(NamedTuple):
    """A file of questions. One folder may hold several editions, such as VQA's two versions."""

    file: Path
    edition: str
    split: str


def choose(parts: Sequence[Part], path: Path) -> tuple[list[Part], tuple[str, ...]]:
    """A file for each split, from parts in order of preference, and a remark on any others.

    If `path` is one of the files, that one is tested.
    """
    first = min(parts, key=lambda part: (part.file != path, part.split == "train"))
    chosen = {first.split: first}
    for part in parts:
        if part.edition == first.edition and (path.is_dir() or part.split == "train"):
            chosen.setdefault(part.split, part)
    unread = [part.file for part in parts if part not in chosen.values() and part.split != "train"]
    if path.is_file() or not unread:
        return list(chosen.values()), ()
    names = ", ".join(str(file.relative_to(path)) for file in unread)
    return list(chosen.values()), (f"Not read in {path}: {names}. --suite takes such a file.",)


def named(root: Path, pattern: re.Pattern[str], depth: int) -> dict[Path, re.Match[str]]:
    """The files whose names, in lower case, are of that pattern."""
    return {
        folder / name: found
        for folder, names in _folders(root, depth, skipped=_IMAGE_FOLDER)
        for name in names
        if (found := pattern.fullmatch(name.lower()))
    }


def _folders(
    root: Path, depth: int, skipped: re.Pattern[str] | None = None
) -> Iterator[tuple[Path, list[str]]]:
    """Each folder down to so many levels below, with the names of its files. Links are followed."""
    _, below, names = next(os.walk(root), (root, [], []))
    yield root, sorted(names)
    for name in sorted(below) if depth else ():
        if not (name.startswith((".", "__")) or (skipped and skipped.fullmatch(name.lower()))):
            yield from _folders(root / name, depth - 1, skipped)


def _key(name: str) -> str | None:
    if not (image := _IMAGE.fullmatch(name.lower())):
        return None
    numbered = _NUMBERED.fullmatch(image[1])
    return f"{numbered[1] or 'coco'} {numbered[2]}" if numbered else image[1]
