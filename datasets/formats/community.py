"""The pickles of kimhc6028/relational-networks' generator and its forks, read and written.

A file is a tuple of splits, a split a list of records, and a record an image (float BGR) followed
by groups of (one-hot questions, answer indices).
"""

import pickle
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from ..examples import Examples, Questions
from ..images.files import Cache
from ..images.sources import InMemory
from ..language.programs import UNDEFINED
from ..sort_of_clevr.community import meant, worded
from ..sort_of_clevr.recognition import BINARY_TASK, COMMUNITY_TASK, TERNARY_TASK, WORLD, rendered
from ..sort_of_clevr.recovery import recover_scenes
from ..sort_of_clevr.suites import Standard
from ..sort_of_clevr.vectors import answer_words, decode, encode
from ..suites.contents import Contents, Split
from ..suites.training import TRAIN_SCENES
from ..task import Task
from .format import Export, Format
from .unpickling import Array, may_be_pickle, unpickle

_SPLITS: Mapping[int, Sequence[str]] = {
    2: ("train", "test"),
    3: ("train", "validation", "test"),
}

# The compact form, with names such as "test.placements":
#   placements [images, objects], or images [images, height, width, 3] if any was not verified
#   questions [questions, 5]: image, family, first colour, second colour, answer index
Compact = dict[str, Tensor]


class Community(Format):
    fallback = True
    worded = False
    train_images = TRAIN_SCENES

    def recognises(self, path: Path) -> bool:
        return path.is_file() and may_be_pickle(path)

    def open(self, path: Path, cache: Cache) -> Contents:
        notice = f"Converting {path}. Later runs use a compact copy."
        return expand(cache([path], lambda: convert(path), notice), path)

    def write(self, folder: Path, export: Export) -> Path:
        if export.suite.task not in (BINARY_TASK, COMMUNITY_TASK, TERNARY_TASK):
            raise InputError(
                f"{export.suite.text} has images or questions that are not plain Sort-of-CLEVR's, "
                "so it can only be exported as a folder."
            )
        if export.latents or not export.answers:
            raise InputError("A community pickle always has answers and never latents.")
        with (path := folder / "sort-of-clevr.pickle").open("wb") as file:
            _write(file, export.suite.task, export.splits.values())
        return path


def convert(path: Path) -> Compact:
    splits = unpickle(path)
    if not (isinstance(splits, tuple | list) and len(splits) in _SPLITS):
        raise InputError(
            f"Refusing {path}: it is not a (train, test) or (train, val, test) of Sort-of-CLEVR."
        )
    compact = {}
    for name, records in zip(_SPLITS[len(splits)], splits, strict=True):
        try:
            if len(records) or name == "test":
                compact |= {
                    f"{name}.{key}": value for key, value in _convert_split(records).items()
                }
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise InputError(
                f"Refusing {path}: its {name} split is not Sort-of-CLEVR's: {error}."
            ) from None
    return compact


def _convert_split(records: Any) -> Compact:
    if not len(records):
        raise ValueError("it is empty")
    if len(records[0]) == 2:
        raise ValueError(
            "its records are (image, binary), from Compositional-Attention's other task"
        )
    if len(records[0]) not in (3, 4) or not isinstance(records[0][0], Array):
        raise ValueError("a record is not an image followed by groups of questions")
    shape = records[0][0].shape
    if len(shape) != 3 or shape[2] != 3:
        raise ValueError(f"its images have shape {shape}, not (height, width, 3)")
    images = np.empty((len(records), *shape), np.uint8)
    vectors = []
    rest = []
    for n, (image, *groups) in enumerate(records):
        pixels = np.asarray(image)
        scale = 255 if pixels.max() <= 1 else 1
        images[n] = (pixels * scale + 0.5).astype(np.uint8)[..., ::-1]
        for questions, answers in groups:
            if isinstance(questions, Array):
                questions, answers = np.asarray(questions), np.asarray(answers)
            vectors += map(np.asarray, questions)
            rest += [(n, answer) for _, answer in zip(questions, answers, strict=True)]
    image_of, answers = np.array(rest, np.int64).T
    questions = torch.from_numpy(np.column_stack([image_of, decode(np.array(vectors)), answers]))

    pixels = torch.from_numpy(images)
    if shape[:2] == (WORLD.size, WORLD.size):
        scenes, verified = recover_scenes(pixels, WORLD)
        if verified.all():
            return {"placements": WORLD.encode(scenes), "questions": questions}
    return {"images": pixels, "questions": questions}


def expand(compact: Compact, path: Path) -> Contents:
    """Ternary questions follow the generator's rules, unless ours give every label of the first
    split. That is the train split, so that no test label decides what is trained on."""
    if max(int(value[:, 1].max()) for key, value in compact.items() if "questions" in key) < 6:
        return _expand(compact, BINARY_TASK, path)
    ours = _expand(compact, TERNARY_TASK, path)
    first = next(iter(ours.splits.values()))
    if (solved := first.solved(ours.task)) and torch.equal(solved.answers, first.questions.answers):
        return ours
    return _expand(compact, COMMUNITY_TASK, path)


def _expand(compact: Compact, task: Task, path: Path) -> Contents:
    splits: dict[str, Split] = {}
    drawn = all(not key.endswith(".images") for key in compact)
    for name in _SPLITS[3]:
        if f"{name}.questions" not in compact:
            continue
        table = compact[f"{name}.questions"]
        image_of = table[:, 0].contiguous()
        codes = table[:, 1:4]
        labels = table[:, 4]
        asked = worded(task, image_of, codes)
        if (asked < 0).any() or (labels < 0).any() or (labels > 9).any():
            raise InputError(f"Refusing {path}: its {name} split has unknown questions or answers.")
        answers = meant(task, codes[:, 0], labels)
        questions = Questions.of(task.templates.questions, image_of, answers, asked)
        if (pixels := compact.get(f"{name}.images")) is not None:
            splits[name] = Split(InMemory(pixels), questions)
        else:
            scenes = WORLD.decode(compact[f"{name}.placements"])
            splits[name] = Split(rendered(scenes), questions, scenes if drawn else None)
    if drawn:
        whole = "train" in splits and len(splits["train"].images) == TRAIN_SCENES
        protocols = {"test": "community"} if whole and task == COMMUNITY_TASK else {}
        return Contents(task, task.answers, splits, Standard(), protocols=protocols)
    height, width = splits["test"].images.load(torch.arange(1)).shape[1:3]
    return Contents(Task(None, task.grammar, task.answers, (height, width)), task.answers, splits)


def _write(file: BinaryIO, task: Task, splits: Iterable[Iterable[Examples]]) -> None:
    """18 wide if there are ternary questions, and otherwise in the layout of 2017."""
    ternary = "ternary" in task.templates.kinds
    kinds = ["ternary"] * ternary + ["relational", "non_relational"]

    def records(examples: Examples) -> list[tuple]:
        groups = [{kind: ([], []) for kind in kinds} for _ in examples.images]
        questions = examples.questions.where(examples.questions.answers != UNDEFINED)
        asked = filter(None, map(task.templates.parse, questions.texts))
        labels = zip(questions.image_of.tolist(), asked, questions.answers.tolist(), strict=True)
        for image, question, answer in labels:
            vectors, answers = groups[image][question.kind]
            vectors.append(encode(question, 18 if ternary else 11))
            answers.append(answer_words(question).index(task.answers[answer]))
        pairs = zip(examples.images.numpy(), groups, strict=True)
        return [(_Pixels(image), *group.values()) for image, group in pairs]

    whole = tuple([record for batch in split for record in records(batch)] for split in splits)
    pickler = pickle.Pickler(file, protocol=4)
    pickler.fast = True  # or it would hold on to every image that it has written
    pickler.dump(whole)


class _Pixels(NamedTuple):
    """An image that becomes BGR floats, eight times its size, only as it is written."""

    image: np.ndarray

    def __reduce__(self) -> Any:
        return (self.image[..., ::-1] / 255.0).__reduce__()
