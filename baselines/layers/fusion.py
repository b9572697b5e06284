"""The parts of a model that fuses one vector for the image with one for the question."""

import torch
from torch import Tensor, nn

from ...harness.contract.vocabulary import Vocabulary
from .blocks import mlp
from .cells import CellEncoder, Grid
from .questions import QuestionEncoder

WIDTH = 256


def image_vector(grid: Grid) -> nn.Module:
    """No ReLU at the end: the sign of a product is what lets a question select features."""
    cells = CellEncoder(grid)
    return nn.Sequential(
        cells,
        nn.Linear(cells.width, 32),
        nn.Flatten(),
        nn.Linear(grid.side**2 * 32, WIDTH, bias=False),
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
