"""How well a rendering of the scene explains the pixels about one of its objects.

The lamps have moved and our shading is not Blender's, so the rendering's brightness is matched to
the image's from place to place, and what is left over has heavy tails.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ...datasets.clevr import renderer
from ...datasets.clevr.camera import FOCAL_LENGTH, project
from ...datasets.scenes import ABSENT
from .objects import CUBE, SHAPE, Objects

NOISE = 8.0  # of 255: the scale of the differences
FOCUS, LIGHTING = 1.0, 8.0  # in pixels: the blur of both images, and that of their brightness
MOST_GAIN = 1.25
REACH = 1.8  # of the pixels compared, in half-extents
STEPS = np.array([1.0, 1.0, 0.12])  # in a pose, by which its slopes are measured
# Multiples of those steps, one for each round. A slope can differ on the two sides of a pose.
COARSE, FINE = (2.5, -2, 1.5), (-1.5, 1, -1, 1, -0.5)
TURNS = np.arange(4) * math.pi / 8


class Fit(NamedTuple):
    log_likelihood: float  # as if pixels were independent: divide by how many act as one
    pose: np.ndarray
    errors: np.ndarray  # [height, width, 3]


class Window:
    """The pixels about one place. The other objects stay as they are."""

    def __init__(
        self, image: np.ndarray, camera: np.ndarray, others: Objects, one: Objects
    ) -> None:
        [(x, y, depth)] = project(one.centres(camera), camera)
        reach = REACH * one.half_extents.item() * FOCAL_LENGTH / depth
        rows, columns = map(_span, (y, x), (reach, reach), image.shape)
        self.camera = camera
        self.others = others
        self.bounds = (rows, columns)
        self.observed = _blurred(image[self.bounds], FOCUS)
        self.brightness = _brightness(self.observed)

    def fit(self, words: np.ndarray, pose: np.ndarray) -> Fit:
        """An account of what is there, at the pose that suits it."""
        if words[SHAPE] == ABSENT:
            return self._tried(words, pose[None])[0]
        # A cube has several optima, and the best place differs between them.
        turns = TURNS if words[SHAPE] == CUBE else TURNS[:1]
        starts = self._tried(words, pose + turns[:, None] * (0, 0, 1))
        return self._climbed(words, _best(*(self._climbed(words, s, COARSE) for s in starts)), FINE)

    def _climbed(self, words: np.ndarray, fit: Fit, scales: Sequence[float]) -> Fit:
        steps = np.diag(STEPS)[: 3 if words[SHAPE] == CUBE else 2]
        for scale in scales:
            fit = _best(fit, self._stepped(words, fit, scale * steps))
        return fit

    def _stepped(self, words: np.ndarray, fit: Fit, steps: np.ndarray) -> Fit:
        """A Gauss-Newton step on reweighted squares."""
        roots = (NOISE**2 + np.square(fit.errors).sum(-1, keepdims=True)) ** -0.5
        nearby = self._tried(words, fit.pose + steps)
        slopes = np.stack([((near.errors - fit.errors) * roots).ravel() for near in nearby])
        move = np.linalg.lstsq(slopes @ slopes.T, -slopes @ (fit.errors * roots).ravel())[0]
        move = (1.5 * move).clip(-3, 3)  # reweighting makes a step fall short
        return self._tried(words, (fit.pose + move @ steps)[None])[0]

    def _tried(self, words: np.ndarray, poses: np.ndarray) -> list[Fit]:
        scenes = Objects(
            np.stack([np.vstack([self.others.words, words])] * len(poses)),
            np.stack([np.vstack([self.others.poses, pose]) for pose in poses]),
        ).scenes(self.camera)
        return [*map(self._compared, renderer.render(scenes, window=self.bounds).numpy(), poses)]

    def _compared(self, rendered: np.ndarray, pose: np.ndarray) -> Fit:
        rendered = _blurred(rendered, FOCUS)
        gain = (self.brightness / _brightness(rendered)).clip(1 / MOST_GAIN, MOST_GAIN)
        errors = self.observed - gain[..., None] * rendered
        log_densities = -np.log1p(np.square(errors / NOISE).sum(-1))
        return Fit(float(log_densities.sum(dtype=np.float64)), pose, errors)


def _best(*fits: Fit) -> Fit:
    return max(fits, key=lambda fit: fit.log_likelihood)


def _span(middle: float, reach: float, length: int) -> slice:
    """It is never empty, even about a place beyond the image."""
    return slice(int(np.clip(middle - reach, 0, length - 1)), max(1, int(middle + reach)))


def _brightness(image: np.ndarray) -> np.ndarray:
    return _blurred(image.sum(-1), LIGHTING) + 1


def _blurred(image: np.ndarray, deviation: float) -> np.ndarray:
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), deviation)
