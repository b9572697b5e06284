"""A file of CLEVR's questions. It may have 700,000, so it is converted once into arrays."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, overload

import numpy as np
import torch

from ...clevr.grammar import clevr_grammar
from ...clevr.programs import Step, family, from_steps, outline
from ...errors import InputError, require_distinct
from ...examples import Questions
from ...language.phrases import kind_at
from ...language.programs import UNDEFINED, Program
from ...metrics.labels import spelling
from ...packing import Arrays, pack, unpack
from ..lists import fault, read_list, text_of

Tags = tuple[str | None, int | None]  # the family and the depth


@dataclass(frozen=True, eq=False)
class _Programs(Sequence[Program]):
    """Each is built when it is asked for."""

    steps: Sequence[Step]  # the distinct ones
    code: np.ndarray  # every program's steps, end to end
    bounds: np.ndarray  # [programs + 1]

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @overload
    def __getitem__(self, rows: int) -> Program: ...
    @overload
    def __getitem__(self, rows: slice) -> list[Program]: ...
    def __getitem__(self, rows: int | slice) -> Program | list[Program]:
        if isinstance(chosen := range(len(self))[rows], range):
            return [self[n] for n in chosen]
        code = self.code[self.bounds[chosen] : self.bounds[chosen + 1]]
        return from_steps([self.steps[n] for n in code.tolist()])


def convert(path: Path) -> Arrays:
    """In the order of their images. Every program is checked."""
    numbers: dict[Step, int] = {}

    def numbered(entry: dict[str, Any]) -> object:
        """Steps repeat, and as dictionaries they would take gigabytes."""
        if "inputs" not in entry:
            return entry
        try:
            function = entry["function"] if "function" in entry else entry["type"]
            words = entry["value_inputs"] if "value_inputs" in entry else entry["side_inputs"]
            step: Any = function, tuple(entry["inputs"]), tuple(words)
            return numbers.setdefault(step, len(numbers))
        except (KeyError, TypeError) as error:
            raise fault(path, f"the step {entry!r:.100}", error) from None

    entries = read_list(path, "questions", numbered)
    steps = list(numbers)
    images = dict[str, int]()
    labels = {}
    kinds = {}
    rows = []
    tags_of = _tagger(steps)
    for n, entry in enumerate(entries):
        try:
            image = images.setdefault(text_of(entry, "image_filename"), len(images))
            text = text_of(entry, "question")
            answer = _answer(entry.get("answer"))
            code = entry.get("program") or ()
            tags = tags_of(code) if code else _tags(_read(text) if answer else None)
        except (InputError, LookupError, TypeError) as error:
            raise fault(path, f"question {n}", error) from None
        label = labels.setdefault(answer, len(labels)) if answer else UNDEFINED
        kind = kinds.setdefault(tags, len(kinds))
        rows.append((image, label, kind, text, str(entry.get("question_index", n)), code))
    rows.sort(key=lambda row: row[0])
    image_of, answers, kind_of, texts, ids, codes = zip(*rows, strict=True)
    require_distinct(ids, "question_index", path)
    return {
        "lists": pack([texts, ids, list(images), list(labels), list(kinds), steps]),
        "rows": torch.from_numpy(np.array([image_of, answers, kind_of], np.int64)),
        "code": torch.from_numpy(np.fromiter(itertools.chain.from_iterable(codes), np.int32)),
        "bounds": torch.from_numpy(np.cumsum([0, *map(len, codes)], dtype=np.int64)),
    }


def lacking_programs(arrays: Arrays) -> int:
    return int((arrays["bounds"].diff() == 0).sum())


def restore(arrays: Arrays, labels: dict[str, int]) -> tuple[list[str], Questions]:
    """The images' names, and the questions. `labels` gains each new answer."""
    texts, ids, images, own_labels, kinds, steps = unpack(arrays["lists"])
    image_of, answers, kind_of = arrays["rows"]
    numbers = [labels.setdefault(spelling(label), len(labels)) for label in own_labels]
    table = [(name, None if depth is None else kind_at(depth), depth) for name, depth in kinds]
    columns = np.array(table, object)[kind_of.numpy()].T.tolist()
    tags = dict[str, list](zip(("family", "kind", "depth"), columns, strict=True))
    programs = _Programs(steps, arrays["code"].numpy(), arrays["bounds"].numpy())
    answers = torch.tensor([*numbers, UNDEFINED])[answers]
    known = () if lacking_programs(arrays) else programs
    return images, Questions(texts, image_of, answers, tags, known, ids)


def _tags(program: Program | None) -> Tags:
    return (family(program), program.depth) if program else (None, None)


def _tagger(steps: Sequence[Step]) -> Callable[[Sequence[int]], Tags]:
    """It checks a program too. Most differ from an earlier one only in words that are valid."""
    firsts: dict[object, int] = {}
    alike = [firsts.setdefault(outline(step), n) for n, step in enumerate(steps)]
    tags = cache(lambda code: _tags(from_steps([steps[n] for n in code])))
    return lambda code: tags(tuple(map(alike.__getitem__, code)))


def _answer(answer: object) -> str | None:
    """The generator writes truths and numbers as such, and the release as text."""
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    if not isinstance(answer, str | int | None):
        raise InputError(f"its answer is {answer!r:.40}, not a word or a whole number")
    return None if answer is None else str(answer).strip() or None


def _read(text: str) -> Program | None:
    """For its tags alone. Our reading of a text never stands in for its true program."""
    readings = clevr_grammar().readings(text)
    return None if isinstance(readings, str) else max(readings, key=readings.__getitem__)
