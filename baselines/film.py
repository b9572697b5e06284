"""Perez et al., "FiLM: Visual Reasoning with a General Conditioning Layer" (2018).

The question sets a gain γ and a shift β for each channel of a stack of residual blocks.
Departures: 64 channels on a grid of 5×5 (8×8 for CLEVR), not 128 on 14×14; the 3×3 convolutions
all come before the first modulation, so that they run once for an image; and the classifier pools
by mean and maximum.
"""

import torch
from torch import Tensor, nn

from ..harness.contract.vocabulary import Vocabulary
from .baseline import Baseline
from .layers.attention import Explained
from .layers.blocks import convolution, mlp
from .layers.cells import CellEncoder, Grid
from .layers.fusion import classifier
from .layers.questions import QuestionEncoder

WIDTH, CONVOLUTIONS, BLOCKS = 64, 4, 2


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(WIDTH, WIDTH, bias=False)
        self.norm = nn.BatchNorm1d(WIDTH, affine=False)

    def forward(self, cells: Tensor) -> Tensor:
        return self.norm(self.linear(cells).flatten(0, 1)).view_as(cells)


class Modulated(nn.Module):
    def __init__(self, vocabulary: Vocabulary, grid: Grid) -> None:
        super().__init__()
        self.side = grid.side
        cells = CellEncoder(grid, sharp=True)
        self.question = QuestionEncoder(vocabulary)
        self.cells = nn.Sequential(cells, mlp(cells.width, 96), nn.Linear(96, WIDTH))
        self.stem = nn.ModuleList(convolution(WIDTH, WIDTH, 3, 1, 1) for _ in range(CONVOLUTIONS))
        self.generator = nn.Linear(self.question.width, 2 * BLOCKS * WIDTH)
        self.blocks = nn.ModuleList(Block() for _ in range(BLOCKS))
        self.head = classifier(2 * WIDTH, vocabulary)

    def forward(self, images: Tensor, words: Tensor, image_of: Tensor) -> Explained:
        grid = self.cells(images).mT.unflatten(2, (self.side, self.side))
        for layer in self.stem:
            grid = grid + layer(grid)
        change, beta = self.generator(self.question(words)).view(-1, 2, BLOCKS, 1, WIDTH).unbind(1)
        gamma = 1 + change

        first, *others = self.blocks
        features = first(grid.flatten(2).mT).index_select(0, image_of)
        cells = torch.addcmul(beta[:, 0], gamma[:, 0], features).relu_()
        for n, block in enumerate(others, start=1):
            cells = cells + torch.addcmul(beta[:, n], gamma[:, n], block(cells)).relu_()
        logits = self.head(torch.cat([cells.max(1).values, cells.mean(1)], dim=1))
        return logits, {"γ": gamma.flatten(1), "β": beta.flatten(1)}


class Film(Baseline):
    """Feature-wise linear modulation of a CNN by the question."""

    def build(self, vocabulary: Vocabulary) -> nn.Module:
        return Modulated(vocabulary, self.grid)
