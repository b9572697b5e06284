"""Yang et al., "Stacked Attention Networks for Image Question Answering" (2016).

Each hop attends to the cells with a query, and adds what it found to the query. Departures: keys
and the query are multiplied, not added, and a hop takes four glimpses (with one additive glimpse
it stays near chance). A hop then has a small MLP, and the classifier has hidden layers; or, with
`gated`, the query gates what is added, and there are no hidden layers to overfit.
"""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from annotated_types import Interval
from torch import Tensor, nn

from ..datasets.task import Task
from ..harness.contract.vocabulary import Vocabulary
from .baseline import Baseline
from .layers.attention import Explained, attending, glimpse
from .layers.blocks import mlp
from .layers.cells import CellEncoder
from .layers.fusion import classifier
from .layers.questions import BidirectionalQuestion, ConvolutionalQuestion, QuestionEncoder

GLIMPSES = 4


class GatedHop(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.gate = nn.Linear(width, GLIMPSES * width), nn.Linear(width, width)
        self.value = nn.Linear(GLIMPSES * width, width)

    def forward(self, cells: Tensor, query: Tensor, image_of: Tensor) -> tuple[Tensor, Tensor]:
        own = cells.index_select(0, image_of)
        queries = self.query(query).unflatten(1, (GLIMPSES, -1))
        attention = (queries @ own.mT / own.shape[-1] ** 0.5).softmax(-1)
        found = self.value((attention @ own).flatten(1))
        return query + 2 * self.gate(query).sigmoid() * found, attention.mean(1)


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
        self, cells: nn.Module, question: nn.Module, hops: Iterable[nn.Module], head: nn.Module
    ) -> None:
        super().__init__()
        self.cells = cells
        self.question = question
        self.hops = nn.ModuleList(hops)
        self.head = head

    def forward(self, images: Tensor, words: Tensor, image_of: Tensor) -> Explained:
        cells = self.cells(images)
        query = self.question(words)
        maps = []
        for hop in self.hops:
            query, attention = hop(cells, query, image_of)
            maps.append(attention)
        return attending(self.head(query), *maps)


_ENCODERS = {"lstm": QuestionEncoder, "cnn": ConvolutionalQuestion, "gru": BidirectionalQuestion}


class StackedAttention(Baseline):
    """Hops of attention over the image, each refining the question."""

    hops: Annotated[int, Interval(ge=1, le=8)] = 2
    question_encoder: Literal["lstm", "cnn", "gru"] = "lstm"
    gated: bool | None = None

    @classmethod
    def defaults_for(cls, task: Task, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        usual = super().defaults_for(task, settings)
        if not {**usual, **settings}.get("features"):
            return usual
        longer = {"epochs": 20} if usual.get("epochs") else {}
        return {**usual, **longer, "gated": True, "question_encoder": "gru", "dropout": 0.3}

    @property
    def width(self) -> int:
        return 128 if self.gated else 96

    def head(self, vocabulary: Vocabulary) -> nn.Module:
        if not self.gated:
            return classifier(self.width, vocabulary)
        return nn.Sequential(
            nn.LayerNorm(self.width), nn.Linear(self.width, len(vocabulary.answers))
        )

    def build(self, vocabulary: Vocabulary) -> nn.Module:
        width = self.width
        question = _ENCODERS[self.question_encoder](vocabulary, self.width)
        cells = CellEncoder(self.grid)
        narrow = nn.Linear(cells.width, width) if self.gated else mlp(cells.width, width, width)
        hops = [(GatedHop if self.gated else Hop)(width) for _ in range(self.hops)]
        return Stack(
            nn.Sequential(cells, narrow, nn.LayerNorm(width)), question, hops, self.head(vocabulary)
        )
