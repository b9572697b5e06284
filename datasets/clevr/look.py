"""The constants of our shading, which stand in for the light that Blender bounces about."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from .. import streams

# The key, fill and back lamps, and the sun: each one's size, and its colour.
LAMPS = (
    (0.5, 1.0, 0.932, 0.817),
    (0.5, 0.762, 0.818, 1.0),
    (1.0, 1.0, 1.0, 1.0),
    (0.2, 1.0, 1.0, 1.0),
)
SUN = (0.415, -0.195, 0.889)  # the way to it
# How far, in its logarithm, a lamp's strength and any other constant may be from its fitted value.
STRENGTH_JITTER, JITTER = 0.2, 0.6
_BRIGHT = ("diffusion", "mirror")  # these act as strengths


class Look(NamedTuple):
    """Fitted to official images by `benchmarks/clevr_fit.py`."""

    strengths: tuple[float, float, float, float] = (99.8, 24.7, 40.4, 0.369)
    softness: float = 0.823  # a penumbra's half-width, for a lamp's size
    # The ground.
    ambient: float = 0.0067
    backdrop: float = 0.0464  # more ambient light, towards it
    side: float = 0.0147  # towards the left
    glow: float = 0.0325  # about the origin
    # Rubber.
    diffusion: float = 0.855
    rubber_ambient: float = 0.0524
    bounce: float = 0.558  # from the ground
    gloss: float = 0.0229
    haze: float = 0.0012  # white, all over
    rim: float = 0.0212  # white, at a grazing angle
    # Metal.
    mirror: float = 0.755
    sky: float = 0.112  # the backdrop, as a mirror shows it
    sheen: float = 0.127  # the ground, in the rough lobe
    metal_ambient: float = 0.0101
    blur: float = 0.377  # the lamps, in the rough lobe
    roughness: float = 0.164
    glint: float = 0.634  # the lamps, in the sharp lobe


def jittered(keys: Tensor) -> list[Look]:
    """One for each key. What learns from these cannot come to rely on our shading being exact."""
    strengths, *others = Look()
    spread = np.repeat([STRENGTH_JITTER, JITTER], [len(strengths), len(others)])
    spread[[len(strengths) - 1 + Look._fields.index(name) for name in _BRIGHT]] = STRENGTH_JITTER
    moves = 2 * streams.uniform(streams.split(keys, len(spread))).cpu().numpy() - 1
    rows = (np.array([*strengths, *others]) * np.exp(spread * moves)).tolist()
    return [Look(tuple(row[: len(strengths)]), *row[len(strengths) :]) for row in rows]
