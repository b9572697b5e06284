"""The proposal for CLEVR: a first look at the whole image, and a second at each likely object.

The first is a heat map of centres, as in Zhou, Wang and Krähenbühl, "Objects as Points" (2019).
The second sees small objects at full size, since nearly all doubt is about those.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ...datasets.clevr.camera import HEIGHT, WIDTH
from ...datasets.clevr.schema import SCHEMA

CELL, CROP = 8, 56  # pixels
NEAR = 10.0  # pixels from a place to the centre of its own object, at most
CANDIDATES = 14  # in an image
USUAL_DEPTH, DEPTH_UNIT, OFFSET_UNIT = 11.0, 0.1, 4.0  # these bring the outputs near 1
_WIDTHS = {"present": 1, "offset": 2, "depth": 1, "turn": 2}
_WIDTHS |= {name: len(words) for name, words in SCHEMA.attributes.items()}


@dataclass(frozen=True)
class Sightings:
    """What a look says about the object whose centre is near each of some places."""

    places: Tensor  # [..., 2]: x and y, in pixels
    outputs: Tensor  # [..., outputs]

    def __getitem__(self, rows: object) -> "Sightings":
        return Sightings(self.places[rows], self.outputs[rows])  # pyright: ignore

    def part(self, name: str) -> Tensor:
        return self.outputs.split([*_WIDTHS.values()], -1)[[*_WIDTHS].index(name)]

    @property
    def log_odds(self) -> Tensor:
        """That there is such an object."""
        return self.part("present")[..., 0]

    @property
    def log_words(self) -> Mapping[str, Tensor]:
        """For each attribute: [..., words]."""
        return {name: self.part(name).log_softmax(-1) for name in SCHEMA.attributes}

    @property
    def centres(self) -> Tensor:
        return self.places + OFFSET_UNIT * self.part("offset")

    @property
    def depths(self) -> Tensor:
        return USUAL_DEPTH * (DEPTH_UNIT * self.part("depth")[..., 0]).exp()

    @property
    def rotations(self) -> Tensor:
        """A cube looks the same after a quarter turn, so it is four times this that is learnt."""
        cos, sin = self.part("turn").unbind(-1)
        return torch.atan2(sin, cos) / 4


class Glance(NamedTuple):
    cells: Sightings  # [images, cells]
    features: Tensor  # [images, cells, channels]
    peaks: Tensor  # [images, candidates]: cells, the likeliest first


def _layer(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def halved(images: Tensor) -> Tensor:
    """Of [images, height, width, 3] uint8."""
    rows = images[:, ::2].short() + images[:, 1::2]
    return (rows[:, :, ::2] + rows[:, :, 1::2]).add_(2).bitwise_right_shift_(2).byte()


def _planes(images: Tensor) -> Tensor:
    return images.permute(0, 3, 1, 2).float().sub_(110).div_(50)


class TwoLooks(nn.Module):
    places: Tensor  # [cells, 2]

    def __init__(self) -> None:
        super().__init__()
        outputs = sum(_WIDTHS.values())
        self.near = nn.Sequential(_layer(3, 16, 2, 4), _layer(16, 32, 2), _layer(32, 32))
        self.far = nn.Sequential(
            _layer(32, 64, 2),
            _layer(64, 64),
            _layer(64, 64),
            nn.Conv2d(64, 4 * 32, 1),
            nn.PixelShuffle(2),
        )
        self.merge = _layer(32, 48)
        self.first = nn.Linear(48, outputs)
        nn.init.constant_(self.first.bias[:1], -5)  # most cells hold no centre
        self.crop = nn.Sequential(
            *(_layer(3, 24, 2, 4), _layer(24, 32)),
            *(_layer(32, 64, 2), _layer(64, 64)),
            *(_layer(64, 96, 2), _layer(96, 96)),
            *(_layer(96, 96, 2), nn.Flatten(), nn.Linear(96 * 4 * 4, 192), nn.BatchNorm1d(192)),
        )
        self.context = nn.Linear(48 + 3, 192)
        self.second = nn.Sequential(
            nn.SiLU(), nn.Linear(192, 192), nn.SiLU(), nn.Linear(192, outputs)
        )
        rows, columns = (torch.arange(CELL / 2, side, CELL) for side in (HEIGHT, WIDTH))
        places = torch.cartesian_prod(rows, columns).flip(1)
        self.register_buffer("places", places, persistent=False)
        self.to(memory_format=torch.channels_last)  # pyright: ignore

    def forward(self, images: Tensor) -> Sightings:
        """[images, candidates]."""
        halves = halved(images)
        glance = self.glance(halves)
        image_of = torch.arange(len(images), device=images.device)[:, None].expand_as(glance.peaks)
        seen = self.look_again(images, halves, glance, image_of.flatten(), glance.peaks.flatten())
        shape = glance.peaks.shape
        return Sightings(seen.places.unflatten(0, shape), seen.outputs.unflatten(0, shape))

    def glance(self, halves: Tensor) -> Glance:
        near = self.near(self._varied(_planes(halves)))
        features = self.merge(near + self.far(near)).flatten(2).mT
        cells = Sightings(self.places.expand(len(halves), -1, -1), self.first(features))
        heat = cells.log_odds.detach().unflatten(1, near.shape[2:])
        heat = heat.masked_fill(heat < nn.functional.max_pool2d(heat, 3, 1, 1), -torch.inf)
        return Glance(cells, features, heat.flatten(1).topk(CANDIDATES).indices)

    def look_again(
        self, images: Tensor, halves: Tensor, glance: Glance, image_of: Tensor, cell: Tensor
    ) -> Sightings:
        """[crops]. What seems large is cut from the halved image, so that all of it is seen."""
        first = glance.cells[image_of, cell]
        large = first.part("size").argmax(-1).bool()
        places = 2 * (first.centres.detach() / 2).round()
        crops = torch.where(
            large[:, None, None, None],
            _crops(halves, image_of, places.long() // 2),
            _crops(images, image_of, places.long()),
        )
        where = torch.stack([places[:, 0] / WIDTH - 0.5, places[:, 1] / HEIGHT - 0.5], -1)
        context = [glance.features.detach()[image_of, cell], 8 * where, 4 * large[:, None] - 2]
        features = self.crop(self._varied(_planes(crops))) + self.context(torch.cat(context, -1))
        return Sightings(places, self.second(features))

    def _varied(self, planes: Tensor) -> Tensor:
        """In training, other focus, patchy light and grain: Blender's images are not ours."""
        if not self.training:
            return planes
        count, _, height, width = planes.shape
        focus, grain = planes.new_empty(2, count, 1, 1, 1).uniform_()
        planes = planes.lerp(
            nn.functional.avg_pool2d(planes, 3, 1, 1, False, False), 1.6 * focus - 1
        )
        patches = torch.randn(count, 1, height // 8, width // 8, device=planes.device)
        patches = nn.functional.interpolate(patches, (height, width), mode="bilinear")
        gain = 1 + 0.06 * patches + 0.02 * torch.randn_like(planes[:, :, :1, :1])
        noise = 0.04 * grain * torch.randn_like(planes[:1])
        return (planes + 2.2).mul_(gain).add_(noise).sub_(2.2)


def _crops(images: Tensor, image_of: Tensor, centres: Tensor) -> Tensor:
    """Beyond an image, its edge is repeated."""
    steps = centres[:, :, None] + torch.arange(-CROP // 2, CROP // 2, device=images.device)
    columns = steps[:, 0, None, :].clamp(0, images.shape[2] - 1)
    rows = steps[:, 1, :, None].clamp(0, images.shape[1] - 1)
    return images[image_of[:, None, None], rows, columns]
