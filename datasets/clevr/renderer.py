"""From scenes to what the ray tracer takes."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from ..scenes import ABSENT, Scenes
from .camera import HEIGHT, RIG, WIDTH, axes
from .look import Look
from .schema import COLORS

if TYPE_CHECKING:
    from .tracing import Stage

_PALETTE = np.array([*COLORS.values()]) / 255


def render(scenes: Scenes, look: Look | None = None) -> Tensor:
    """[scenes, height, width, 3] uint8."""
    from .tracing import trace

    images = np.empty((len(scenes), HEIGHT, WIDTH, 3), np.uint8)
    return _each(trace, _stages(scenes, look or Look()), images).to(scenes.device)


def masks(scenes: Scenes) -> Tensor:
    """[scenes, height, width] int8: the object that each pixel shows, or −1."""
    from .tracing import find_objects

    owners = np.empty((len(scenes), HEIGHT, WIDTH), np.int8)
    return _each(find_objects, _stages(scenes, Look()), owners)


def all_visible(scenes: Scenes, pixels: int) -> Tensor:
    """[scenes] bool: whether every object shows at least so many pixels."""
    from .tracing import all_show

    return torch.tensor([all_show(stage, pixels) for stage in _stages(scenes, Look())])


def rigs(scenes: Scenes) -> np.ndarray:
    """[scenes, 4, 3]. Where a scene does not say, the camera and the lamps have not moved."""
    return np.tile(RIG, (len(scenes), 1, 1)) if scenes.rig is None else scenes.rig.cpu().numpy()


def _stages(scenes: Scenes, look: Look) -> Iterator["Stage"]:
    from .tracing import Stage

    named = {name: values.cpu().numpy() for name, values in scenes.attributes.items()}
    angle, rig = named["rotation"], np.array(rigs(scenes), np.float64)
    turned = np.stack([np.cos(angle), np.sin(angle), named["shape"], named["material"]], -1)
    table = np.concatenate([scenes.centres.cpu().numpy(), turned, _PALETTE[named["color"]]], -1)
    views, aims = axes(rig[:, 0]), rig / np.linalg.norm(rig, axis=-1, keepdims=True)
    for n, objects in enumerate(table):
        own_rig, view, aim = (tuple(map(tuple, part[n].tolist())) for part in (rig, views, aims))
        yield Stage(objects[named["shape"][n] != ABSENT], own_rig, view, aim, look)


def _each(draw: Callable[..., object], stages: Iterator["Stage"], out: np.ndarray) -> Tensor:
    """On as many threads as torch has."""
    if (threads := min(torch.get_num_threads(), len(out))) <= 1:
        list(map(draw, stages, out))
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(draw, stages, out))
    return torch.from_numpy(out)
