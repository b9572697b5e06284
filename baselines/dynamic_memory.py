"""Xiong et al., "Dynamic Memory Networks for Visual and Textual Question Answering" (2016).

A bidirectional GRU fuses the cells, in snake order, into facts; each episode attends to them and
updates a memory. Departures: the paper's soft attention instead of its attention GRU; a fact meets
the question and the memory in one learnt product, without absolute differences; an episode takes
four glimpses; and skip connections go round the GRU and the update.
"""

import torch
from torch import Tensor, nn

from ..harness.contract.vocabulary import Vocabulary
from .baseline import Baseline
from .layers.attention import Explained, attending, glimpse
from .layers.blocks import mlp
from .layers.cells import CellEncoder, Grid
from .layers.fusion import classifier
from .layers.questions import QuestionEncoder

WIDTH, EPISODES, GLIMPSES = 64, 3, 4


class Memory(nn.Module):
    snake: Tensor

    def __init__(self, vocabulary: Vocabulary, grid: Grid) -> None:
        super().__init__()
        cells = CellEncoder(grid)
        self.cells = nn.Sequential(cells, mlp(cells.width, 96), nn.Linear(96, WIDTH), nn.ReLU())
        self.fusion = nn.GRU(WIDTH, WIDTH, batch_first=True, bidirectional=True)
        self.fused = nn.Parameter(torch.zeros(WIDTH))  # at first, a fact is just its cell
        self.norm = nn.LayerNorm(WIDTH)
        self.question = QuestionEncoder(vocabulary, WIDTH)
        self.key, self.query = nn.Linear(WIDTH, WIDTH, bias=False), nn.Linear(2 * WIDTH, WIDTH)
        self.score = nn.Linear(WIDTH, GLIMPSES, bias=False)
        self.updates = nn.ModuleList(
            nn.Sequential(
                mlp(3 * WIDTH, 2 * WIDTH, activation=nn.SiLU), nn.Linear(2 * WIDTH, WIDTH)
            )
            for _ in range(EPISODES)
        )
        self.head = classifier(2 * WIDTH, vocabulary)
        snake = torch.arange(grid.side**2).view(grid.side, grid.side)
        snake[1::2] = snake[1::2].flip(1)
        self.register_buffer("snake", snake.flatten(), persistent=False)  # its own inverse

    def forward(self, images: Tensor, words: Tensor, image_of: Tensor) -> Explained:
        cells = self.cells(images)
        question = self.question(words)
        forwards, backwards = self.fusion(cells[:, self.snake])[0][:, self.snake].chunk(2, dim=-1)
        facts = self.norm(cells + self.fused * (forwards + backwards))
        keys, facts = self.key(facts).index_select(0, image_of), facts.index_select(0, image_of)
        memory, maps = question, []
        for update in self.updates:
            query = self.query(torch.cat([question, memory], dim=1))
            found, attention = glimpse(self.score((keys * query[:, None]).tanh_()), facts)
            memory = memory + found + update(torch.cat([memory, found, question], dim=1))
            maps.append(attention)
        return attending(self.head(torch.cat([memory, question], dim=1)), *maps)


class DynamicMemory(Baseline):
    """A dynamic memory network: episodes of attention over fused facts."""

    def build(self, vocabulary: Vocabulary) -> nn.Module:
        return Memory(vocabulary, self.grid)
