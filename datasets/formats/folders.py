"""Folders of images with a metadata file, as Hugging Face's imagefolder loader opens them."""

import ast
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..examples import Examples
from ..images.codec import write_image
from ..images.files import Cache
from ..sort_of_clevr.recognition import recognised
from ..suites.contents import Contents
from .format import Export, Format
from .items import Item, tabulate
from .metadata import Row, gather, has_metadata
from .tables import cell_text

MOST_VALUES = 100  # that another column can have and still be a tag
_NOT_TAGS = {"file_name", "question", "question_id", "answer", "answers", "split", "program", ""}


class Folder(Format):
    fallback = True

    def recognises(self, path: Path) -> bool:
        return has_metadata(path)

    def open(self, path: Path, cache: Cache) -> Contents:
        splits, remarks = gather(path)
        items = (item for name, rows in splits.items() for item in _items(rows, name))
        return recognised(replace(tabulate(items, cache), remarks=tuple(remarks)), cache)

    def write(self, folder: Path, export: Export) -> Path:
        """For each split: a PNG for each image, and a line of metadata.jsonl for each question."""
        for name, batches in export.splits.items():
            (folder / name).mkdir()
            images = lines = 0
            with (folder / name / "metadata.jsonl").open("w", encoding="utf-8") as metadata:
                for batch in batches:
                    files = [f"{images + n:06}.png" for n in range(len(batch.images))]
                    for file, image in zip(files, batch.images, strict=True):
                        write_image(folder / name / file, image)
                    for line in _lines(export, name, batch, files, lines):
                        metadata.write(json.dumps(line) + "\n")
                    images += len(files)
                    lines += len(batch.questions)
        return folder


def _items(rows: Sequence[Row], split: str) -> Iterator[Item]:
    columns = dict.fromkeys(name for row in rows for name in row.record.values)
    tags = [name for name in columns if name not in _NOT_TAGS and _is_tag(name, rows)]
    for row in rows:
        question = row.text("question") or ""
        id_ = row.text("question_id")
        yield Item(row.image, question, _answer(row), split, id_, {t: row.text(t) for t in tags})


def _is_tag(column: str, rows: Sequence[Row]) -> bool:
    """Whether its texts group the questions, as an id or a caption would not."""
    cells = [row.record.values.get(column) for row in rows]
    if column in ("family", "kind"):
        return True
    if not all(isinstance(cell, str | None) for cell in cells):
        return False
    return 0 < len(set(cells) - {None}) <= min(MOST_VALUES, len(rows) // 2)


def _answer(row: Row) -> str | list[str] | None:
    """One text or a list, which may be of VQA's {"answer": ...}, or written out in a CSV cell."""
    values = row.record.values
    answer = values.get("answers") or values.get("answer")
    if isinstance(answer, str) and answer.startswith(("['", '["', "[{")):
        with suppress(ValueError, SyntaxError, MemoryError, RecursionError):
            answer = ast.literal_eval(answer)
    if answer is None or isinstance(answer, str):
        return answer
    several = [a.get("answer", a) if isinstance(a, dict) else a for a in answer]
    if not isinstance(answer, list) or any(isinstance(one, list | dict) for one in several):
        raise InputError(
            f"{row.file}, {row.record.place}: the answer is not a text or a list of them."
        )
    return [text for one in several if (text := cell_text(one))]


def _lines(
    export: Export, split: str, batch: Examples, files: Sequence[str], first: int
) -> Iterator[dict[str, Any]]:
    suite, questions = export.suite, batch.questions
    references = export.references(questions)
    listed = export.lists_answers
    worked_out = {"color", "depth"} if questions.programs else set()
    names = dict.fromkeys(["family", "kind", *(t for t in questions.tags if t not in worked_out)])
    tags = {name: questions.tag(name) for name in names}
    objects = suite.task.schema.describe(batch.latents) if export.latents else []
    for n, image in enumerate(questions.image_of.tolist()):
        id_ = questions.ids[n] if questions.ids else first + n
        line = {"file_name": files[image], "question_id": id_, "question": questions.texts[n]}
        # Hugging Face's loader needs the same columns, of the same types, in every split.
        if export.answers or len(export.splits) > 1:
            own = (references[n] if export.answers or split != "test" else ()) or ("",)
            line["answer"] = own if listed else own[0]
        line |= {name: column[n] for name, column in tags.items()}
        if export.latents:
            line |= {"program": str(questions.programs[n]), "objects": objects[image]}
        yield line
