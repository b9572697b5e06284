"""What the data sets of photographs share: files that people keep in folders of many shapes."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from .items import UNKNOWN

PHOTOGRAPHS = replace(UNKNOWN, photographs=True)
_IMAGE = re.compile(r"([^.].*)\.(?:jpe?g|png|webp|bmp|tiff?)")


def folders(root: Path, depth: int) -> Iterator[tuple[Path, list[str]]]:
    """Each folder down to so many levels below, with the names of its files. Links are followed."""
    _, below, names = next(os.walk(root), (root, [], []))
    yield root, sorted(names)
    for name in sorted(below) if depth else ():
        if not name.startswith((".", "__")):
            yield from folders(root / name, depth - 1)


def named(root: Path, pattern: re.Pattern[str], depth: int = 1) -> dict[Path, re.Match[str]]:
    """The files whose names, in lower case, are of that pattern."""
    return {
        folder / name: found
        for folder, names in folders(root, depth)
        for name in names
        if (found := pattern.fullmatch(name.lower()))
    }


def images_below(root: Path, key: Callable[[str], str] = str) -> dict[str, str]:
    """Each image's path, by the key of its name in lower case and without its ending."""
    images: dict[str, str] = {}
    for folder, names in folders(root, depth=3):
        for name in names:
            if found := _IMAGE.fullmatch(name.lower()):
                images.setdefault(key(found[1]), f"{folder}{os.sep}{name}")
    return images


def coco_id(stem: str) -> str:
    """Of COCO_val2014_000000000042, or of 000000000042 as the release of 2017 calls it."""
    found = re.fullmatch(r"(?:coco_[a-z]+\d{4}_)?0*(\d+)", stem)
    return found[1] if found else stem
