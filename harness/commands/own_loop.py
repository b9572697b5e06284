"""For people who keep their own training loop: a suite as a torch Dataset, and a model's score."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn
from torch.utils.data import Dataset

from ...datasets.devices import CPU
from ...datasets.errors import InputError, unknown
from ...datasets.examples import Questions
from ...datasets.images.sources import Images
from ...datasets.images.views import USUAL, Size, View
from ...datasets.suites.contents import SPLIT_NAMES
from ...datasets.suites.generated import IMAGES, MAX_IMAGES
from ...datasets.suites.suite import Suite
from ..contract.method import Batch, Method
from ..contract.network import require_logits, unpacked
from ..contract.parameters import require_range
from ..contract.prediction import Prediction
from ..contract.vocabulary import Vocabulary
from ..running.evaluation import evaluate
from ..running.grading import MetricLike, grade, metrics_for, new_record, open_metrics
from ..running.opening import SuiteLike, open_suite, require_labels
from ..running.store import Store
from ..system import machine
from ..system.files import require_writable
from ..training.trainer import vocabulary_of
from .quoting import Files, read_quotes
from .score import stored

IGNORED = -100  # the label that torch's losses skip


class Split(Dataset[dict[str, Any]]):
    """An item for each question. Images are drawn or read only when they are asked for."""

    def __init__(
        self, suite: SuiteLike, split: str, images: int | None, size: Size | None, out: Path
    ) -> None:
        self._arguments = suite, split, images, size, out
        self._suite = open_suite(suite, Store.at(out))
        self._view = View(size) if size else USUAL
        self._images, self._questions, self._answers = _contents(self._suite, split, images)
        self._images.require(self._view)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """What `words` and `label` index. It comes from training data, for every split."""
        return _vocabulary(self._suite)

    def __len__(self) -> int:
        return len(self._questions)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[dict[str, Any]]:
        questions = self._questions
        rows = [range(len(self))[n] for n in indices]
        shown, image_of = questions.image_of[rows].unique(return_inverse=True)
        images = _as_floats(self._images.load(shown, self._view))[image_of]
        labels: list[int] = questions.answers[rows].tolist()
        answers = [self._answers[n] if n >= 0 else "" for n in labels]
        return [
            {
                "image": image,
                "question": questions.texts[row],
                "answer": answer,
                "words": self._words[row],
                "label": self.vocabulary.labels.get(answer, IGNORED),
                "question_id": questions.ids[row] if questions.ids else row,
            }
            for row, image, answer in zip(rows, images, answers, strict=True)
        ]

    def __reduce__(self) -> Any:
        """A worker that is spawned opens the suite for itself."""
        return type(self), self._arguments

    @cached_property
    def _words(self) -> Tensor:
        return self.vocabulary.encode(self._questions.texts)


def dataset(
    suite: SuiteLike = "standard",
    split: str = "test",
    *,
    images: int | None = None,
    size: Size | None = None,
    out: str | Path = "runs",
) -> Split:
    """The train, validation or test split, or its first `images` images, at `size` if given."""
    require_range(images=(images, None))
    return Split(suite, split, images, size, Path(out).expanduser().resolve())


def _contents(
    suite: Suite, split: str, most: int | None
) -> tuple[Images, Questions, Sequence[str]]:
    """A split's images and questions, and what its labels index."""
    match SPLIT_NAMES.get(split.lower()):
        case "train":
            teacher = suite.teacher("answers")
            require_range(images=(most, None if teacher.training_size else MAX_IMAGES))
            fixed = teacher.training(0, CPU, most).fixed(teacher.mix)
            return fixed.images, fixed.questions, teacher.task.answers
        case "validation":
            own = suite.splits.get("validation") or suite.validation(most or IMAGES)
        case "test":
            own = suite
        case _:
            raise unknown("split", split, ["train", "validation", "test"])
    if own is None:
        raise InputError(f"{suite.text} has no validation split.")
    return (own.source, own.questions.about(slice(0, own.within(most))), own.answers)


def _vocabulary(suite: Suite) -> Vocabulary:
    return vocabulary_of(suite.teacher("answers"))


def _as_floats(images: Tensor) -> Tensor:
    return images.permute(0, 3, 1, 2).contiguous().float().div_(255)


Call = Callable[[nn.Module, dict[str, Any]], Any]


def score_model(
    model: nn.Module,
    suite: SuiteLike = "standard",
    *,
    call: Call = lambda model, batch: model(batch["image"], batch["words"]),
    name: str | None = None,
    seed: int = 0,
    size: Size | None = None,
    metrics: MetricLike | Sequence[MetricLike] = (),
    quoted: Files = (),
    limit: int | None = None,
    out: str | Path = "runs",
) -> pd.DataFrame:
    """Score a trained module on the test split, and store the result like any other.

    `call(model, batch)` is given `image`, `question` and `words`, as a DataLoader would give
    them, and returns logits or texts. Models with one `name` and different `seed`s make one row.
    """
    require_range(limit=(limit, None))
    store = Store.at(out)
    name = name or type(model).__name__
    quotes = read_quotes(quoted)
    test = require_labels(open_suite(suite, store))
    require_writable(store.folder)
    used = metrics_for(test, open_metrics(metrics))
    given = {"call": partial(call, model), "vocabulary": _vocabulary(test), "size": size}
    method = _Given(**given)
    method.task, method.trained = test.task, {}
    method.device = next((weights.device for weights in model.parameters()), CPU)
    images = test.within(limit)
    with ExitStack() as undo, machine.computing(method.device, torch.get_num_threads(), seed):
        for module in model.modules():
            undo.callback(setattr, module, "training", module.training)
        model.eval()
        said, seconds = evaluate(method, test, images, seed, name)
        timed = {"eval_seconds": seconds, "machine": machine.describe(method.device)}
    record = new_record(
        test,
        images,
        used,
        method=name,
        target=f"model:{name}",
        seed=seed,
        device=method.device.type,
        **timed,
    )
    return stored(grade(record, test, used, said), store, quotes)


class _Given(Method):
    call: Callable[[dict[str, Any]], Any]
    vocabulary: Vocabulary
    size: Size | None

    def image_view(self, task: Any) -> View:
        return View(self.size) if self.size else USUAL

    def images_per_batch(self) -> int:
        return 4  # each is copied for every one of its questions

    def answer(self, batch: Batch) -> Prediction:
        images = _as_floats(batch.images)[batch.image_of]
        words = self.vocabulary.encode(batch.questions).to(self.device)
        said = self.call({"image": images, "question": list(batch.questions), "words": words})
        if isinstance(said, list | tuple) and all(isinstance(text, str | None) for text in said):
            return Prediction(said)
        return Prediction(require_logits(unpacked(said)[0]).softmax(-1), self.vocabulary.answers)
