"""What a world plug-in must get right, checked on a few scenes each time that it is opened."""

import torch
from torch import Tensor

from ...datasets import streams
from ...datasets.errors import InputError
from ...datasets.language.grammar import tokenize
from ...datasets.prior import log_priors
from ...datasets.scenes import ABSENT
from ...datasets.worlds import SceneModel, World

SCENES = 16
MAX_SIZE, MAX_OBJECTS, MAX_PLACEMENTS = 512, 100, 1_000_000


def verify_world(world: SceneModel) -> None:
    limits = {"objects": MAX_OBJECTS}
    limits |= {"size": MAX_SIZE, "placements": MAX_PLACEMENTS} if isinstance(world, World) else {}
    for name, most in limits.items():
        value = getattr(world, name)
        _require(
            isinstance(value, int) and 1 <= value <= most, f"{name} must be from 1 to {most:,}"
        )
    schema = world.schema
    _require(
        all(tokenize(word) == (word,) for word in schema.words),
        "each attribute's values must be single words in lower case",
    )

    keys = streams.fold(0, torch.arange(SCENES))
    scenes = world.sample_scenes(keys)
    shape = (SCENES, world.objects)
    for name, words in schema.attributes.items():
        _require_array(scenes.attribute(name), f"{name}s", shape, torch.int64, ABSENT, len(words))
    _require(
        torch.equal(world.sample_scenes(keys[1:3]).centres, scenes.centres[1:3]),
        "a scene must depend on its own key alone",
    )
    if isinstance(world, World):
        _require_array(scenes.centres, "centres", (*shape, 2), torch.int64, 0, world.size)
        _require(
            bool(log_priors(world, world.encode(scenes)).isfinite().all()),
            "the prior gives its own samples no probability",
        )
    for name, draw in {
        "render's images": lambda rows: world.render(scenes[rows]),
        "observe's images": lambda rows: world.observe(scenes[rows], keys[rows]),
    }.items():
        images = draw(slice(None))
        _require_array(images, name, (SCENES, *world.height_and_width, 3), torch.uint8, 0, 256)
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
