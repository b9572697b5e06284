"""Our model of the SHAPES data set of Andreas, Rohrbach, Darrell and Klein (2016).

Its sizes and colours were read from the train split. It is meant to be near, not identical: the
ranges are wider than the data's, edges are softened in our own way, and pixels are noisy.
"""

import math
from dataclasses import dataclass
from functools import cache, partial

import torch
from torch import Tensor

from .. import streams
from ..language.geometry import RELATIONS
from ..language.phrases import Phrases, Rule, words
from ..language.programs import Program
from ..language.schema import call
from ..prior import Independent
from ..scenes import ABSENT, Scenes
from ..worlds import World

GRID, CELL = 3, 10
EMPTY = 0.2  # the chance that a cell has nothing in it
HALF_WIDTHS = (2.5, 3.85)  # of a small and of a large shape, in pixels
JITTER, STEPS = 0.4, 9  # a half-width is off by up to so much, in so many even steps
BRIGHT, TINT = 0.95, 0.15  # of a shape's own channel; and the deviation of each channel
NOISE = 0.1  # the deviation of each pixel. It also absorbs what else the renderers differ in
_SUBPIXELS = 16


class ShapesWorld(World):
    """A 3×3 grid on black. Placement 0 is an empty cell; others number a (shape, size, colour)."""

    size: int = GRID * CELL
    radius: int = CELL // 2
    colors: tuple[str, ...] = ("red", "green", "blue")
    shapes: tuple[str, ...] = ("circle", "square", "triangle")

    @property
    def objects(self) -> int:
        return GRID**2

    @property
    def placements(self) -> int:
        return 1 + len(self.shapes) * len(HALF_WIDTHS) * len(self.colors)

    @property
    def answers(self) -> tuple[str, ...]:
        return ("yes", "no")

    def prior(self) -> Independent:
        weights = torch.full((self.placements,), (1 - EMPTY) / (self.placements - 1))
        return Independent(weights.index_fill(0, torch.tensor(0), EMPTY))

    def place(self, placements: Tensor) -> Scenes:
        steps = torch.arange(GRID, device=placements.device) * CELL + self.radius
        centres = torch.cartesian_prod(steps, steps).flip(1).expand(len(placements), -1, -1)
        outline, colors = _parts(placements)
        shapes = ((outline - 1) // len(HALF_WIDTHS)).masked_fill(placements == 0, ABSENT)
        return Scenes(centres, shapes, colors)

    def render(self, scenes: Scenes) -> Tensor:
        outline, colors = _parts(self.encode(scenes))
        coverage = _coverage(outline.device)[outline, STEPS // 2]
        return _tile(coverage[..., None] * _paints(outline.device)[colors][:, :, None])

    def observe(self, scenes: Scenes, keys: Tensor) -> Tensor:
        outline, colors = _parts(self.encode(scenes))
        step, tint, noise = (streams.split(streams.fold(keys, n), self.objects) for n in range(3))
        coverage = _coverage(keys.device)[outline, streams.integers(step, STEPS)]
        paints = (_paints(keys.device)[colors] + TINT * _normal(tint, 3)).clamp(0, 1)
        # Any amount up to NOISE, so that a proposal expects clean images too.
        amount = NOISE * streams.uniform(streams.fold(keys, 3)).float()[:, None, None, None]
        noise = amount * _normal(noise, 3 * CELL**2).unflatten(-1, (-1, 3))
        return _tile(coverage[..., None] * paints[:, :, None] + noise)

    def likelihood(self, width: float | None) -> "Marginal":
        return Marginal(self, width or NOISE)

    def grammar(self) -> Phrases:
        return _grammar(self.colors, self.shapes)


@dataclass(frozen=True)
class Marginal:
    """p(image | scene), with each cell's exact width summed out and its tint integrated out."""

    world: ShapesWorld
    noise: float

    def __call__(self, images: Tensor, scenes: Scenes, image_of: Tensor) -> Tensor:
        cells = torch.arange(self.world.objects, device=images.device)
        return self.table(images)[image_of[:, None], cells, self.world.encode(scenes)].sum(1)

    def table(self, images: Tensor) -> Tensor:
        """[images, cells, placements] log likelihoods.

        In one channel, a cell's pixels are y = m c + noise, for a coverage m and c ~ N(μ, TINT²).
        So they are Gaussian, with mean m μ and covariance noise² I + TINT² m mᵀ.
        """
        y = images.double().div(255).reshape(-1, GRID, CELL, GRID, CELL, 3).transpose(2, 3)
        outline, colors = _parts(torch.arange(self.world.placements, device=images.device))
        m, mu = _coverage(images.device).double(), _paints(images.device).double()
        cells = y.reshape(len(y), GRID**2, CELL**2, 3)
        my = torch.einsum("osp,nipc->niosc", m, cells)[:, :, outline]
        mm, mu = m.square().sum(-1, keepdim=True)[outline], mu[colors, None]
        ratio = (TINT / self.noise) ** 2
        # The squared distance, less |y|², which no placement changes.
        squares = mu * (mm * mu - 2 * my) - (my - mm * mu).square() / (mm + 1 / ratio)
        terms = -(squares / self.noise**2 + (ratio * mm).log1p()) / 2
        return terms.sum(-1).logsumexp(-1) - math.log(STEPS)


def _parts(placements: Tensor) -> tuple[Tensor, Tensor]:
    """Each placement's outline, which is 0 for none or else a (shape, size), and its colour."""
    return (placements + 2) // 3, (placements + 2) % 3


@cache
def _coverage(device: torch.device) -> Tensor:
    """[outlines, steps of jitter, pixels of a cell]: how much of the pixel is inside."""
    fine = (torch.arange(CELL * _SUBPIXELS) + 0.5) / _SUBPIXELS - CELL / 2
    x, y = fine.abs(), fine[:, None]
    half_widths = torch.tensor(HALF_WIDTHS)[:, None] + torch.linspace(-JITTER, JITTER, STEPS)
    r = half_widths[..., None, None]
    circle = x**2 + y**2 <= r**2
    square = (x <= r) & (y.abs() <= r)
    triangle = (y <= r) & (2 * x <= y + r)
    inside = torch.cat([torch.zeros_like(circle[:1]), circle, square, triangle]).float()
    return torch.nn.functional.avg_pool2d(inside, _SUBPIXELS).flatten(2).to(device)


def _paints(device: torch.device) -> Tensor:
    return BRIGHT * torch.eye(3, device=device)


def _normal(keys: Tensor, count: int) -> Tensor:
    """`count` standard normal numbers for each key, along a new last axis."""
    uniforms = torch.cat(streams.uniform_pair(streams.split(keys, -(-count // 2))), dim=-1)
    return torch.special.ndtri(uniforms[..., :count].float().clamp_(1e-6, 1 - 1e-6))


def _tile(cells: Tensor) -> Tensor:
    """[scenes, cells, pixels, 3] values from 0 to 1, as images."""
    grid = cells.clamp(0, 1).mul_(255).round_().byte().view(-1, GRID, GRID, CELL, CELL, 3)
    return grid.transpose(2, 3).reshape(-1, GRID * CELL, GRID * CELL, 3)


def meet(a: Program, b: Program) -> Program:
    return call("exists", call("and", a, b))


@cache
def _grammar(colors: tuple[str, ...], shapes: tuple[str, ...]) -> Phrases:
    """A relation moves exactly one cell, and "is A B" asks whether the two sets of cells meet."""
    find = partial(call, "find")
    rules = {
        "question": [
            Rule("is {thing} {color}", lambda a, color: meet(a, find(color)), family="is"),
            Rule("is {thing} a {shape}", lambda a, shape: meet(a, find(shape)), family="is"),
            Rule("is {thing} {beside}", meet, 8, family="is"),
        ],
        "thing": [Rule("a {color} shape", find), Rule("a {shape}", find)],
        "beside": [
            Rule(f"{relation} {{{what}}}", partial(call, "step", direction), hops=1)
            for relation, direction in RELATIONS.items()
            for what in ("thing", "beside")
        ],
        "color": words(*colors),
        "shape": words(*shapes),
    }
    return Phrases(rules, depths=range(3))
