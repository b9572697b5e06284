"""Image and question encoders that the baselines share."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..datasets import streams
from ..harness.contract.network import resized
from ..harness.contract.vocabulary import PADDING, Vocabulary
from .matched import MatchedCells

SIZE, CELL = 75, 15  # pixels each way: of the usual image, and of a cell of its grid
Explained = tuple[Tensor, dict[str, Tensor]]  # logits, with attention or features for the report


class Grid(NamedTuple):
    """The cells that a network sees an image as."""

    side: int
    pretrained: bool = False  # whether they arrive as a frozen model's features, and not as pixels
    matched: bool = False  # whether pixels are read by matched filters


def mlp(*sizes: int, activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    """Linear layers, each followed by the activation."""
    layers = [(nn.Linear(inputs, outputs), activation()) for inputs, outputs in pairwise(sizes)]
    return nn.Sequential(*(module for layer in layers for module in layer))


def convolution(inputs: int, outputs: int, kernel: int, stride: int, padding: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class SharpPool(nn.Module):
    """Max pooling says what is in a cell. A strided convolution beside it says exactly where."""

    def __init__(self) -> None:
        super().__init__()
        self.where = nn.Sequential(nn.Conv2d(64, 32, 3, 3, bias=False), nn.BatchNorm2d(32))

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([nn.functional.max_pool2d(features, 3), self.where(features)], dim=1)


class CellEncoder(nn.Module):
    """Images as [images, grid², width] cells, whose last two features are their coordinates.

    By default, 5×5 patches and a 3×3 convolution are max-pooled to the grid. Given `strided`,
    it is instead the published stack of four stride-2 convolutions with those channels.
    Pretrained features are already cells, and are only narrowed.
    """

    coordinates: Tensor

    def __init__(self, grid: Grid, strided: Sequence[int] = (), sharp: bool = False) -> None:
        super().__init__()
        self.size, width = CELL * grid.side, 96 if sharp else 64
        if grid.pretrained:
            self.size, width = grid.side, 192
            layers = [nn.LazyBatchNorm2d(), nn.Dropout2d(0.2), nn.LazyConv2d(width, 1), nn.GELU()]
        elif strided:
            layers, width = (
                [convolution(i, o, 3, 2, 1) for i, o in pairwise([3, *strided])],
                strided[-1],
            )
        elif grid.matched:
            filters = MatchedCells(self.size, grid.side)
            layers = [filters, convolution(filters.width, width, 1, 1, 0)]
        else:
            layers = [convolution(3, 32, 5, 5, 0), convolution(32, 64, 3, 1, 1)]
            layers.append(SharpPool() if sharp else nn.MaxPool2d(3))
        self.layers, self.width = nn.Sequential(*layers), width + 2
        steps = torch.linspace(-1.5, 1.5, grid.side)
        self.register_buffer("coordinates", torch.cartesian_prod(steps, steps), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        cells = self.layers(resized(images, self.size)).flatten(2).mT
        return torch.cat([cells, self.coordinates.expand(len(cells), -1, -1)], dim=-1)


class QuestionEncoder(nn.Module):
    """Words as [questions, width]: an LSTM's states, averaged. Repeated texts are read once."""

    def __init__(self, vocabulary: Vocabulary, width: int = 64) -> None:
        super().__init__()
        self.width = width
        self.embedding = nn.Embedding(len(vocabulary.words), 32, padding_idx=PADDING)
        self.lstm = nn.LSTM(32, width, batch_first=True)
        self.norm = nn.LayerNorm(width)

    def forward(self, words: Tensor) -> Tensor:
        if not words.is_cpu:  # it is quicker to read them all than to wait and learn which differ
            return self.norm(self._read(words))
        prints, row = streams.fingerprint(words).unique(return_inverse=True)
        distinct = words.new_empty(len(prints), words.shape[1]).index_copy_(0, row, words)
        lengths, order = (distinct != PADDING).sum(1).sort(stable=True)
        # Where a few texts are far longer than the rest, the rest need not be read to that length.
        parts = 4 if len(order) >= 64 and lengths[-1] > 2 * lengths.median() else 1
        groups = zip(order.tensor_split(parts), lengths.tensor_split(parts), strict=True)
        means = torch.cat(
            [self._read(distinct[rows, : max(1, int(own[-1]))]) for rows, own in groups]
        )
        return self.norm(means).index_select(0, order.argsort()[row])

    def _read(self, words: Tensor) -> Tensor:
        states, _ = self.lstm(self.embedding(words))
        present = (words != PADDING)[..., None]
        return (states * present).sum(1) / present.sum(1).clamp(min=1)


class ByImage:
    """Sets each image's questions side by side, so that nothing of the image need be copied."""

    def __init__(self, image_of: Tensor, images: int) -> None:
        own = image_of == torch.arange(images, device=image_of.device)[:, None]
        slots = own.cumsum(1).gather(0, image_of[None])[0] - 1
        # In training, to leave room for every question is quicker than to wait for a GPU's count.
        roomy = torch.is_grad_enabled() and not image_of.is_cpu
        self.shape = images, len(image_of) if roomy else int(slots.max()) + 1
        self.rows = image_of * self.shape[1] + slots

    def spread(self, values: Tensor) -> Tensor:
        """[questions, width] as [images, slots, width]."""
        room = values.new_zeros(math.prod(self.shape), values.shape[1])
        return room.index_copy_(0, self.rows, values).unflatten(0, self.shape)

    def collect(self, values: Tensor) -> Tensor:
        return values.flatten(0, 1).index_select(0, self.rows)


def glimpse(scores: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """Attend to [questions, cells, width] values with [questions, cells, glimpses] scores.

    Each glimpse reads its own slice of the width. Also gives their mean attention to each cell.
    """
    attention = scores.mT.softmax(-1)
    found = (attention @ values).unflatten(-1, (scores.shape[-1], -1)).diagonal(dim1=1, dim2=2)
    return found.flatten(1), attention.mean(1)


def attending(logits: Tensor, *attention: Tensor) -> Explained:
    """Logits with a map: the mean of some [questions, cells] attention."""
    mean = torch.stack(attention).mean(0)
    return logits, {"attention": mean.unflatten(1, (math.isqrt(mean.shape[1]), -1))}
