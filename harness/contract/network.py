"""Methods that are one torch network, trained on answers."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from annotated_types import Ge, Interval
from torch import Tensor, nn

from ...datasets.devices import moved
from ...datasets.errors import InputError
from ...datasets.examples import Examples, Mix, Questions
from ...datasets.language.grammar import KINDS
from ...datasets.task import Task
from .method import Batch, Method
from .parameters import Count
from .prediction import Prediction
from .recipe import Recipe, Trained
from .vocabulary import Vocabulary


def ink(images: Tensor) -> Tensor:
    """uint8 images as a network's input: [images, 3, height, width] float, with white as 0.

    Pretrained features only have their channels moved to the same place.
    """
    if images.is_floating_point():
        return images.permute(0, 3, 1, 2).float()
    return images.bitwise_not().permute(0, 3, 1, 2).float().div_(255)


def resized(images: Tensor, size: int) -> Tensor:
    """What `ink` gives, as squares of the size that a network was designed for."""
    if images.shape[2:] == (size, size):
        return images
    return nn.functional.interpolate(images, size, mode="bilinear", antialias=True)


def unpacked(output: Any) -> tuple[Tensor, dict[str, Tensor]]:
    """What a module's `forward` returned, as logits and extras."""
    logits, extras = output if isinstance(output, tuple) and len(output) == 2 else (output, {})
    if not (isinstance(logits, Tensor) and isinstance(extras, Mapping)):
        raise InputError(
            'forward must return logits, or (logits, extras) with a dict such as {"loss": penalty}.'
        )
    if torch.as_tensor(extras.get("loss", 0)).ndim:
        raise InputError('The extra "loss" must be one number. Take its mean.')
    return logits, dict(extras)


def require_logits(scores: Tensor) -> Tensor:
    if (scores >= 0).all() and ((scores.sum(-1) - 1).abs() < 1e-4).all():
        raise InputError("forward returns probabilities. Remove the softmax and return logits.")
    return scores


class Network(Method, Recipe):
    """Write `build`, and get training, checkpoints and budgets. A network is its own recipe."""

    learns_from = "answers"
    budgets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "quick": {"examples": 600_000},
        "paper": {  # the community's 20 epochs of 9,800 scenes, with Santoro et al.'s optimizer
            "examples": 3_920_000,
            "scenes": 9800,
            "batch_images": 64,
            "questions_per_image": 1,
            "relational_share": 0.5,
            "easy_images": 0,
            "optimizer": "adam",
            "learning_rate": 1e-4,
        },
    }

    examples: Count = 7_200_000
    questions_per_image: Annotated[int, Interval(ge=1, le=36)] = 24
    relational_share: Annotated[float, Interval(ge=0, le=1)] = 0.625
    # Easy questions first teach a network to tie a colour word to an object, which relational
    # ones take far longer to do. At most a fifth of a run is spent on them.
    easy_images: Annotated[int, Ge(0)] = 20_000

    def build(self, vocabulary: Vocabulary) -> nn.Module:
        """A module whose `forward(images, words, image_of)` gives [questions, answers] logits.

        `images` is as `ink` makes it, `words` as `Vocabulary.encode` does, and `image_of` is
        each question's image. It may return `(logits, extras)`, where `extras` maps "attention"
        to [questions, height, width] maps, "loss" to a scalar that training adds to the
        cross-entropy, and any other name to [questions, values] features.
        """
        raise NotImplementedError(f"{type(self).__name__} must define build(self, vocabulary)")

    @classmethod
    def defaults_for(cls, task: Task, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        return {"epochs": None} if "examples" in settings else {}

    def recipes(self) -> Mapping[str, Recipe]:
        return {"network": self}

    def mix(self) -> Mix:
        easy = min(self.easy_images, self.examples // self.questions_per_image // 5)
        return Mix(self.questions_per_image, self.relational_share, easy)

    def create(self, task: Task, vocabulary: Vocabulary) -> nn.Module:
        return self.build(vocabulary)

    def loss(self, trained: Trained, examples: Examples) -> Tensor:
        questions = examples.questions
        logits, extras = self._forward(
            trained, examples.images, questions.texts, questions.image_of
        )
        loss = self._cross_entropy(logits, _targets(questions, trained.vocabulary))
        return loss + extras["loss"] if "loss" in extras else loss

    def scores(self, trained: Trained, examples: Examples) -> Mapping[str, Tensor]:
        questions = examples.questions
        logits, _ = self._forward(trained, examples.images, questions.texts, questions.image_of)
        right, labelled = logits.argmax(-1) == questions.answers, questions.answers >= 0
        kinds = torch.tensor([*map(KINDS.index, questions.tag("kind"))], device=right.device)
        by_kind = {kind: right[labelled & (kinds == n)] for n, kind in enumerate(KINDS)}
        return {"accuracy": right[labelled], **by_kind}

    def answer(self, batch: Batch) -> Prediction:
        trained = self.trained["network"]
        logits, features = self._forward(trained, batch.images, batch.questions, batch.image_of)
        features.pop("loss", None)
        attention = features.pop("attention", None)
        columns = trained.vocabulary.answers
        return Prediction(logits.softmax(-1), columns, attention=attention, features=features)

    def _cross_entropy(self, logits: Tensor, targets: Tensor) -> Tensor:
        return nn.functional.cross_entropy(logits, targets)

    def _question_input(self, trained: Trained, texts: Sequence[str], device: torch.device) -> Any:
        return moved(trained.vocabulary.encode(texts), device)

    def _forward(
        self, trained: Trained, images: Tensor, texts: Sequence[str], image_of: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        words = self._question_input(trained, texts, images.device)
        logits, extras = unpacked(trained.network(ink(images), words, image_of))
        if logits.shape != (expected := (len(texts), len(trained.vocabulary.answers))):
            raise InputError(
                f"forward returned shape {tuple(logits.shape)}, not {expected}. Return a row for "
                "each question (index image features with image_of) and len(vocabulary.answers) "
                "columns."
            )
        return logits, extras


def _targets(questions: Questions, vocabulary: Vocabulary) -> Tensor:
    """Each question's answer or, where there are several references, each answer's share."""
    if not questions.references:
        return questions.answers
    counts = np.zeros((len(questions), len(vocabulary.answers)), np.float32)
    for row, own in zip(counts, questions.references, strict=True):
        np.add.at(row, [vocabulary.labels[text] for text in own if text in vocabulary.labels], 1)
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    return moved(torch.from_numpy(shares), questions.answers.device)
