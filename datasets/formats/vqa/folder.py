"""Where VQA's files lie. Images, annotations and pairs may each be left out."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...errors import InputError
from ...images.files import Cache
from ...metrics.consensus import Consensus, OfficialConsensus
from ...suites.contents import SPLIT_NAMES, Contents
from ..format import Format
from ..items import Listing, assemble
from ..lists import converted
from ..photographs import PHOTOGRAPHS, Album, Part, choose, named
from . import questions

_QUESTIONS = re.compile(
    r"(?P<version>v2_|)(?P<task>openended|multiplechoice)_(?P<source>mscoco|abstract_v002)_"
    r"(?P<split>train|val|test|test-dev)(?P<year>\d{4})_questions\.json"
)
_BESIDE = re.compile(r".*_(annotations|complementary_pairs)\.json")
_QUOTED = "openended mscoco"  # the edition that the published figures are of
_PUBLISHED = {"validation": 121_512, "test": 60_864, "test-dev": 60_864}  # questions


class Vqa(Format):
    metrics = Consensus, OfficialConsensus

    def recognises(self, path: Path) -> bool:
        return bool(_parts(path) if path.is_dir() else _QUESTIONS.fullmatch(path.name.lower()))

    def open(self, path: Path, cache: Cache) -> Contents:
        if not self.recognises(path):
            raise InputError(
                f"{path} has no file with a name like v2_OpenEnded_mscoco_val2014_questions.json."
            )
        root = _root(path)
        parts, remarks = choose(_parts(root), path)
        beside = {name[0]: file for file, name in named(root, _BESIDE, depth=1).items()}
        if all(part.split != "test" for part in parts):
            parts = [p._replace(split="test") if p.split == "test-dev" else p for p in parts]

        album = Album(root)
        labels = dict[str, int]()
        listings = {part.split: _listing(part.file, beside, album, labels, cache) for part in parts}
        contents = replace(
            assemble(listings, tuple(labels), cache, PHOTOGRAPHS),
            remarks=remarks,
            aliases={_subtype(part.file): part.split for part in parts},
            reported_by=("answer_type",),
        )
        quoted = parts[0].edition == _QUOTED
        return contents.following("vqa-v1", **_PUBLISHED) if quoted else contents


def _root(path: Path) -> Path:
    if path.is_dir():
        return path
    return path.parents[1] if "questions" in path.parent.name.lower() else path.parent


def _parts(root: Path) -> list[Part]:
    """Version 2 comes before version 1, open questions before choices, photographs before art."""

    def rank(file: Path) -> tuple[bool, ...]:
        name = _name(file)
        return not name["version"], name["source"] != "mscoco", name["task"] != "openended"

    def part(file: Path) -> Part:
        name = _name(file)
        year = name["year"] if name["source"] != "mscoco" else ""  # 2017 has the balanced scenes
        edition = f"{name['version']}{name['task']} {name['source']}{year}"
        return Part(file, edition, SPLIT_NAMES.get(name["split"], name["split"]))

    return [*map(part, sorted(named(root, _QUESTIONS, depth=1), key=rank))]


def _name(file: Path) -> re.Match[str]:
    name = _QUESTIONS.fullmatch(file.name.lower())
    assert name is not None
    return name


def _subtype(file: Path) -> str:
    """Such as val2014."""
    return "".join(_name(file).group("split", "year"))


def _listing(
    file: Path, beside: dict[str, Path], album: Album, labels: dict[str, int], cache: Cache
) -> Listing:
    name, subtype = _name(file), _subtype(file)
    stem = f"{name['version']}{name['source']}_{subtype}"
    annotations = beside.get(f"{stem}_annotations.json")
    convert = partial(questions.convert, file, annotations)
    arrays = converted([file, *filter(None, [annotations])], convert, cache)
    ids, asked, choices = questions.restore(arrays, labels)

    folder = subtype.replace("-dev", "")
    prefix, ending = ("COCO", "jpg") if name["source"] == "mscoco" else (name["source"], "png")
    images = [album.find(folder, f"{prefix}_{folder}_{id_:0>12}.{ending}") for id_ in ids]
    paired = beside.get(f"{stem}_complementary_pairs.json")
    return Listing(images, asked, choices, questions.read_pairs(paired) if paired else ())
