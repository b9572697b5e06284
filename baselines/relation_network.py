"""Santoro et al., "A simple neural network module for relational reasoning" (2017).

The answer is f(Σᵢⱼ g(oᵢ, oⱼ, q)) over all pairs of a CNN's 25 cells. The published g is an MLP
on the three concatenated. Ours is a product, gate(oᵢ, q) · h(oᵢ, oⱼ), so that the 625 pairs are
computed once for an image, however many questions it has; and the question also modulates f.
With `pairs=asked`, h takes the question too, and the pairs are computed for each question.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn

from ..harness.contract.method import PaperRow
from ..harness.contract.vocabulary import Vocabulary
from .layers.attention import ByImage
from .layers.blocks import mlp
from .layers.cells import CellEncoder, Grid
from .layers.questions import QuestionEncoder
from .published import SIZES, PublishedNetwork, Sizes

WIDTH, HIDDEN = 64, 128
AT_ONCE = 64  # images, or questions, whose pairs are computed together


class GatedRelations(nn.Module):
    def __init__(self, vocabulary: Vocabulary, grid: Grid, asked: bool) -> None:
        super().__init__()
        self.cells = CellEncoder(grid)
        self.question = QuestionEncoder(vocabulary)
        self.objects = mlp(self.cells.width, 96)
        self.first, self.second = nn.Linear(96, WIDTH), nn.Linear(96, WIDTH, bias=False)
        self.offset = nn.Linear(4, WIDTH, bias=False)
        self.h = mlp(WIDTH, WIDTH, WIDTH)
        self.centre = nn.BatchNorm1d(WIDTH)  # removes the constant that empty cells add to a sum
        self.alone = nn.Linear(96, WIDTH)
        self.key, self.query = nn.Linear(96, WIDTH), nn.Linear(self.question.width, WIDTH)
        self.summary = nn.Sequential(nn.Linear(WIDTH, HIDDEN), nn.BatchNorm1d(HIDDEN))
        self.modulation = nn.Linear(self.question.width, 2 * HIDDEN)
        self.f = nn.Sequential(
            nn.LayerNorm(HIDDEN),
            nn.SiLU(),  # with ReLU, the question can switch off every unit for a whole family
            mlp(HIDDEN, HIDDEN, HIDDEN, activation=nn.SiLU),
            nn.Linear(HIDDEN, len(vocabulary.answers)),
        )
        self.asked = nn.Linear(self.question.width, WIDTH) if asked else None

    def forward(self, images: Tensor, words: Tensor, image_of: Tensor) -> Tensor:
        objects = self.objects(self.cells(images))
        question = self.question(words)

        first = self.first(objects)
        if self.asked is not None:  # it is then as if each question had an image of its own
            objects = objects.index_select(0, image_of)
            first = first.index_select(0, image_of) + self.asked(question)[:, None]
            image_of = torch.arange(len(objects), device=objects.device)
        parts = first.split(AT_ONCE), self.second(objects).split(AT_ONCE)
        related = torch.cat(list(map(self._related, *parts)))
        related = self.centre(related.flatten(0, 1)).view_as(related) + self.alone(objects)

        # Unnormalised, the match grows until the sigmoid passes no gradient, and words that the
        # gate has not learnt by then, such as "left" against "right", are never learnt.
        keys, query = _unit_rms(self.key(objects)), _unit_rms(self.query(question))
        by_image = ByImage(image_of, len(objects))
        match = by_image.spread(query) @ keys.mT
        gate = (match / keys.shape[-1] ** 0.5 - 2).sigmoid()  # mostly shut at first
        total = by_image.collect(gate @ related)

        gain, shift = self.modulation(question).chunk(2, dim=-1)
        return self.f(self.summary(total) * (1 + gain) + shift)

    def _related(self, first: Tensor, second: Tensor) -> Tensor:
        """Σⱼ h(oᵢ, oⱼ)."""
        offsets = self.cells.coordinates[:, None] - self.cells.coordinates
        pairs = first[:, :, None] + second[:, None]
        pairs = pairs.add_(self.offset(torch.cat([offsets, offsets.abs()], dim=-1))).relu_()
        return self.h(pairs).sum(2)


def _unit_rms(vectors: Tensor) -> Tensor:
    return nn.functional.rms_norm(vectors, vectors.shape[-1:])


class ConcatenatedRelations(nn.Module):
    def __init__(self, vocabulary: Vocabulary, grid: Grid, sizes: Sizes) -> None:
        super().__init__()
        self.cells = CellEncoder(grid, sizes.channels)
        self.question = QuestionEncoder(vocabulary, 32)
        self.g = mlp(2 * self.cells.width + self.question.width, *sizes.g)
        self.f = sizes.head(sizes.g[-1], len(vocabulary.answers))

    def forward(self, images: Tensor, words: Tensor, image_of: Tensor) -> Tensor:
        cells = self.cells(images).index_select(0, image_of)
        questions = self.question(words)
        count, sums = cells.shape[1], []
        for objects, question in zip(cells.split(AT_ONCE), questions.split(AT_ONCE), strict=True):
            parts = objects[:, :, None], objects[:, None], question[:, None, None]
            pairs = torch.cat([part.expand(-1, count, count, -1) for part in parts], dim=-1)
            sums.append(self.g(pairs).sum((1, 2)))
        return self.f(torch.cat(sums))


class RelationNetwork(PublishedNetwork):
    """A Relation Network over the cells of a CNN, with an LSTM for the question."""

    paper = PaperRow(1, 0.96, 0.98)
    long_run: ClassVar[Mapping[str, Any]] = {
        "batch_images": 48,
        "questions_per_image": 36,
        "learning_rate": 0.007,
    }

    pairs: Literal["asked"] | None = None  # computed with the question, which is far slower

    def ignored_parameters(self) -> Mapping[str, str]:
        unused = {} if self.design == "tuned" else {"pairs": "in a published design"}
        return {**super().ignored_parameters(), **unused}

    def build(self, vocabulary: Vocabulary) -> nn.Module:
        if self.design == "tuned":
            return GatedRelations(vocabulary, self.grid, asked=self.pairs is not None)
        return ConcatenatedRelations(vocabulary, self.grid, SIZES[self.design])
