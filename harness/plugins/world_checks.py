"""What a world plug-in must get right, checked on a few scenes each time that it is opened."""

import torch
from torch import Tensor

from ...datasets import streams
from ...datasets.errors import InputError
from ...datasets.language.grammar import tokenize
from ...datasets.language.programs import DIRECTIONS
from ...datasets.prior import log_priors, sample_scenes
from ...datasets.scenes import ABSENT
from ...datasets.worlds import World

SCENES = 16
MAX_SIZE, MAX_OBJECTS, MAX_PLACEMENTS = 512, 100, 1_000_000


def verify_world(world: World) -> None:
    limits = {"size": MAX_SIZE, "objects": MAX_OBJECTS, "placements": MAX_PLACEMENTS}
    for name, most in limits.items():
        value = getattr(world, name)
        _require(
            isinstance(value, int) and 1 <= value <= most, f"{name} must be from 1 to {most:,}"
        )
    names = [*world.colors, *world.shapes]
    _require(
        len({*names, *DIRECTIONS}) == len(names) + len(DIRECTIONS)
        and all(tokenize(name) == (name,) for name in names),
        "colors and shapes must be distinct words in lower case, and not directions",
    )

    keys = streams.fold(0, torch.arange(SCENES))
    scenes = sample_scenes(world, keys)
    shape = SCENES, world.objects
    _require_array(scenes.centres, "centres", (*shape, 2), torch.int64, 0, world.size)
    _require_array(scenes.shapes, "shapes", shape, torch.int64, ABSENT, len(world.shapes))
    _require_array(scenes.color_indices, "colors", shape, torch.int64, 0, len(world.colors))
    _require(
        bool(log_priors(world, world.encode(scenes)).isfinite().all()),
        "the prior gives its own samples no probability",
    )
    for name, draw in {
        "render's images": lambda rows: world.render(scenes[rows]),
        "observe's images": lambda rows: world.observe(scenes[rows], keys[rows]),
    }.items():
        images = draw(slice(None))
        _require_array(images, name, (SCENES, world.size, world.size, 3), torch.uint8, 0, 256)
        _require(
            torch.equal(draw(slice(1, 3)), images[1:3]),
            f"{name} must depend on their own scenes and keys alone",
        )


def _require(condition: bool, advice: str) -> None:
    if not condition:
        raise InputError(f"In this world, {advice}.")


def _require_array(
    array: object, name: str, shape: tuple[int, ...], dtype: torch.dtype, low: int, high: int
) -> None:
    _require(
        isinstance(array, Tensor)
        and (array.shape, array.dtype) == (shape, dtype)
        and low <= int(array.min()) <= int(array.max()) < high,
        f"{name} for {SCENES} scenes must be a {dtype} tensor of shape {shape}, "
        f"with values from {low} to {high - 1}",
    )
