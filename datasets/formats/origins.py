"""An export names its suite, and so keeps its noise, held-out pairs, pairing and split."""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from ..errors import InputError
from ..examples import Questions
from ..images.sources import Reordered
from ..suites.contents import Contents, Split
from ..suites.suite import Suite
from .tables import read_text

NOTE = "suite.json"


def write_note(path: Path, suite: str) -> None:
    (_places(path)[0] / NOTE).write_text(json.dumps({"suite": suite}) + "\n", encoding="utf-8")


def _places(path: Path) -> list[Path]:
    """Beside the test split, so that the note goes wherever that is copied to."""
    return [p for p in (path / "test", path) if p.is_dir()] or [path.parent]


def read_note(path: Path) -> str | None:
    """The suite that a folder or a file says its test split is."""
    for folder in _places(path):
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
    if (test := contents.splits.get("test")) is None or (found := _find(test, origin)) is None:
        return None
    rows, order = found.sort(stable=True)
    pairs = rows[::2] // 2 * 2
    if origin.paired and not torch.equal(rows, torch.stack([pairs, pairs + 1], 1).flatten()):
        return None

    image_of, by_image = order.argsort()[test.questions.image_of].sort(stable=True)
    questions = replace(test.questions.where(by_image), image_of=image_of)
    if not worded:
        questions = _reworded(questions, rows.tolist(), origin.questions)
    test = Split(Reordered(test.images, order), questions, origin.scenes and origin.scenes[rows])
    contents = replace(
        contents, splits={**contents.splits, "test": test}, simulator=origin, exported=True
    )

    task = origin.task
    parsed = contents.parsed(origin.parse)
    return parsed.under(task) if parsed else contents.under(replace(task, known_grammar=None))


def _find(split: Split, origin: Suite) -> Tensor | None:
    """[images]: each one's place in the origin. Of equal images, the first is taken first."""
    places = defaultdict(list)
    for place, image in reversed(list(enumerate(origin.source.fingerprints))):
        places[image].append(place)
    found = [places[image].pop() for image in split.images.fingerprints if places[image]]
    return torch.tensor(found) if len(found) == len(split.images) else None


def _reworded(questions: Questions, rows: list[int], theirs: Questions) -> Questions:
    meanings = zip(theirs.image_of.tolist(), theirs.programs, strict=True)
    wordings = dict(zip(meanings, theirs.texts, strict=True))
    ours = zip(questions.image_of.tolist(), questions.programs, questions.texts, strict=True)
    return replace(questions, texts=[wordings.get((rows[n], p), text) for n, p, text in ours])
