"""From scenes to what the ray tracer takes."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from ..scenes import Scenes
from .camera import HEIGHT, RIG, WIDTH, axes
from .look import Look
from .schema import COLORS

if TYPE_CHECKING:
    from .tracing import Stage

_PALETTE = torch.tensor([*COLORS.values()], dtype=torch.float64) / 255


def render(scenes: Scenes, look: Look | None = None) -> Tensor:
    """[scenes, height, width, 3] uint8, on as many threads as torch has."""
    from .tracing import trace

    images = np.empty((len(scenes), HEIGHT, WIDTH, 3), np.uint8)
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(pool.map(trace, _stages(scenes, look or Look()), images))
    return torch.from_numpy(images).to(scenes.device)


def masks(scenes: Scenes) -> Tensor:
    """[scenes, height, width] int8: the object that each pixel shows, or −1."""
    from .tracing import find_objects

    owners = np.empty((len(scenes), HEIGHT, WIDTH), np.int8)
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(pool.map(find_objects, _stages(scenes, Look()), owners))
    return torch.from_numpy(owners)


def all_visible(scenes: Scenes, pixels: int) -> Tensor:
    """[scenes] bool: whether every object shows at least so many pixels."""
    from .tracing import all_show

    return torch.tensor([all_show(stage, pixels) for stage in _stages(scenes, Look())])


def rigs(scenes: Scenes) -> np.ndarray:
    """[scenes, 4, 3]. Where a scene does not say, the camera and the lamps have not moved."""
    return np.tile(RIG, (len(scenes), 1, 1)) if scenes.rig is None else scenes.rig.cpu().numpy()


def _stages(scenes: Scenes, look: Look) -> Iterator["Stage"]:
    from .tracing import Stage

    scenes = scenes.to("cpu")
    angle, named = scenes.attribute("rotation"), scenes.attributes
    turned = torch.stack([angle.cos(), angle.sin(), named["shape"], named["material"]], -1)
    table = torch.cat([scenes.centres, turned, _PALETTE[named["color"]]], -1).double().numpy()
    for objects, present, rig in zip(table, scenes.present.numpy(), rigs(scenes), strict=True):
        yield Stage(objects[present], np.array(rig, np.float64), axes(rig[0]), look)
