"""The CNN+LSTM of Antol et al., "VQA: Visual Question Answering" (2015), and of Table 1.

One vector for the image and one for the question are fused and read by an MLP. Ours fuses them
by element-wise product, as Antol et al. do. The row that Table 1 quotes concatenates them.
"""

import torch
from torch import Tensor, nn

from ..harness.contract import PaperRow
from ..harness.vocabulary import Vocabulary
from .encoders import CELLS, CellEncoder, QuestionEncoder, mlp
from .published import SIZES, PublishedNetwork, Sizes

WIDTH = 256


def image_vector() -> nn.Module:
    """No ReLU at the end: the sign of a product is what lets a question select features."""
    cells = CellEncoder()
    return nn.Sequential(
        cells,
        nn.Linear(cells.width, 32),
        nn.Flatten(),
        nn.Linear(CELLS * 32, WIDTH, bias=False),
        nn.BatchNorm1d(WIDTH),
    )


def question_vector(vocabulary: Vocabulary) -> nn.Module:
    question = QuestionEncoder(vocabulary)
    return nn.Sequential(question, nn.Linear(question.width, WIDTH))


def classifier(inputs: int, vocabulary: Vocabulary, hidden: int = 160) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, hidden, bias=False),
        nn.BatchNorm1d(hidden),
        nn.SiLU(),
        mlp(hidden, hidden, hidden, activation=nn.SiLU),
        nn.Linear(hidden, len(vocabulary.answers)),
    )


class Product(nn.Module):
    def forward(self, image: Tensor, question: Tensor) -> Tensor:
        return image * question


class Concatenation(nn.Module):
    def forward(self, image: Tensor, question: Tensor) -> Tensor:
        return torch.cat([image, question], dim=1)


class Fused(nn.Module):
    def __init__(
        self, image: nn.Module, question: nn.Module, fuse: nn.Module, head: nn.Module
    ) -> None:
        super().__init__()
        self.image, self.question, self.fuse, self.head = image, question, fuse, head

    def forward(self, images: Tensor, words: Tensor, image_of: Tensor) -> Tensor:
        image = self.image(images).index_select(0, image_of)
        return self.head(self.fuse(image, self.question(words)))


def published(vocabulary: Vocabulary, sizes: Sizes) -> nn.Module:
    """The Relation Network's CNN, with an MLP as deep and wide as its g and f together."""
    cells, question = CellEncoder(sizes.channels), QuestionEncoder(vocabulary, 32)
    head = nn.Sequential(
        mlp(CELLS * cells.width + question.width, *sizes.g),
        sizes.head(sizes.g[-1], len(vocabulary.answers)),
    )
    return Fused(nn.Sequential(cells, nn.Flatten()), question, Concatenation(), head)


class CnnLstm(PublishedNetwork):
    """A CNN and an LSTM, fused into one vector and read by an MLP."""

    paper = PaperRow(2, 0.60, 0.99)

    def build(self, vocabulary: Vocabulary) -> nn.Module:
        if self.design != "tuned":
            return published(vocabulary, SIZES[self.design])
        head = classifier(WIDTH, vocabulary)
        return Fused(image_vector(), question_vector(vocabulary), Product(), head)
