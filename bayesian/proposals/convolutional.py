"""Our proposal network, q(scene | image).

The paper predicts x, y and shape with separate dense layers. This network is convolutional and
proposes each object in two exact steps: a cell of a coarse grid, then the shape and the pixel
within that cell. Only cells that a particle visits need the second step.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ...datasets import streams
from ...datasets.sort_of_clevr.world import SortOfClevr
from ...datasets.streams import cumulative, inverse_cdf
from ...harness.contract.network import ink


class ProposalNetwork(nn.Module):
    table: Tensor  # [cells, details]: the placement that a cell and a detail stand for, or −1
    inverse: Tensor  # [placements]: where each stands in the flattened table

    def __init__(self, world: SortOfClevr, channels: int = 48) -> None:
        super().__init__()
        # A cell is one radius wide, so the 3×3 cells around a centre hold the whole object.
        cell = world.radius
        cells = -(-world.side // world.radius)
        objects = world.objects
        self.world = world
        self.overhang = cells * cell - world.side
        self.features = nn.Sequential(
            nn.Conv2d(3, 32, cell, stride=cell),
            nn.ReLU(inplace=True),
            nn.Conv2d(32, channels, 3, bias=False),
            nn.BatchNorm2d(channels),
            nn.ReLU(inplace=True),
        )
        self.cell = nn.Linear(channels, objects, bias=False)
        self.detail = nn.Linear(channels, objects * len(world.shapes) * cell**2)

        table = torch.arange(world.placements).view(world.axes)
        table = nn.functional.pad(table, (0, self.overhang) * 2, value=-1)
        table = table.view(-1, cells, cell, cells, cell).permute(1, 3, 0, 2, 4)
        table = table.reshape(cells**2, -1)
        inverse = table.flatten().argsort()[-world.placements :]
        self.register_buffer("table", table, persistent=False)
        self.register_buffer("inverse", inverse, persistent=False)

    def forward(self, images: Tensor, temperature: float = 1.0) -> "Proposal":
        inked = ink(images)
        if self.overhang:
            inked = nn.functional.pad(inked, (0, self.overhang) * 2)
        features = self.features(inked).flatten(2).mT / temperature
        cell_logits = self.cell(features).mT
        return Proposal(self, features, cell_logits.double().log_softmax(-1), temperature)


@dataclass(frozen=True)
class Proposal:
    """q(placements | image) for each image of a batch. Objects are independent under it."""

    network: ProposalNetwork
    features: Tensor  # [images, cells, channels], divided by the temperature
    log_cells: Tensor  # [images, objects, cells] float64
    temperature: float

    def log_prob(self, placements: Tensor, image_of: Tensor) -> Tensor:
        """For [particles, objects] placements, each one's log probability given its image."""
        details = self.network.table.shape[1]
        places = self.network.inverse[placements]
        cell, detail = places // details, places % details
        objects = torch.arange(placements.shape[1], device=placements.device)
        log_details, row = self._log_details(image_of[:, None], objects, cell)
        return self.log_cells[image_of[:, None], objects, cell] + log_details[row, detail]

    def sample(self, keys: Tensor) -> Tensor:
        """[images, particles, objects] placements for [images, particles] keys."""
        images, objects, _ = self.log_cells.shape
        objects = torch.arange(objects, device=keys.device)[:, None]
        u_cell, u_detail = streams.uniform_pair(streams.fold(keys[:, None], objects))
        cell = inverse_cdf(self.log_cells, u_cell)

        image = torch.arange(images, device=keys.device)[:, None, None]
        log_details, row = self._log_details(image, objects, cell)
        # Row r's distribution function is lifted to (r, r + 1], so one search serves all rows.
        lifts = torch.arange(len(log_details), device=keys.device)[:, None]
        lifted = (cumulative(log_details) + lifts).flatten()
        found = torch.searchsorted(lifted, u_detail + row, right=True)
        return self.network.table.take(found + (cell - row) * log_details.shape[1]).mT

    def _log_details(self, image: Tensor, object_: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        """log q(detail | cell) once for each distinct triple, and each triple's row in it."""
        shape, (_, objects, cells) = cell.shape, self.log_cells.shape
        triple = ((image * objects + object_) * cells + cell).flatten()
        if self.network.training:  # each image has one particle, and a GPU would wait to be told
            distinct = triple
            row = torch.arange(len(triple), device=triple.device)
        else:
            visited = triple.new_zeros(self.log_cells.numel(), dtype=torch.bool)
            visited.index_fill_(0, triple, True)
            distinct = visited.nonzero()[:, 0]
            row = visited.cumsum(0)[triple] - 1
        image = distinct // cells // objects
        object_ = distinct // cells % objects
        cell = distinct % cells
        head = self.network.detail
        logits = nn.functional.linear(
            self.features[image, cell], head.weight, head.bias / self.temperature
        )
        rows = torch.arange(len(logits), device=cell.device)
        own = logits.unflatten(1, (objects, -1))[rows, object_]
        if self.network.overhang:
            own = own.masked_fill(self.network.table[cell] < 0, -torch.inf)
        return own.double().log_softmax(-1), row.view(shape)
