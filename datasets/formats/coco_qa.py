"""COCO-QA, of Ren, Kiros and Zemel (2015): one-word answers to questions made from captions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..images.files import Cache
from ..metrics.labels import spelling
from ..metrics.wups import WITH_WUPS
from ..suites.contents import SPLIT_NAMES, Contents
from .format import Format
from .items import Item, tabulate
from .photographs import PHOTOGRAPHS, Album, named
from .tables import read_lines

_FILE = re.compile(r"(questions|answers|img_ids|types)\.txt")
_FAMILIES = {"0": "object", "1": "number", "2": "color", "3": "location"}
_FORMS = {"img_ids": ("[0-9]{1,12}", "an image's id"), "types": ("[0-3]", "0, 1, 2 or 3")}
_PUBLISHED = 38_948  # test questions


class CocoQa(Format):
    metrics = WITH_WUPS

    def recognises(self, path: Path) -> bool:
        return any("img_ids" in files for files in _folders(path).values())

    def open(self, path: Path, cache: Cache) -> Contents:
        album = Album(path)
        items = [item for own in _folders(path).items() for item in _items(*own, album)]
        contents = tabulate(items, cache, replace(PHOTOGRAPHS, answers=_as_written(items)))
        return replace(contents, reported_by=("family",)).following("coco-qa", test=_PUBLISHED)


def _folders(root: Path) -> dict[Path, dict[str, Path]]:
    """Each split's files, by their names. A split's own folder may be the root."""
    folders: dict[Path, dict[str, Path]] = defaultdict(dict)
    for file, name in named(root, _FILE, depth=1).items():
        folders[file.parent][name[1]] = file
    splits = {folder: own for folder, own in folders.items() if folder.name.lower() in SPLIT_NAMES}
    return splits or {folder: own for folder, own in folders.items() if folder == root}


def _items(folder: Path, files: Mapping[str, Path], album: Album) -> Iterator[Item]:
    if missing := {"questions", "img_ids"} - files.keys():
        raise InputError(f"{folder} has no {min(missing)}.txt.")
    columns = {name: _column(name, file) for name, file in files.items()}
    if len(set(map(len, columns.values()))) > 1:
        counts = ", ".join(f"{files[name].name} {len(own):,}" for name, own in columns.items())
        raise InputError(f"Each file in {folder} needs a line for each question, unlike: {counts}.")

    split = SPLIT_NAMES.get(folder.name.lower(), "test")
    source = "val2014" if split == "test" else "train2014"
    blank = [None] * len(columns["questions"])
    answers, types = columns.get("answers", blank), columns.get("types", blank)
    rows = zip(columns["img_ids"], columns["questions"], answers, types, strict=True)
    for id_, question, answer, type_ in rows:
        image = album.find(source, f"COCO_{source}_{id_:0>12}.jpg")
        tags = {"family": _FAMILIES[type_]} if type_ else {}
        yield Item(image, question, answer, split, tags=tags)


def _column(name: str, file: Path) -> list[str]:
    lines = read_lines(file)
    if name in _FORMS:
        form, meaning = _FORMS[name]
        for number, text in lines:
            if not re.fullmatch(form, text):
                raise InputError(f"{file}, line {number}: {text!r:.40} is not {meaning}.")
    return [text for _, text in lines]


def _as_written(items: Sequence[Item]) -> tuple[str, ...]:
    """The task's answers. "two" must not become "2", which has other senses in WordNet."""
    taught = [item for item in items if item.split == "train"] or items
    counts = Counter(str(item.answer).lower() for item in taught if item.answer)
    commonest = {spelling(answer): answer for answer, _ in reversed(counts.most_common())}
    return tuple(sorted(commonest.values()))
