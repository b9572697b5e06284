"""Yang et al., "Stacked Attention Networks for Image Question Answering" (2016).

Each hop attends to the cells with a query, and adds what it found to the query. Departures: keys
and the query are multiplied, not added, and a hop takes four glimpses (with one additive glimpse
it stays near chance); a hop has its own values and a small MLP; on pixels, the classifier has
hidden layers.
"""

from collections.abc import Callable
from typing import Annotated, Literal

import torch
from annotated_types import Interval
from torch import Tensor, nn

from ..harness.contract.vocabulary import PADDING, Vocabulary
from .baseline import Baseline
from .encoders import CellEncoder, Explained, Grid, QuestionEncoder, attending, glimpse, mlp
from .fusion import classifier

WIDTH, GLIMPSES = 96, 4


class ConvolutionalQuestion(nn.Module):
    """Unigram, bigram and trigram filters, each max-pooled over the question."""

    def __init__(self, vocabulary: Vocabulary, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(vocabulary.words), 32, padding_idx=PADDING)
        self.filters = nn.ModuleList(nn.Conv1d(32, width // 3, n, padding=n - 1) for n in (1, 2, 3))

    def forward(self, words: Tensor) -> Tensor:
        embedded, absent = self.embedding(words).mT, (words == PADDING)[:, None]
        grams = torch.cat([f(embedded)[..., : words.shape[1]] for f in self.filters], dim=1)
        return grams.tanh().masked_fill(absent, -1).amax(-1)


class Hop(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.key, self.value = nn.Linear(width, width, bias=False), nn.Linear(width, width)
        self.query, self.score = nn.Linear(width, width), nn.Linear(width, GLIMPSES, bias=False)
        self.refine = nn.Sequential(
            nn.LayerNorm(width),
            mlp(width, 2 * width, activation=nn.SiLU),
            nn.Linear(2 * width, width),
        )

    def forward(self, cells: Tensor, query: Tensor, image_of: Tensor) -> tuple[Tensor, Tensor]:
        hidden = (self.key(cells).index_select(0, image_of) * self.query(query)[:, None]).tanh_()
        found, attention = glimpse(self.score(hidden), self.value(cells).index_select(0, image_of))
        query = query + found
        return query + self.refine(query), attention


class Stack(nn.Module):
    def __init__(
        self, grid: Grid, width: int, question: nn.Module, hops: int, head: Callable[[], nn.Module]
    ) -> None:
        super().__init__()
        cells = CellEncoder(grid)
        self.cells = nn.Sequential(cells, mlp(cells.width, width, width), nn.LayerNorm(width))
        self.question, self.hops = question, nn.ModuleList(Hop(width) for _ in range(hops))
        self.head = head()

    def forward(self, images: Tensor, words: Tensor, image_of: Tensor) -> Explained:
        cells, query, maps = self.cells(images), self.question(words), []
        for hop in self.hops:
            query, attention = hop(cells, query, image_of)
            maps.append(attention)
        return attending(self.head(query), *maps)


class StackedAttention(Baseline):
    """Hops of attention over the image, each refining the question."""

    hops: Annotated[int, Interval(ge=1, le=8)] = 2
    question_encoder: Literal["lstm", "cnn"] = "lstm"

    @property
    def width(self) -> int:
        """Photographs have hundreds of kinds of thing."""
        return 2 * WIDTH if self.features else WIDTH

    def head(self, vocabulary: Vocabulary) -> nn.Module:
        """Hidden layers would be a bottleneck for hundreds of answers."""
        if self.features:
            return nn.Sequential(
                nn.LayerNorm(self.width), nn.Linear(self.width, len(vocabulary.answers))
            )
        return classifier(self.width, vocabulary)

    def build(self, vocabulary: Vocabulary) -> nn.Module:
        encoder = ConvolutionalQuestion if self.question_encoder == "cnn" else QuestionEncoder
        question = encoder(vocabulary, self.width)
        return Stack(self.grid, self.width, question, self.hops, lambda: self.head(vocabulary))
