"""An adapter for the modules of kimhc6028/relational-networks and the many forks of it.

Their `forward(image, question)` takes BGR images from 0 to 1 with the axes swapped, and a one-hot
question, and gives ten scores.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.overrides import TorchFunctionMode

from ..datasets.devices import moved
from ..datasets.errors import InputError, Unsupported
from ..datasets.language.grammar import UNEXPLAINED, Question
from ..datasets.sort_of_clevr import vectors
from ..datasets.task import Task
from ..harness.contract.network import Network, unpacked
from ..harness.contract.recipe import Trained
from ..harness.contract.vocabulary import Vocabulary


class _CudaMeans(TorchFunctionMode):
    """Sends `.cuda()`, which many of them call outright, to whichever device is in use."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self.device = device

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return args[0].to(self.device) if func is Tensor.cuda else func(*args, **kwargs or {})


class CommunityNetwork(Network):
    """Write `build`. The rest is their scripts' recipe, with the module's own optimizer."""

    row_remark = "given the parse"
    budgets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"quick": {"epochs": 1}}

    question_width: vectors.Width = 18
    epochs = 20
    batch_images = 64
    questions_per_image = 1
    relational_share = 2 / 3
    easy_images = 0
    optimizer = "adam"
    learning_rate = 1e-4

    def check(self) -> None:
        questions = self.task.templates.questions
        if not all(map(_is_theirs, questions)):
            raise Unsupported("its one-hot vector can say only Sort-of-CLEVR's own questions.")
        if self.question_width == 11 and "ternary" in self.task.templates.kinds:
            raise Unsupported("a vector of 11 cannot say a ternary question. Use --suite standard.")

    def create(self, task: Task, vocabulary: Vocabulary) -> nn.Module:
        with _CudaMeans(self.device):
            return self.build(vocabulary)

    def build_optimizer(self, network: nn.Module) -> Optimizer | Sequence[Optimizer] | None:
        return getattr(network, "optimizer", None)

    def _forward(
        self, trained: Trained, images: Tensor, texts: Sequence[str], image_of: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        questions = [_parsed(self.task, text) for text in texts]
        answers = trained.vocabulary.answers
        hot = np.array([vectors.encode(question, self.question_width) for question in questions])
        asked = moved(torch.from_numpy(hot).float(), images.device)
        parts = zip(image_of.split(self.batch_images), asked.split(self.batch_images), strict=True)
        outputs = [self._call(trained.network, images[rows], own) for rows, own in parts]
        scores = torch.cat([scores for scores, _ in outputs])

        # The same index is another count in a ternary question, so each has its own columns.
        columns = [[*map(answers.index, vectors.answer_words(question))] for question in questions]
        logits = scores.new_full((len(texts), len(answers)), -torch.inf)
        logits = logits.scatter(1, moved(torch.tensor(columns), images.device), scores)
        losses = [extras["loss"] for _, extras in outputs if "loss" in extras]
        return logits, {"loss": torch.stack(losses).mean()} if losses else {}

    def _call(
        self, module: nn.Module, images: Tensor, questions: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """Many of them are built for one size of batch, so a short one is filled with repeats."""
        rows = torch.arange(self.batch_images, device=images.device) % len(images)
        theirs = images[rows].flip(-1).permute(0, 3, 2, 1).contiguous().float().div_(255)
        with _CudaMeans(self.device):
            scores, extras = unpacked(module(theirs, questions[rows]))
        if scores.shape != (expected := (self.batch_images, 10)):
            raise InputError(f"forward returned shape {tuple(scores.shape)}, not {expected}.")
        return scores[: len(images)], extras


def _is_theirs(question: Question) -> bool:
    return question.family in vectors.FAMILIES and {*question.colors} <= {*vectors.COLORS}


def _parsed(task: Task, text: str) -> Question:
    if (question := task.grammar.parse(text)) is None:
        raise Unsupported(f"it must be given the parse of {text!r}, and {UNEXPLAINED}.")
    return question
