"""What the families of questions allow beyond accuracy."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np
from torch import Tensor

from ..scenes import Scenes


def margins(
    colors: Sequence[str], scenes: Scenes, image_of: Tensor, tags: Mapping[str, Sequence]
) -> dict[str, np.ndarray]:
    """For `closest` questions: how much nearer that object is than the second closest."""
    pairs = zip(tags.get("family", ()), tags.get("color", ()), strict=False)
    named = np.array([colors.index(c) if f == "closest" and c in colors else -1 for f, c in pairs])
    if len(colors) < 3 or not (named >= 0).any():
        return {}
    distances = (scenes.centres[:, :, None] - scenes.centres[:, None]).square().sum(-1).sqrt()
    gaps = distances.sort(-1).values[..., 1:3].diff()[..., 0].numpy()
    return {"margin": np.where(named < 0, np.nan, gaps[image_of.numpy(), named])}


def consistency(colors: Sequence[str], columns: Mapping[str, Iterable]) -> float | None:
    """The share of images on which some choice of shapes fits every shape and count answer."""
    choices = list(itertools.product(["square", "circle"], repeat=len(colors)))

    @cache
    def fitting(family: str, color: str, answer: str) -> int:
        """A bit for each choice."""
        own = [shapes[colors.index(color)] for shapes in choices]
        counts = [str(shapes.count(shape)) for shapes, shape in zip(choices, own, strict=True)]
        return sum(
            1 << n for n, true in enumerate(own if family == "shape" else counts) if true == answer
        )

    left: dict[int, int] = {}
    claims = (columns.get(name, ()) for name in ("image", "family", "color", "answer"))
    for image, family, color, answer in zip(*claims, strict=False):
        if family in ("shape", "count") and color in colors:
            left[image] = left.get(image, -1) & fitting(family, color, answer)
    return sum(map(bool, left.values())) / len(left) if left else None
