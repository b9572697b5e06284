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
# Each tag's key in an annotation. Audits and the gallery go by family.
_TAGS = {"family": "answer_type", "answer_type": "answer_type", "question_type": "question_type"}


def convert(path: Path, annotations: Path | None) -> Arrays:
    asked = _by_id(path, "questions")
    notes = dict(_notes(annotations)) if annotations else {}
    if notes and asked.keys().isdisjoint(notes):
        raise InputError(f"{annotations} is about none of the questions in {path}.")
    items, choices = [], {}
    for id_, entry in asked.items():
        try:
            image = _id(entry["image_id"], "image_id")
            text = text_of(entry, "question")
            choices[id_] = _texts(entry.get("multiple_choices", []))
        except (InputError, KeyError) as error:
            raise fault(path, f"question {id_}", error) from None
        references, tags = notes.get(id_, ((), {}))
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
    words = np.array(words, object)
    tags = dict(zip(tag_names, words[arrays["tags"].numpy()].tolist(), strict=True))
    references = _decoded(arrays["references"].numpy(), words)
    choices = _decoded(arrays["choices"].numpy(), words)
    questions = Questions(texts, image_of, answers, tags, (), ids, references)
    return images, questions, dict(zip(ids, choices, strict=True)) if any(choices) else {}


def read_pairs(path: Path) -> Pairs:
    pairs = read_json(path)
    try:
        return [(_id(first), _id(second)) for first, second in pairs]
    except (TypeError, ValueError):
        raise InputError(f"{path} is not a list of pairs of question ids.") from None


def _by_id(path: Path, key: str) -> dict[str, Entry]:
    entries = read_list(path, key, _shrunk)
    ids = []
    for n, entry in enumerate(entries, start=1):
        try:
            ids.append(_id(entry["question_id"], "question_id"))
        except (InputError, KeyError, TypeError) as error:
            raise fault(path, f"entry {n}", error) from None
    require_distinct(ids, "question_id", path)
    return dict(zip(ids, entries, strict=True))


def _shrunk(entry: Entry) -> object:
    """An annotator's answer alone. As dictionaries, they would take gigabytes."""
    if "answer" not in entry or "question_id" in entry:
        return entry
    return sys.intern(answer) if isinstance(answer := entry["answer"], str) else answer


def _notes(path: Path) -> Iterator[tuple[str, tuple[list[str], dict[str, object]]]]:
    """Each question's id, with its references and its tags."""
    for id_, entry in _by_id(path, "annotations").items():
        try:
            # An annotator who wrote nothing still counts. The evaluator reads a stop as nothing.
            references = [text.strip() or "." for text in _texts(entry["answers"])]
        except (InputError, KeyError) as error:
            raise fault(path, f"question {id_}", error) from None
        yield id_, (references, {tag: entry[key] for tag, key in _TAGS.items() if key in entry})


def _id(value: object, key: str = "id") -> str:
    if not (text := str(value).strip().removesuffix(".0")).isdecimal():
        raise InputError(f"its {key} is {value!r:.40}, not a whole number")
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


def _decoded(codes: np.ndarray, words: np.ndarray) -> list[tuple[Any, ...]]:
    rows = list(zip(*words[codes.T].tolist(), strict=True)) or [()] * len(codes)
    for n in np.flatnonzero((codes[:, -1:] < 0).any(1)):
        rows[n] = rows[n][: (codes[n] >= 0).sum()]
    return rows
