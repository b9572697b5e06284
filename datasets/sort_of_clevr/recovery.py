"""Reading scenes back from exact colours, with no learning."""

import torch
from torch import Tensor

from ..prior import log_priors
from ..scenes import Scenes
from .renderers import render, shape_masks
from .world import SortOfClevr


def window_sums(maps: Tensor, world: SortOfClevr) -> Tensor:
    """For [..., size, size] maps, the [..., placements] sums under each placement's shape.

    Maps of −1, 0 and 1 stay int8 if a shape is small enough. A running sum may then wrap round.
    """
    if maps.dtype == torch.int8 and (2 * world.radius + 1) ** 2 > torch.iinfo(torch.int8).max:
        maps = maps.short()
    running = torch.nn.functional.pad(maps.cumsum(-1, dtype=maps.dtype), (1, 0))
    r, side, spans, sums = world.radius, world.side, {}, []
    for mask in shape_masks(world):
        total = maps.new_zeros(*maps.shape[:-2], side, side)
        for y, half in enumerate((mask.sum(1) // 2).tolist()):
            if half not in spans:  # a row of a shape is a span, and a span is one subtraction
                ends = running.narrow(-1, r + half + 1, side)
                spans[half] = ends - running.narrow(-1, r - half, side)
            total += spans[half].narrow(-2, y, side)
        sums.append(total)
    return torch.stack(sums, dim=-3).flatten(-3)


def color_numbers(images: Tensor, world: SortOfClevr) -> Tensor:
    """[images, size, size] int8: the object whose colour each pixel has; −1 white, −2 other."""
    red, green, blue = images.int().unbind(-1)
    packed = red << 16 | green << 8 | blue
    numbers = torch.full_like(packed, -2, dtype=torch.int8)
    for n, (r, g, b) in enumerate([(255, 255, 255), *world.palette], start=-1):
        numbers.masked_fill_(packed == r << 16 | g << 8 | b, n)
    return numbers


def match_scenes(images: Tensor, world: SortOfClevr) -> Scenes:
    """Put each object where it covers most of its own colour, and least of what lies beneath it."""
    objects = torch.arange(len(world.colors), dtype=torch.int8, device=images.device)[:, None, None]
    numbers = color_numbers(images, world)[:, None]
    evidence = (numbers == objects).char() - ((numbers < objects) & (numbers != -2)).char()
    return world.decode(window_sums(evidence, world).argmax(-1))


def recover_scenes(images: Tensor, world: SortOfClevr) -> tuple[Scenes, Tensor]:
    """Also which of them are verified: allowed by the prior, and rendering to the same pixels."""
    placements, verified = [], []
    for chunk in images.split(32):
        scenes = match_scenes(chunk, world)
        placements.append(world.encode(scenes))
        verified.append(~(render(world, scenes) ^ chunk).flatten(1).amax(1).bool())
    found = torch.cat(placements)
    return world.decode(found), torch.cat(verified) & log_priors(world, found).isfinite().all(1)
