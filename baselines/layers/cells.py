"""From an image to a grid of cells."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ...harness.contract.network import resized
from .blocks import convolution, places
from .matched import MatchedCells

SIZE, CELL = 75, 15  # pixels each way: of the usual image, and of a cell of its grid


class Grid(NamedTuple):
    """The cells that a network sees an image as."""

    side: int
    pretrained: bool = False  # whether they arrive as a frozen model's features, and not as pixels
    matched: bool = False  # whether pixels are read by matched filters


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
        self.size = CELL * grid.side
        width = 96 if sharp else 64
        if grid.pretrained:
            self.size, width = grid.side, 192
            layers = [nn.LazyBatchNorm2d(), nn.Dropout2d(0.2), nn.LazyConv2d(width, 1), nn.GELU()]
        elif strided:
            layers = [convolution(i, o, 3, 2, 1) for i, o in pairwise([3, *strided])]
            width = strided[-1]
        elif grid.matched:
            filters = MatchedCells(self.size, grid.side)
            layers = [filters, convolution(filters.width, width, 1, 1, 0)]
        else:
            layers = [convolution(3, 32, 5, 5, 0), convolution(32, 64, 3, 1, 1)]
            layers.append(SharpPool() if sharp else nn.MaxPool2d(3))
        self.layers = nn.Sequential(*layers)
        self.width = width + 2
        self.register_buffer("coordinates", places(grid.side), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        cells = self.layers(resized(images, self.size)).flatten(2).mT
        return torch.cat([cells, self.coordinates.expand(len(cells), -1, -1)], dim=-1)
