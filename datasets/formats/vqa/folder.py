"""Where VQA's files lie."""

import re
from collections.abc import Iterator
from pathlib import Path

from ...images.files import Cache
from ...suites.contents import Contents
from ..format import Format
from ..items import Item, tabulate
from ..lists import read_list
from ..photographs import PHOTOGRAPHS, coco_id, images_below, named

_QUESTIONS = re.compile(r"(v2_)?openended_(mscoco)_(([a-z]+)\d{4})_questions\.json")


class Vqa(Format):
    def recognises(self, path: Path) -> bool:
        return bool(named(path, _QUESTIONS))

    def open(self, path: Path, cache: Cache) -> Contents:
        return tabulate(self.read(path), cache, PHOTOGRAPHS)

    def read(self, path: Path) -> Iterator[Item]:
        images = images_below(path, coco_id)
        for file, name in named(path, _QUESTIONS).items():
            notes = file.with_name(f"{name[1] or ''}mscoco_{name[3]}_annotations.json")
            by_id = {own["question_id"]: own for own in read_list(notes, "annotations")}
            for asked in read_list(file, "questions"):
                own, image = by_id[asked["question_id"]], str(asked["image_id"])
                yield Item(
                    Path(images.get(image) or path / name[3] / f"{image}.jpg"),
                    asked["question"],
                    [answer["answer"] for answer in own["answers"]],
                    name[4],
                    asked["question_id"],
                    {"family": own["answer_type"], "question_type": own["question_type"]},
                )
