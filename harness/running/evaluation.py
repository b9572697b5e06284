"""Putting a suite's questions to a method, and writing down what it said."""

import itertools
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ...datasets import streams
from ...datasets.errors import InputError
from ...datasets.examples import Examples
from ...datasets.suites.suite import Suite
from ...reports.results import pack
from ..contract.method import Answers, Batch, Method, Oracle, OracleBatch, Prediction
from ..system.progress import progress
from ..system.timing import Stopwatch

DETAILED_IMAGES, KEPT_PARTICLES = 50, 400
Columns = dict[str, np.ndarray]  # each is [questions]


def evaluate(
    method: Method, suite: Suite, images: int, seed: int, title: str, batch_size: int | None = None
) -> tuple[pd.DataFrame, float]:
    """A row for each question about the first `images` images, and the seconds spent answering."""
    stopwatch, parts, done = Stopwatch(method.device), [], 0
    with torch.no_grad(), progress(f"Evaluating {title}", images) as update:
        for _, batch in itertools.islice(batches(method, suite, images, seed, 1), 1):
            method.answer(batch)  # warm-up: kernels compile and load outside the timing
        for examples, batch in batches(method, suite, images, seed, batch_size):
            with stopwatch:
                output = method.answer(batch)
            table = columns(output, examples, suite)
            parts.append(pd.DataFrame(table | _details(output, examples, DETAILED_IMAGES - done)))
            update(done := done + len(examples.images), "")

    return grade(suite, images, pd.concat(parts, ignore_index=True)), stopwatch.seconds


def grade(suite: Suite, images: int, said: pd.DataFrame) -> pd.DataFrame:
    """What was said about each question, beside the truth. For a tie, `truth` is empty."""
    questions, words = (
        suite.questions.about(slice(0, images)),
        np.array([*suite.answers, None], object),
    )
    truth = {
        "question_id": list(questions.ids) or np.arange(len(questions)),
        "image": questions.image_of.numpy(),
        "question": questions.texts,
        "family": [question.family for question in questions.asked],
        "color": [
            question.colors[0] if len(question.colors) == 1 else None
            for question in questions.asked
        ],
        "kind": [question.kind for question in questions.asked],
        "truth": words[questions.answers.numpy()],
    }
    if any(question.depth is not None for question in questions.asked):
        truth["depth"] = [question.depth for question in questions.asked]
    if suite.scenes is not None and suite.scenes.colors is None and "closest" in truth["family"]:
        colors = suite.task.world.colors
        pairs = zip(truth["family"], truth["color"], strict=True)
        named = [colors.index(c) if c and family == "closest" else -1 for family, c in pairs]
        margins = suite.scenes[:images].margins().numpy()[truth["image"], named]
        truth["margin"] = np.where(np.array(named) < 0, np.nan, margins)
    if suite.stored_answers is not None:
        truth["truth_as_stored"] = words[suite.stored_answers[: len(questions)].numpy()]
    frame = pd.concat([pd.DataFrame(truth), said], axis=1)
    correct = (frame["answer"] == frame["truth"]) & frame["truth"].notna()
    frame.insert(list(frame).index("answer") + 1, "correct", correct)
    text = frame.select_dtypes(["object", "string"]).columns
    text = text[~text.str.match("question_id|attention|particles|feature_")]
    return frame.astype(dict.fromkeys(text, "category"))


def batches(
    method: Method, suite: Suite, images: int, seed: int, size: int | None = None
) -> Iterator[tuple[Examples, Batch]]:
    size = size or method.images_per_batch()
    for n, examples in enumerate(suite.batches(size, method.device, images)):
        if len(examples.questions):  # where answers are balanced, an image may be asked nothing
            yield (
                examples,
                show(method, examples, image_seeds(seed, n * size, len(examples.images))),
            )


def image_seeds(seed: int, start: int, count: int) -> Tensor:
    return streams.fold(streams.key("method", seed), torch.arange(start, start + count))


def show(method: Method, examples: Examples, seeds: Tensor) -> Batch:
    """The only way from examples to a method: no answers, and latents for oracles alone."""
    questions = examples.questions
    seeds = seeds.to(examples.images.device)
    seen = examples.images, questions.texts, questions.image_of.clone(), seeds
    if not isinstance(method, Oracle):
        return Batch(*seen)
    every_row = torch.arange(len(seeds), device=seeds.device)  # a copy, not a view of the suite
    scenes = examples.latents[every_row] if "scenes" in method.shown else None
    programs = [q.program for q in questions.asked] if "programs" in method.shown else None
    return OracleBatch(*seen, scenes, programs)


def answer_columns(prediction: Prediction, questions: Sequence[str], suite: Suite) -> Columns:
    given = prediction.answers
    if isinstance(given, np.ndarray) and given.dtype.kind in "UO":
        given = given.tolist()
    if isinstance(given, Tensor | np.ndarray):
        names = list(prediction.columns or suite.task.answers)
        read = [suite.reader.label(name) or name for name in names]
        names = read if len(set(read)) == len(read) else names
        table = _from_probabilities(torch.as_tensor(given), names, len(questions))
    else:
        table = _from_text(given, questions, suite)
    table["answer"][list(prediction.declined)] = None
    return table


def columns(output: Answers | Prediction, examples: Examples, suite: Suite) -> Columns:
    """Whatever `answer` returned, checked and laid out by question."""
    prediction, task = Prediction.of(output), suite.task
    table = answer_columns(prediction, examples.questions.texts, suite)
    image_of, images = examples.questions.image_of.cpu(), len(examples.images)
    if prediction.posterior is not None:
        found = prediction.posterior.most_probable()
        if len(found) != images:
            raise InputError("The posterior must have at least one particle for every image.")
        placements = task.world.encode(found)
        texts = [" ".join(map(str, row)) for row in placements.tolist()]
        table["scene"] = np.array(texts, object)[image_of.numpy()]
        if examples.scenes is not None:
            same = (placements == task.world.encode(examples.scenes)).all(-1)
            table["scene_correct"] = same.cpu()[image_of].numpy()
    if prediction.attention is not None:
        maps = prediction.attention.detach().cpu()
        if maps.ndim != 3 or len(maps) != len(image_of):
            raise InputError("Attention must be a [questions, height, width] array.")
        table["attention"] = pack(
            (255 * maps / maps.amax((1, 2), keepdim=True)).nan_to_num().round().byte().numpy()
        )
    for name, values in prediction.diagnostics.items():
        if (values := torch.as_tensor(values)).shape != (images,):
            raise InputError(f"The diagnostic {name!r} must have one value for each image.")
        table[f"diagnostic_{name}"] = values.cpu().double()[image_of].numpy()
    return table


def _details(output: Answers | Prediction, examples: Examples, images: int) -> Columns:
    """What is too large to keep for more than the first few images: features and particles."""
    prediction, image_of, table = (
        Prediction.of(output),
        examples.questions.image_of.cpu().numpy(),
        {},
    )
    if images <= 0:
        return table
    for name, values in prediction.features.items():
        if values.ndim != 2 or len(values) != len(image_of):
            raise InputError(f"The feature {name!r} must be a [questions, values] array.")
        table[f"feature_{name}"] = cells = pack(values.detach().cpu().half().numpy())
        cells[image_of >= images] = None
    if (posterior := prediction.posterior) is not None:
        table["particles"] = np.full(len(image_of), None)
        rows = torch.cat(
            [posterior.weights[:, None], posterior.scenes.centres.flatten(1)], dim=1
        ).float()
        for image, first in zip(
            *np.unique(image_of[image_of < images], return_index=True), strict=True
        ):
            own = rows[posterior.image_of == image]
            heaviest = own[own[:, 0].argsort(descending=True, stable=True)[:KEPT_PARTICLES]]
            table["particles"][first] = pack(heaviest[None].cpu().numpy())[0]
    return table


def _from_probabilities(given: Tensor, answers: Sequence[str], count: int) -> Columns:
    if given.shape != (count, len(answers)):
        raise InputError(
            f"answer returned shape {tuple(given.shape)}, not {(count, len(answers))}. Return "
            "a row for each of batch.questions and a column for each of self.task.answers."
        )
    values = given.detach().cpu().double().numpy()
    if not np.isfinite(values).all():
        raise InputError("answer returned NaN or infinity. Look for a 0/0 or an overflow.")
    if (values < 0).any() or np.abs(values.sum(1) - 1).max(initial=0) > 1e-2:
        raise InputError(
            "answer returned rows that are not probabilities summing to 1. Apply softmax to "
            "logits, or divide counts by their sum."
        )
    table = {"answer": np.array(answers, object)[values.argmax(1)]}
    return table | {f"p_{a}": values[:, n].astype(np.float32) for n, a in enumerate(answers)}


def _from_text(given: object, questions: Sequence[str], suite: Suite) -> Columns:
    count = len(questions)
    if not (
        isinstance(given, list | tuple)
        and len(given) == count
        and all(text is None or isinstance(text, str) for text in given)
    ):
        raise InputError(
            f"answer returned {given!r:.60}. Return a list with a string for each of the {count} "
            "questions, or a [questions, answers] array of probabilities."
        )
    texts = [text and text.encode(errors="replace").decode() for text in given]  # half an emoji
    read = [*map(cache(suite.reader), texts, questions)]
    return {"answer": np.array(read, object), "text": np.array(texts, object)}
