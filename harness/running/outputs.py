"""Whatever a method returned, checked and laid out as columns with a cell for each question."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...datasets.errors import InputError
from ...datasets.examples import Examples, Questions
from ...datasets.metrics.replies import Reader
from ...datasets.suites.suite import Suite
from ...datasets.worlds import World
from ...reports.results import pack
from ..contract.prediction import Prediction

DETAILED_IMAGES, KEPT_PARTICLES = 50, 400
TIED = 1e-9
Columns = dict[str, np.ndarray]


def answer_columns(
    prediction: Prediction, texts: Sequence[str], suite: Suite, asked: Questions | None = None
) -> Columns:
    """`answer` is the label that was given, and `stated` what was said even if it is no label.

    `asked` has the suite's own questions, if these are some, with their truths and choices.
    """
    given = prediction.answers
    if isinstance(given, np.ndarray) and given.dtype.kind in "UO":
        given = given.tolist()
    offers = [*map(suite.offered, asked.ids)] if asked and suite.choices else []
    if isinstance(given, Tensor | np.ndarray):
        choices = suite.reader.choices(tuple(prediction.columns or suite.task.answers))
        values = _probabilities(torch.as_tensor(given), (len(texts), len(choices)))
        values = _among(offers, values, choices) if offers else values
        truths = suite.truths(asked).tolist() if asked else [None] * len(texts)
        table = probability_columns(values, choices, truths)
        table["answer"] = np.array(list(choices), object)[likeliest(values)]
        table["stated"] = table["answer"].copy()
    else:
        table = _from_text(given, texts, suite.reader)
    strays = [n for n, own in enumerate(offers) if own and table["stated"][n] not in own]
    for name in ("answer", "stated"):
        table[name][[*prediction.declined, *strays]] = None
    if offers and "text" not in table:
        table["text"] = np.array([*map(dict.get, offers, table["stated"])], object)
    return table


def likeliest(values: np.ndarray) -> np.ndarray:
    """Each row's column. Of those that only rounding could tell apart, it is the first."""
    return (values >= values.max(1, keepdims=True) * (1 - TIED)).argmax(1)


def probability_columns(
    values: np.ndarray, choices: Mapping[Any, int], truths: Sequence[object]
) -> Columns:
    """All that NLL, Brier score and calibration need. NaN: the truth is not among the choices."""
    values = values.astype(np.float32)
    column = np.array([choices.get(truth, -1) for truth in truths], int)
    of_truth = np.where(column < 0, np.nan, values[np.arange(len(values)), column])
    return {
        "confidence": values.max(1),
        "truth_probability": of_truth.astype(np.float32),
        "squared_probabilities": np.square(values, dtype=np.float64).sum(1),
    }


def columns(prediction: Prediction, examples: Examples, suite: Suite) -> Columns:
    questions = examples.questions
    images = len(examples.images)
    table = answer_columns(prediction, questions.texts, suite, questions)
    image_of = questions.image_of.cpu()
    if prediction.posterior is not None:
        if len(found := prediction.posterior.most_probable()) != images:
            raise InputError("The posterior must have at least one particle for every image.")
        world = suite.task.known_world
        if isinstance(world, World):  # other scenes are larger, and only `details` has them
            texts = [" ".join(map(str, row)) for row in world.encode(found).tolist()]
            table["scene"] = np.array(texts, object)[image_of.numpy()]
        same = world and examples.scenes and world.alike(found, examples.scenes)
        if isinstance(same, Tensor):
            table["scene_correct"] = same.cpu()[image_of].numpy()
    if prediction.layouts and questions.programs:
        same = cache(lambda ours, true: ours is not None and ours.ordered() == true.ordered())
        table["layout_correct"] = np.array([*map(same, prediction.layouts, questions.programs)])
    if prediction.attention is not None:
        maps = prediction.attention.detach().cpu()
        if maps.ndim != 3 or len(maps) != len(image_of):
            raise InputError("Attention must be a [questions, height, width] array.")
        levels = 255 * maps / maps.amax((1, 2), keepdim=True)
        table["attention"] = pack(levels.nan_to_num().round().byte().numpy())
    for name, values in prediction.diagnostics.items():
        if (values := torch.as_tensor(values)).shape != (images,):
            raise InputError(f"The diagnostic {name!r} must have one value for each image.")
        table[f"diagnostic_{name}"] = values.cpu().double()[image_of].numpy()
    return table


def details(prediction: Prediction, examples: Examples, suite: Suite, first: int) -> Columns:
    """What is too large to keep beyond the first few images. The batch starts at image `first`."""
    table: Columns = {}
    if (images := DETAILED_IMAGES - first) <= 0:
        return table
    image_of = examples.questions.image_of.cpu().numpy()
    for name, values in prediction.features.items():
        if values.ndim != 2 or len(values) != len(image_of):
            raise InputError(f"The feature {name!r} must be a [questions, values] array.")
        table[f"feature_{name}"] = cells = pack(values.detach().cpu().half().numpy())
        cells[image_of >= images] = None
    if (posterior := prediction.posterior) is not None:
        table["particles"] = np.full(len(image_of), None)
        centres = posterior.scenes.centres.flatten(1)
        rows = torch.cat([posterior.weights[:, None], centres], 1).float()
        detailed, starts = np.unique(image_of[image_of < images], return_index=True)
        for image, start in zip(detailed, starts, strict=True):
            own = rows[posterior.image_of == image]
            heaviest = own[own[:, 0].argsort(descending=True, stable=True)[:KEPT_PARTICLES]]
            table["particles"][start] = pack(heaviest[None].cpu().numpy())[0]
        if not isinstance(suite.task.known_world, World | None):
            table["scene"], found = np.full(len(image_of), None), posterior.most_probable()
            table["scene"][starts] = [found[n : n + 1].as_json() for n in detailed]
    return table


def _probabilities(given: Tensor, shape: tuple[int, int]) -> np.ndarray:
    if given.shape != shape:
        raise InputError(
            f"answer returned shape {tuple(given.shape)}, not {shape}. Return a row for each of "
            "batch.questions and a column for each of self.task.answers."
        )
    values = given.detach().cpu().double().numpy()
    if not np.isfinite(values).all():
        raise InputError("answer returned NaN or infinity. Look for a 0/0 or an overflow.")
    if (values < 0).any() or np.abs(values.sum(1) - 1).max(initial=0) > 1e-2:
        raise InputError(
            "answer returned rows that are not probabilities summing to 1. Apply softmax to "
            "logits, or divide counts by their sum."
        )
    return values


def _among(
    offers: Sequence[Collection[str]], values: np.ndarray, columns: Mapping[str, int]
) -> np.ndarray:
    """Given that the answer is one of those on offer. A row that gives them no chance stays."""
    kept = np.zeros_like(values)
    for row, offered in enumerate(offers):
        own = [columns[answer] for answer in offered if answer in columns]
        kept[row, own] = values[row, own]
    total = kept.sum(1, keepdims=True)
    return np.divide(kept, total, out=values.copy(), where=total > 0)


def _from_text(given: object, questions: Sequence[str], reader: Reader) -> Columns:
    if not (
        isinstance(given, list | tuple)
        and len(given) == len(questions)
        and all(text is None or isinstance(text, str) for text in given)
    ):
        raise InputError(
            f"answer returned {given!r:.60}. Return a list with a string for each of the "
            f"{len(questions)} questions, or a [questions, answers] array of probabilities."
        )
    texts = [text and text.encode(errors="replace").decode() for text in given]  # half an emoji
    stated = [*map(cache(reader.stated), texts, questions)]
    table = {"answer": [*map(reader.answer, stated)], "stated": stated, "text": texts}
    return {name: np.array(cells, object) for name, cells in table.items()}
