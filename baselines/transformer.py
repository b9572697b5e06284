"""Vaswani et al., "Attention Is All You Need" (2017), over an image's cells or its keypoints.

Cells: self-attention runs once for an image, and each question reads the result through
cross-attention, as a decoder of one token. Keypoints (Finn et al., 2016): a few learnt points, each
with its exact place, attend to one another beside the question. Departure: an LSTM reads the words.
"""

from collections.abc import Mapping
from typing import Any, Literal

import torch
from torch import Tensor, nn

from ..datasets.language.grammar import Templates
from ..datasets.task import Task
from ..harness.contract.network import resized
from ..harness.contract.vocabulary import Vocabulary
from .baseline import Baseline
from .layers.attention import ByImage, Explained, attending
from .layers.blocks import convolution, mlp, places
from .layers.cells import CELL, CellEncoder, Grid
from .layers.matched import MatchedPoints
from .layers.questions import QuestionEncoder

WIDTH, HEADS = 64, 4
# Each question goes through every layer, so an image's questions share little, and few are needed.
KEYPOINTS: Mapping[str, Any] = {
    "tokens": "keypoints",
    "examples": 1_500_000,
    "batch_images": 32,
    "questions_per_image": 8,
}


def feed_forward() -> nn.Module:
    return nn.Sequential(
        nn.LayerNorm(WIDTH), mlp(WIDTH, 3 * WIDTH, activation=nn.GELU), nn.Linear(3 * WIDTH, WIDTH)
    )


class Layer(nn.Module):
    """Tokens attend to cells, or to one another if there are none."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.query = nn.Linear(WIDTH, WIDTH)
        self.key_value, self.out = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.feed_forward = feed_forward()

    def forward(self, tokens: Tensor, cells: Tensor | None = None) -> tuple[Tensor, Tensor]:
        def heads(x: Tensor) -> Tensor:
            return x.unflatten(-1, (HEADS, -1)).transpose(1, 2)

        normalised = self.norm(tokens)
        key, value = map(heads, self.key_value(normalised if cells is None else cells).chunk(2, -1))
        attention = (heads(self.query(normalised)) @ key.mT / key.shape[-1] ** 0.5).softmax(-1)
        tokens = tokens + self.out((attention @ value).transpose(1, 2).flatten(2))
        return tokens + self.feed_forward(tokens), attention


class EncoderDecoder(nn.Module):
    def __init__(
        self, vocabulary: Vocabulary, grid: Grid, encode: int = 3, decode: int = 3
    ) -> None:
        super().__init__()
        cells = CellEncoder(grid, sharp=True)
        self.question = QuestionEncoder(vocabulary, WIDTH)
        self.cells = nn.Sequential(cells, mlp(cells.width, 96), nn.Linear(96, WIDTH))
        self.encoder = nn.ModuleList(Layer() for _ in range(encode))
        self.norm = nn.LayerNorm(WIDTH)
        self.decoder = nn.ModuleList(Layer() for _ in range(decode))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, len(vocabulary.answers)))

    def forward(self, images: Tensor, words: Tensor, image_of: Tensor) -> Explained:
        cells = self.cells(images)
        for layer in self.encoder:
            cells, _ = layer(cells)
        cells = self.norm(cells)

        by_image = ByImage(image_of, len(images))
        maps = []
        tokens = by_image.spread(self.question(words))
        for layer in self.decoder:
            tokens, attention = layer(tokens, cells)
            maps.append(by_image.collect(attention.detach().mean(1)))
        return attending(self.head(by_image.collect(tokens)), *maps)


class Keypoints(nn.Module):
    """Images as [images, points, WIDTH]: what is under each spatial softmax, and where."""

    places: Tensor

    def __init__(self, grid: Grid, points: int = 8, width: int = 32) -> None:
        super().__init__()
        self.size = CELL * grid.side
        self.layers = nn.Sequential(
            convolution(3, width, 5, 5, 0), convolution(width, width, 3, 1, 1)
        )
        self.scores, self.offsets = nn.Linear(width, points), nn.Linear(width, 2)
        self.what, self.where = nn.Linear(width, WIDTH), nn.Linear(2, WIDTH)
        self.register_buffer("places", places(self.size // 5, reach=2), persistent=False)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Also gives each point's [images, points, patches] softmax."""
        patches = self.layers(resized(images, self.size)).flatten(2).mT
        maps = self.scores(patches).mT.softmax(-1)
        exact = self.places + 0.1 * self.offsets(patches)
        return self.what(maps @ patches) + self.where(maps @ exact), maps


class PointEncoder(nn.Module):
    def __init__(self, vocabulary: Vocabulary, grid: Grid, depth: int = 3) -> None:
        super().__init__()
        self.points = MatchedPoints(CELL * grid.side, WIDTH) if grid.matched else Keypoints(grid)
        self.question = QuestionEncoder(vocabulary, WIDTH)
        self.modulation = nn.Linear(WIDTH, 2 * WIDTH)
        self.layers = nn.ModuleList(Layer() for _ in range(depth))
        self.head = nn.Sequential(
            nn.LayerNorm(WIDTH), mlp(WIDTH, WIDTH), nn.Linear(WIDTH, len(vocabulary.answers))
        )

    def forward(self, images: Tensor, words: Tensor, image_of: Tensor) -> Explained:
        points, maps = self.points(images)
        gain, shift = self.modulation(self.question(words))[:, None].chunk(2, -1)
        tokens = torch.addcmul(shift, 1 + gain, points.index_select(0, image_of))
        attended = []
        for layer in self.layers:
            tokens, attention = layer(tokens)
            attended.append(attention.detach().mean((1, 2)))
        seen = torch.stack(attended).mean(0)[:, None] @ maps.detach().index_select(0, image_of)
        return attending(self.head(tokens.mean(1)), seen[:, 0])


class Transformer(Baseline):
    """Self-attention over the image's cells or keypoints, read by the question."""

    tokens: Literal["keypoints"] | None = None  # in place of cells

    @classmethod
    def defaults_for(cls, task: Task, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        """Cells are slow to learn the exact places that angles need, or any through noise."""
        usual = super().defaults_for(task, settings)
        exact = isinstance(task.known_grammar, Templates) and "ternary" in task.templates.kinds
        matched = {**usual, **settings}.get("first_layer")
        tokens = settings.get("tokens", "keypoints" if exact or matched else None)
        return {**(KEYPOINTS if tokens else {}), **usual}

    def ignored_parameters(self) -> Mapping[str, str]:
        unused = {"tokens": "with features, which are cells"} if self.features else {}
        return {**super().ignored_parameters(), **unused}

    def build(self, vocabulary: Vocabulary) -> nn.Module:
        design = PointEncoder if self.tokens and not self.features else EncoderDecoder
        return design(vocabulary, self.grid)
