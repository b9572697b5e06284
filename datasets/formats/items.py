"""From a list of questions about image files to a data set."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import torch

from ..errors import InputError, require_distinct
from ..examples import Questions
from ..images.files import Cache, Files, Index
from ..language.grammar import KINDS
from ..language.programs import UNDEFINED
from ..metrics.labels import spelling
from ..suites.contents import SPLIT_NAMES, Contents, Split
from ..suites.suite import Choices, Pairs
from ..task import Task


@dataclass(frozen=True, slots=True)
class Item:
    image: Path
    question: str
    answer: str | Sequence[str] | None = None  # one reference or several. None: it has no label
    split: str = "test"
    id: str | int | None = None  # None: its number in its split, from 0
    tags: Mapping[str, object] = field(default_factory=dict)  # results are broken down by each


@dataclass(frozen=True)
class Listing:
    """A split before its images are read."""

    images: list[Path]
    questions: Questions
    choices: Choices = field(default_factory=dict)
    pairs: Pairs = ()


UNKNOWN = Task(None, None, (), (0, 0))  # its answers and its image size are still to be found


def tabulate(items: Iterable[Item], cache: Cache, task: Task = UNKNOWN) -> Contents:
    grouped: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        if (name := SPLIT_NAMES.get(item.split.lower())) is None:
            raise InputError(f"A split must be train, validation or test, not {item.split!r}.")
        grouped[name].append(item)
    if not grouped:
        raise InputError("There are no questions in it.")
    labels: dict[str, int] = {}
    listings = {name: listing(own, labels, task.answer_sets) for name, own in grouped.items()}
    return assemble(listings, tuple(labels), cache, task)


def assemble(
    listings: Mapping[str, Listing], labels: tuple[str, ...], cache: Cache, task: Task
) -> Contents:
    indexes = {name: Index.of(own.images, cache) for name, own in listings.items()}
    # No test image has a say in the size that training sees.
    size = indexes["train" if "train" in indexes else next(iter(indexes))].commonest_size
    size = size if all(size) else max(index.commonest_size for index in indexes.values())
    splits = {
        name: Split(
            Files(own.images, indexes[name], size), own.questions, None, own.choices, own.pairs
        )
        for name, own in listings.items()
    }
    task = replace(task, image_size=size)
    return Contents(task, labels, splits).under(task)


def listing(items: Sequence[Item], labels: dict[str, int], sets: bool = False) -> Listing:
    """The questions come in the order of their images. `labels` gains each new answer."""
    numbers: dict[str | Path, int] = {}
    image_of = torch.tensor([numbers.setdefault(item.image, len(numbers)) for item in items])
    ids = [str(n if item.id is None else item.id) for n, item in enumerate(items)]
    require_distinct(ids, "question_id", Path(items[0].image).parent)

    def commonest(own: tuple[str, ...]) -> int:
        spelt = [*map(spelling, own[:1] if sets else own)]
        return labels.setdefault(max(spelt, key=spelt.count), len(labels)) if own else UNDEFINED

    references = [_references(item.answer) for item in items]
    answers = torch.tensor([*map(commonest, references)])
    names = dict.fromkeys(name for item in items for name in item.tags)
    tags = {name: _tag(name, [item.tags.get(name) for item in items]) for name in names}
    questions = Questions(
        [item.question for item in items], image_of, answers, tags, (), ids, references
    )
    return Listing([*map(Path, numbers)], questions.where(image_of.argsort(stable=True)))


def _references(answer: object) -> tuple[str, ...]:
    several = answer if isinstance(answer, list | tuple) else [answer]
    return tuple(text for one in several if one is not None and (text := str(one).strip()))


def _tag(name: str, values: Sequence[object]) -> list[str | None]:
    """Values that differ in case and spacing alone are spelt as the first of them is."""
    spelt: dict[str, str] = {_squeezed(kind): kind for kind in KINDS} if name == "kind" else {}

    @cache
    def tidy(value: str) -> str | None:
        if name == "kind":
            return spelt.get(_squeezed(value))
        return spelt.setdefault(_squeezed(value), " ".join(value.lower().split())) or None

    return [None if value is None else tidy(str(value)) for value in values]


def _squeezed(tag: str) -> str:
    return re.sub(r"(?<=\w)[\s_-]+", "", tag.strip().lower())
