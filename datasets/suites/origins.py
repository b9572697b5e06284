"""An export names its suite, and so keeps its noise, held-out pairs, pairing and split."""

import json
from dataclasses import replace
from pathlib import Path

import torch

from ..errors import InputError
from ..examples import Questions
from ..formats.tables import read_text
from .contents import Contents, Split
from .suite import Suite

NOTE = "suite.json"


def write_note(folder: Path, suite: str) -> None:
    (folder / NOTE).write_text(json.dumps({"suite": suite}) + "\n", encoding="utf-8")


def read_note(path: Path) -> str | None:
    """The suite that a folder or a pickle says its test split is."""
    for folder in (path / "test", path) if path.is_dir() else (path.parent,):
        if (note := folder / NOTE).is_file():
            try:
                return str(json.loads(read_text(note))["suite"])
            except (ValueError, LookupError, TypeError):
                raise InputError(f"{note} names no suite. Restore it, or remove it.") from None
    return None


def restore(contents: Contents, origin: Suite, worded: bool) -> Contents | None:
    """The contents as the origin's, or None if the test split is not of its images.

    A file that is not `worded` holds only meanings, and gets the origin's own words for them.
    """
    numbers = {print_: n for n, print_ in enumerate(origin.fingerprints)}
    test = contents.splits.get("test")
    found = [] if test is None else [numbers.get(p, -1) for p in test.fingerprints(contents.task)]
    if test is None or -1 in found:
        return None
    rows, order = torch.tensor(found).sort(stable=True)
    pairs = rows[::2] // 2 * 2
    if origin.paired and not torch.equal(rows, torch.stack([pairs, pairs + 1], 1).flatten()):
        return None

    image_of, by_image = order.argsort()[test.questions.image_of].sort(stable=True)
    questions = replace(test.questions.where(by_image), image_of=image_of)
    if not worded:
        questions = _reworded(questions, rows.tolist(), origin.questions)
    assert origin.scenes is not None
    pixels = None if test.pixels is None else test.pixels[order]
    splits = {**contents.splits, "test": Split(pixels, origin.scenes[rows], questions)}
    contents = replace(contents, splits=splits)

    task, own = origin.task, {question.text: question for question in origin.questions.asked}
    parsed = contents.parsed(lambda text: own.get(text) or task.grammar.parse(text))
    return parsed.under(task) if parsed else contents.under(replace(task, known_grammar=None))


def _reworded(questions: Questions, rows: list[int], theirs: Questions) -> Questions:
    pairs = zip(theirs.image_of.tolist(), theirs.asked, strict=True)
    wordings = {(image, question.program): question for image, question in pairs}
    ours = zip(questions.image_of.tolist(), questions.asked, strict=True)
    return replace(questions, asked=[wordings.get((rows[n], q.program), q) for n, q in ours])
