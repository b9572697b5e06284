"""The pickles of kimhc6028/relational-networks' generator and its forks, read and written.

A file is a tuple of splits, a split a list of records, and a record an image (float BGR) followed
by groups of (one-hot questions, answer indices).
"""

import itertools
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
from ..language.grammar import Question
from ..language.programs import UNDEFINED
from ..sort_of_clevr.families import BINARY, TERNARY, UNARY
from ..sort_of_clevr.recognition import BINARY_TASK, COMMUNITY_TASK, TERNARY_TASK, WORLD, rendered
from ..sort_of_clevr.recovery import recover_scenes
from ..sort_of_clevr.suites import Standard
from ..suites.contents import Contents, Split
from ..suites.sampling import word_questions
from ..task import Task
from .format import Export, Format
from .unpickling import Array, unpickle

_FAMILIES = [family.name for family in (*UNARY, *BINARY, *TERNARY)]  # 3 × type + subtype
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
    train_images = 9800

    def recognises(self, path: Path) -> bool:
        return path.is_file()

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
    images, vectors, rest = np.empty((len(records), *shape), np.uint8), [], []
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
    questions = torch.from_numpy(np.column_stack([image_of, _decode(np.array(vectors)), answers]))

    pixels = torch.from_numpy(images)
    if shape[:2] == (WORLD.size, WORLD.size):
        scenes, verified = recover_scenes(pixels, WORLD)
        if verified.all():
            return {"placements": WORLD.encode(scenes), "questions": questions}
    return {"images": pixels, "questions": questions}


def _decode(vectors: np.ndarray) -> np.ndarray:
    """[questions, 3]: family, first colour and second colour."""
    if vectors.ndim != 2 or vectors.shape[1] not in (11, 18):
        raise ValueError(f"its questions have shape {vectors.shape[1:]}, not 11 or 18 numbers")
    first, second, kind, subtype = np.split(
        vectors, [6, 12, 15] if vectors.shape[1] == 18 else [6, 6, 8], axis=1
    )
    ternary = kind.argmax(1) == 2
    one_hot = all((part.sum(1) == 1).all() for part in (first, kind, subtype))
    if not (one_hot and np.isin(vectors, (0, 1)).all() and (second.sum(1) == ternary).all()):
        raise ValueError("a question is not one-hot in colour, type and subtype")
    other = second.argmax(1) if ternary.any() else 0
    return np.column_stack(
        [3 * kind.argmax(1) + subtype.argmax(1), first.argmax(1), ternary * other]
    )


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
    programs, meanings = torch.full((9, 6, 6), -1), torch.full((9, 10), -1)
    for question, program in zip(
        task.templates.questions, task.templates.meanings.tolist(), strict=True
    ):
        family, colors = _FAMILIES.index(question.family), map(WORLD.colors.index, question.colors)
        for first, second, *_ in (order + (0,) for order in itertools.permutations(colors)):  # noqa: RUF005
            programs[family, first, second] = program
        words = _answer_words(question)
        meanings[family] = torch.tensor([task.answers.index(word) for word in words])

    splits: dict[str, Split] = {}
    drawn = all(not key.endswith(".images") for key in compact)
    for name in _SPLITS[3]:
        if f"{name}.questions" not in compact:
            continue
        image_of, family, first, second, label = compact[f"{name}.questions"].T.contiguous()
        program = programs[family, first, second]
        if (program < 0).any() or (label < 0).any() or (label > 9).any():
            raise InputError(f"Refusing {path}: its {name} split has unknown questions or answers.")
        # The draws that word `standard`, so that its export comes back word for word.
        worded = word_questions(task.templates, Standard().key("questions"), image_of, program)
        questions = Questions.of(
            task.templates.questions, image_of, meanings[family, label], worded
        )
        if (pixels := compact.get(f"{name}.images")) is not None:
            splits[name] = Split(InMemory(pixels), questions)
        else:
            scenes = WORLD.decode(compact[f"{name}.placements"])
            splits[name] = Split(rendered(scenes), questions, scenes if drawn else None)
    if drawn:
        return Contents(task, task.answers, splits, Standard())
    height, width = splits["test"].images.load(torch.arange(1)).shape[1:3]
    return Contents(Task(None, task.grammar, task.answers, (height, width)), task.answers, splits)


def _answer_words(question: Question) -> list[str]:
    """Index 4 means 1 in a binary count, and 0 in a ternary one."""
    least = int(question.kind != "ternary")
    return ["yes", "no", "square", "circle", *map(str, range(least, least + 6))]


def _write(file: BinaryIO, task: Task, splits: Iterable[Iterable[Examples]]) -> None:
    """18 wide if there are ternary questions, and otherwise in the layout of 2017."""
    ternary = "ternary" in task.templates.kinds
    kinds = ["ternary"] * ternary + ["relational", "non_relational"]

    def vector(question: Question) -> np.ndarray:
        kind, subtype = divmod(_FAMILIES.index(question.family), 3)
        hot = [6 * n + WORLD.colors.index(color) for n, color in enumerate(question.colors)]
        hot += [12 + kind, 15 + subtype] if ternary else [6 + kind, 8 + subtype]
        return np.bincount(hot, minlength=18 if ternary else 11).astype(np.float64)

    def records(examples: Examples) -> list[tuple]:
        groups = [{kind: ([], []) for kind in kinds} for _ in examples.images]
        questions = examples.questions.where(examples.questions.answers != UNDEFINED)
        asked = filter(None, map(task.templates.parse, questions.texts))
        labels = zip(questions.image_of.tolist(), asked, questions.answers.tolist(), strict=True)
        for image, question, answer in labels:
            vectors, answers = groups[image][question.kind]
            vectors.append(vector(question))
            answers.append(_answer_words(question).index(task.answers[answer]))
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
