"""The ablations of Antol et al., "VQA: Visual Question Answering" (2015), on our `cnn-lstm`."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from ..datasets.images.views import BLIND, View
from ..datasets.task import Task
from ..harness.contract.vocabulary import PADDING, Vocabulary
from .baseline import Baseline, BuiltIn
from .layers.fusion import WIDTH, Fused, Product, classifier, image_vector, question_vector


class Blind(nn.Sequential):
    def forward(self, images: Tensor, words: Tensor, image_of: Tensor) -> Tensor:  # pyright: ignore
        return super().forward(words)


class Deaf(nn.Sequential):
    def forward(self, images: Tensor, words: Tensor, image_of: Tensor) -> Tensor:  # pyright: ignore
        return super().forward(images).index_select(0, image_of)


class QuestionOnly(BuiltIn):
    """An LSTM that never sees the image."""

    @classmethod
    def defaults_for(cls, task: Task, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        """Questions about one image share no work here, and a photograph may have only one."""
        own = {"batch_images": 128, "questions_per_image": 1, "dropout": 0.05}
        return {**super().defaults_for(task, settings), **(own if task.photographs else {})}

    def image_view(self, task: Task) -> View:
        return BLIND

    def build(self, vocabulary: Vocabulary) -> nn.Module:
        return Blind(question_vector(vocabulary), classifier(WIDTH, vocabulary))


class ImageOnly(Baseline):
    """A CNN that never sees the question."""

    def build(self, vocabulary: Vocabulary) -> nn.Module:
        return Deaf(image_vector(self.grid), classifier(WIDTH, vocabulary))


class BagOfWords(Baseline):
    """The CNN+LSTM, with a bag of words and one hidden layer in place of the LSTM."""

    def build(self, vocabulary: Vocabulary) -> nn.Module:
        question = nn.Sequential(
            nn.EmbeddingBag(len(vocabulary.words), 64, mode="sum", padding_idx=PADDING),
            nn.BatchNorm1d(64),
            nn.Linear(64, 128),
            nn.SiLU(),
            nn.Linear(128, WIDTH),
        )
        return Fused(image_vector(self.grid), question, Product(), classifier(WIDTH, vocabulary))
