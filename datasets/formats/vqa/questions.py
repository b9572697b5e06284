"""A split of VQA. It may have four million answers, so it is converted once into arrays."""

import itertools
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...errors import InputError, require_distinct
from ...examples import Questions
from ...language.programs import UNDEFINED
from ...packing import Arrays, pack, unpack
from ...suites.suite import Choices, Pairs
from ..items import Item, listing
from ..lists import fault, read_json, read_list, text_of

Entry = dict[str, Any]
_TAGS = {"family": "answer_type", "answer_type": "answer_type", "question_type": "question_type"}


def convert(path: Path, annotations: Path | None) -> Arrays:
    asked = _by_id(path, "questions")
    notes = _by_id(annotations, "annotations") if annotations else {}
    if notes and asked.keys().isdisjoint(notes):
        raise InputError(f"{annotations} is about none of the questions in {path}.")
    items, choices = [], {}
    for id_, entry in asked.items():
        try:
            image, text = _number(entry, "image_id"), text_of(entry, "question")
            choices[id_] = _texts(entry.get("multiple_choices", []))
        except (InputError, KeyError) as error:
            raise fault(path, f"question {id_}", error) from None
        references, tags = _annotated(annotations, notes[id_]) if id_ in notes else ((), {})
        items.append(Item(Path(image), text, references, id=id_, tags=tags))

    labels: dict[str, int] = {}
    listed = listing(items, labels)
    images, questions = listed.images, listed.questions
    numbers = defaultdict[str | None, int](itertools.count().__next__)
    arrays = {
        "rows": torch.stack([questions.image_of, questions.answers]),
        "tags": _coded(questions.tags.values(), numbers),
        "references": _coded(questions.references, numbers),
        "choices": _coded([choices[id_] for id_ in questions.ids], numbers),
    }
    lists = questions.texts, questions.ids, map(str, images), labels, questions.tags, numbers
    return arrays | {"lists": pack([*map(list, lists)])}


def restore(arrays: Arrays, labels: dict[str, int]) -> tuple[list[str], Questions, Choices]:
    """The images' ids, the questions, and any choices. `labels` gains each new answer."""
    texts, ids, images, own_labels, tag_names, words = unpack(arrays["lists"])
    image_of, answers = arrays["rows"]
    numbers = [labels.setdefault(label, len(labels)) for label in own_labels]
    answers = torch.tensor([*numbers, UNDEFINED])[answers]
    tags = dict(zip(tag_names, map(list, _decoded(arrays["tags"], words)), strict=True))
    references = list(_decoded(arrays["references"], words))
    offered = zip(ids, _decoded(arrays["choices"], words), strict=True)
    questions = Questions(texts, image_of, answers, tags, (), ids, references)
    return images, questions, {id_: own for id_, own in offered if own}


def read_pairs(path: Path) -> Pairs:
    try:
        return [(str(int(first)), str(int(second))) for first, second in read_json(path)]
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError(f"{path} is not a list of pairs of question ids.") from None


def _by_id(path: Path, key: str) -> dict[str, Entry]:
    entries, ids = read_list(path, key, _shrunk), []
    for n, entry in enumerate(entries, start=1):
        try:
            ids.append(_number(entry, "question_id"))
        except (InputError, KeyError, TypeError) as error:
            raise fault(path, f"entry {n}", error) from None
    require_distinct(ids, "question_id", path)
    return dict(zip(ids, entries, strict=True))


def _shrunk(entry: Entry) -> object:
    """An annotator's answer alone. As dictionaries, they would take gigabytes."""
    if "answer" not in entry or "question_id" in entry:
        return entry
    return sys.intern(answer) if isinstance(answer := entry["answer"], str) else answer


def _annotated(path: Any, entry: Entry) -> tuple[Sequence[str], Mapping[str, object]]:
    try:
        # An annotator who wrote nothing still counts, and the evaluator reads a stop as nothing.
        references = [text.strip() or "." for text in _texts(entry["answers"])]
    except (InputError, KeyError) as error:
        raise fault(path, f"question {entry['question_id']}", error) from None
    return references, {tag: entry[key] for tag, key in _TAGS.items() if key in entry}


def _number(entry: Entry, key: str) -> str:
    if not (text := str(entry[key]).strip()).isdecimal():
        raise InputError(f"its {key} is {entry[key]!r:.40}, not a whole number")
    return str(int(text))


def _texts(values: object) -> tuple[str, ...]:
    if not (isinstance(values, list) and {*map(type, values)} <= {str, int}):
        raise InputError(f"{values!r:.60} is not a list of answers")
    return tuple(map(str, values))


def _coded(rows: Iterable[Sequence[Any]], numbers: Mapping[Any, int]) -> Tensor:
    """[rows, longest] int32: the numbers of each row's words, and then -1."""
    rows = list(rows)
    lengths = np.array([*map(len, rows)], int)
    codes = np.full((len(rows), lengths.max(initial=0)), -1, np.int32)
    words = map(numbers.__getitem__, itertools.chain.from_iterable(rows))
    codes[np.arange(codes.shape[1]) < lengths[:, None]] = np.fromiter(words, np.int32)
    return torch.from_numpy(codes)


def _decoded(codes: Tensor, words: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    rows = map(tuple, np.array(words, object)[codes.numpy()].tolist())
    lengths = (codes >= 0).sum(1).tolist()
    return (row[:length] for row, length in zip(rows, lengths, strict=True))
