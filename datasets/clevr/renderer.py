"""From scenes to what the ray tracer takes."""

from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from ..scenes import ABSENT, Scenes
from ..threads import in_threads
from .camera import HEIGHT, RIG, WIDTH, axes
from .look import Look
from .schema import COLORS

if TYPE_CHECKING:
    from .tracing import Stage

_PALETTE = np.array([*COLORS.values()]) / 255
_FITTED = repeat(Look())
Window = tuple[slice, slice]  # rows and columns
_WHOLE: Window = slice(None), slice(None)


def render(scenes: Scenes, looks: Iterable[Look] = _FITTED, window: Window = _WHOLE) -> Tensor:
    """[scenes, height, width, 3] uint8. A window of the image takes far less time."""
    from .tracing import trace

    images = np.empty((len(scenes), HEIGHT, WIDTH, 3), np.uint8)
    return _each(trace, _stages(scenes, looks, window), images)[:, *window].to(scenes.device)


def masks(scenes: Scenes) -> Tensor:
    """[scenes, height, width] int8: the object that each pixel shows, or −1."""
    from .tracing import find_objects

    owners = np.empty((len(scenes), HEIGHT, WIDTH), np.int8)
    return _each(find_objects, _stages(scenes), owners)


def all_visible(scenes: Scenes, pixels: int) -> Tensor:
    """[scenes] bool: whether every object shows at least so many pixels."""
    from .tracing import all_show

    return torch.tensor([all_show(stage, pixels) for stage in _stages(scenes)])


def rigs(scenes: Scenes) -> np.ndarray:
    """[scenes, 4, 3]. Where a scene does not say, the camera and the lamps have not moved."""
    return np.tile(RIG, (len(scenes), 1, 1)) if scenes.rig is None else scenes.rig.cpu().numpy()


def _stages(
    scenes: Scenes, looks: Iterable[Look] = _FITTED, window: Window = _WHOLE
) -> Iterator["Stage"]:
    from .tracing import Stage

    named = {name: values.cpu().numpy() for name, values in scenes.attributes.items()}
    angle = named["rotation"]
    rig = np.array(rigs(scenes), np.float64)
    turned = np.stack([np.cos(angle), np.sin(angle), named["shape"], named["material"]], -1)
    table = np.concatenate([scenes.centres.cpu().numpy(), turned, _PALETTE[named["color"]]], -1)
    views = axes(rig[:, 0])
    aims = rig / np.linalg.norm(rig, axis=-1, keepdims=True)
    (top, bottom, _), (left, right, _) = window[0].indices(HEIGHT), window[1].indices(WIDTH)
    # A pixel more each way, since pixels are softened with their neighbours.
    traced = max(0, top - 1), min(HEIGHT, bottom + 1), max(0, left - 1), min(WIDTH, right + 1)
    for n, (objects, look) in enumerate(zip(table, looks, strict=False)):
        own_rig, view, aim = (tuple(map(tuple, part[n].tolist())) for part in (rig, views, aims))
        yield Stage(objects[named["shape"][n] != ABSENT], own_rig, view, aim, look, traced)


def _each(draw: Callable[..., object], stages: Iterator["Stage"], out: np.ndarray) -> Tensor:
    """On as many threads as torch has."""
    jobs = [*zip(stages, out, strict=True)]
    list(in_threads(lambda job: draw(*job), jobs, torch.get_num_threads()))
    return torch.from_numpy(out)
