"""A first layer for images in which most pixels are noise, and no patch of 5×5 shows anything.

It splits an image into a plane for each of its flat colours, and lays a few learnt filters over the
windows in which a colour is densest. They weigh that colour's pixels against the background's. A
softmax over a colour's responses then says which pattern it has, and where. So it suits scenes with
one object of each colour.
"""

import torch
from torch import Tensor, nn

from ...harness.contract.network import resized

COLORS, FILTERS, SPAN, WINDOWS = 6, 2, 11, 32


class MatchedFilters(nn.Module):
    palette: Tensor  # the commonest colours of the first batch that it sees, the background first
    spans: Tensor  # [places, pixels] along one axis: whether a window there covers the pixel
    window: Tensor  # the numbers of the first window's pixels

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size, self.fresh = size, True
        self.filters = nn.Parameter(0.5 + 0.1 * torch.randn(SPAN * SPAN, FILTERS))
        self.register_buffer("palette", torch.full((1 + COLORS,), -1.0))
        offsets = torch.arange(size) - torch.arange(size - SPAN + 1)[:, None]
        self.register_buffer("spans", ((offsets >= 0) & (offsets < SPAN)).float(), persistent=False)
        window = torch.arange(size * size).view(size, size)[:SPAN, :SPAN].flatten()
        self.register_buffer("window", window, persistent=False)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """The [images, colours, windows, filters] softmax, and each window's y and x, up to 1."""
        background, planes = self._planes(images).split([1, COLORS], dim=1)
        y, x = self._densest(planes)
        pixels = (y * self.size + x)[..., None] + self.window
        contrast = (planes - background).flatten(2).gather(2, pixels.flatten(2))
        responses = contrast.view(pixels.shape) @ self.filters
        found = responses.flatten(2).softmax(-1).view_as(responses)
        return found, (torch.stack([y, x], dim=-1) + SPAN / 2) / self.size

    def _planes(self, images: Tensor) -> Tensor:
        """[images, 1 + colours, size, size]: 1 where a pixel has that colour."""
        red, green, blue = (images * 255).round_().unbind(1)
        colors = blue.add(green, alpha=2**8).add_(red, alpha=2**16)
        if self.fresh and (self.palette < 0).all():  # else it came with the weights
            values, counts = colors.cpu().unique(return_counts=True)
            commonest = values[counts.argsort(descending=True, stable=True)[: 1 + COLORS]]
            self.palette[: len(commonest)] = commonest
        self.fresh = False
        return (colors[:, None] - self.palette[:, None, None]).eq_(0)

    def _densest(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """Each [images, colours, windows]. Of equal windows the later wins, on any device."""
        counts = (self.spans @ (planes @ self.spans.T)).flatten(2)
        places = len(self.spans)
        counts += torch.arange(places**2, device=planes.device) / places**2
        best = counts.topk(WINDOWS, sorted=False).indices.sort().values
        return best // places, best % places


class MatchedCells(nn.Module):
    """Images as [images, width, side, side]: how much of each softmax is in a cell, and where."""

    width = COLORS * FILTERS * 4

    def __init__(self, size: int, side: int) -> None:
        super().__init__()
        self.filters = MatchedFilters(size)
        self.side = side

    def forward(self, images: Tensor) -> Tensor:
        found, places = self.filters(images)
        y, x = _moments(places, self.side).unbind(3)
        return torch.einsum("icwf,icwpy,icwqx->icfpqyx", found, y, x).flatten(1, -3)


class MatchedPoints(nn.Module):
    """Images as [images, colours, width]: what is known of each colour's pattern and place."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.filters = MatchedFilters(size)
        self.side = size // 5
        self.colors = nn.Parameter(0.5 * torch.randn(COLORS, width))
        self.what, self.where = nn.Linear(FILTERS, width), nn.Linear(4, width)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Also gives each point's [images, colours, patches] softmax."""
        found, places = self.filters(resized(images, self.filters.size))
        weights = found.sum(3)
        centred = 4 * places - 2
        mean = (weights[..., None] * centred).sum(2)
        spread = (weights[..., None] * (centred - mean[:, :, None]).square()).sum(2)
        where = self.where(torch.cat([mean, spread], dim=-1))
        y, x = _moments(places, self.side)[..., 0, :].unbind(3)
        maps = ((weights.detach()[..., None] * y).mT @ x).flatten(2)
        return self.colors + self.what(2 * found.sum(2) - 1) + where, maps


def _moments(places: Tensor, side: int) -> Tensor:
    """[..., 2, side] for each coordinate: whether it is in a cell, and how far off its middle."""
    cells = places[..., None] * side
    inside = (cells.floor() == torch.arange(side, device=places.device)).float()
    return torch.stack([inside, inside * (2 * cells.frac() - 1)], dim=-2)
