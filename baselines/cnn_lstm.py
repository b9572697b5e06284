"""The CNN+LSTM of Antol et al., "VQA: Visual Question Answering" (2015), and of Table 1.

One vector for the image and one for the question are fused and read by an MLP. Ours fuses them
by element-wise product, as Antol et al. do. The row that Table 1 quotes concatenates them.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from torch import nn

from ..harness.contract.method import PaperRow
from ..harness.contract.vocabulary import Vocabulary
from .layers.blocks import mlp
from .layers.cells import CellEncoder, Grid
from .layers.fusion import (
    WIDTH,
    Concatenation,
    Fused,
    Product,
    classifier,
    image_vector,
    question_vector,
)
from .layers.questions import QuestionEncoder
from .published import SIZES, PublishedNetwork, Sizes


def published(vocabulary: Vocabulary, grid: Grid, sizes: Sizes) -> nn.Module:
    """The Relation Network's CNN, with an MLP as deep and wide as its g and f together."""
    cells = CellEncoder(grid, sizes.channels)
    question = QuestionEncoder(vocabulary, 32)
    head = nn.Sequential(
        mlp(grid.side**2 * cells.width + question.width, *sizes.g),
        sizes.head(sizes.g[-1], len(vocabulary.answers)),
    )
    return Fused(nn.Sequential(cells, nn.Flatten()), question, Concatenation(), head)


class CnnLstm(PublishedNetwork):
    """A CNN and an LSTM, fused into one vector and read by an MLP."""

    paper = PaperRow(2, 0.60, 0.99)
    long_run: ClassVar[Mapping[str, Any]] = {"batch_images": 64, "learning_rate": 0.006}

    fusion: Literal["product", "concatenation"] = "product"  # the published designs concatenate

    def ignored_parameters(self) -> Mapping[str, str]:
        unused = self.design != "tuned" and self.fusion == "product"
        own = {"fusion": f"with design={self.design}, which concatenates"} if unused else {}
        return {**super().ignored_parameters(), **own}

    def build(self, vocabulary: Vocabulary) -> nn.Module:
        if self.design != "tuned":
            return published(vocabulary, self.grid, SIZES[self.design])
        fuse, width = (
            (Product(), WIDTH) if self.fusion == "product" else (Concatenation(), 2 * WIDTH)
        )
        head = classifier(width, vocabulary)
        return Fused(image_vector(self.grid), question_vector(vocabulary), fuse, head)
