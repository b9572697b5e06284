"""The generator's rules as a density, with slack for centres that are measured from pixels."""

import itertools

import numpy as np
from scipy.special import softmax

from ...datasets.clevr.camera import JITTER, RIG, project
from ...datasets.clevr.prior import EXTENT, LEAST_GAP, LEAST_OFFSET
from ...datasets.clevr.schema import SCHEMA
from .objects import Objects

SLACK = 0.08  # on the ground
DEPTH_ERROR = 0.015  # of the proposal's, as a fraction
_AXES = np.array([SCHEMA.directions[way] for way in ("right", "behind")]).T
_CAMERAS = RIG[0] + JITTER[0] * np.array([*itertools.product(np.arange(-7, 8, 2) / 8, repeat=3)])


def log_prior(objects: Objects, camera: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Up to a constant: a term for each object, and [..., objects, objects] for each pair."""
    places = objects.centres(camera)[..., :2]
    halves = objects.half_extents
    present = objects.present
    alone = _log_tail(np.abs(places).max(-1) - EXTENT, SLACK)
    apart = places[..., :, None, :] - places[..., None, :, :]
    gaps = np.hypot(apart[..., 0], apart[..., 1]) - halves[:, None] - halves
    together = _log_tail(LEAST_GAP - gaps, SLACK)
    together += _log_tail(LEAST_OFFSET - np.abs(apart @ _AXES).min(-1), SLACK)
    pairs = present[:, None] & present & ~np.eye(len(present), dtype=bool)
    return alone * present, together * pairs


def locate_camera(objects: Objects, depths: np.ndarray) -> np.ndarray:
    """Its posterior mean, given how far off the objects seem and that they keep the rules."""
    alone, together = log_prior(objects, _CAMERAS)
    errors = np.log(project(objects.centres(_CAMERAS), _CAMERAS)[..., 2] / depths)
    seeming = _log_tail(np.abs(errors), 2 * DEPTH_ERROR)
    return softmax((alone + seeming + together.sum(-1) / 2).sum(-1)) @ _CAMERAS


def _log_tail(excess: np.ndarray, scale: float) -> np.ndarray:
    """Student's t with four degrees of freedom, since a hidden object can be far out."""
    return -2.5 * np.log1p((excess.clip(min=0) / scale) ** 2)
