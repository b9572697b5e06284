"""How well a rendering of the scene explains the pixels about one of its objects.

The lamps have moved and our shading is not Blender's, so the rendering's brightness is matched to
the image's from place to place, and what is left over has heavy tails.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ...datasets.clevr import renderer
from ...datasets.clevr.camera import FOCAL_LENGTH, project
from ...datasets.clevr.schema import SCHEMA
from ...datasets.scenes import ABSENT
from .objects import SHAPE, Objects

NOISE = 8.0  # of 255: the scale of the differences
FOCUS, LIGHTING = 1.0, 8.0  # in pixels: the blur of both images, and that of their brightness
MOST_GAIN = 1.25
REACH = 1.8  # of the pixels compared, in half-extents
STEPS = np.array([1.0, 1.0, 0.12])  # in a pose, by which its slopes are measured
FITS, TURNS = 2, 5
_CUBE = SCHEMA.attributes["shape"].index("cube")


def log_likelihoods(
    image: np.ndarray, camera: np.ndarray, others: Objects, rivals: Objects
) -> tuple[np.ndarray, Objects]:
    """For rival accounts of one object, each at the pose that suits it. Also gives those poses.

    It counts each pixel as independent, which they are not: divide by how many act as one.
    """
    x, y, depth = project(rivals.centres(camera), camera)[0]
    reach = REACH * rivals[rivals.present].half_extents.max() * FOCAL_LENGTH / depth
    rows, columns = (slice(max(0, int(at - reach)), max(1, int(at + reach))) for at in (y, x))
    window = _Window(_blurred(image[rows, columns], FOCUS), (rows, columns), camera, others)
    values, poses = zip(*map(window.fit, rivals.words, rivals.poses), strict=True)
    return np.array(values), rivals.posed(np.array(poses))


@dataclass(frozen=True)
class _Window:
    observed: np.ndarray  # [height, width, 3]
    bounds: renderer.Window
    camera: np.ndarray
    others: Objects

    def fit(self, words: np.ndarray, pose: np.ndarray) -> tuple[float, np.ndarray]:
        """By Gauss-Newton steps on reweighted squares, from the best of a few turns for a cube."""
        cube = words[SHAPE] == _CUBE
        poses = pose + np.arange(TURNS if cube else 1)[:, None] * (0, 0, math.pi / 2 / TURNS)
        tried = list(zip(self.errors(words, poses), poses, strict=True))
        errors, pose = max(tried, key=lambda one: _log_density(one[0]))
        steps = np.diag(STEPS)[: 3 if cube else 2]
        for _ in range(0 if words[SHAPE] == ABSENT else FITS):
            roots = (NOISE**2 + np.square(errors).sum(-1, keepdims=True)) ** -0.5
            slopes = ((self.errors(words, pose + steps) - errors) * roots).reshape(len(steps), -1)
            move = np.linalg.lstsq(slopes @ slopes.T, -slopes @ (errors * roots).ravel())[0]
            moved = pose + (1.5 * move).clip(-3, 3) @ steps  # reweighting makes a step fall short
            after = self.errors(words, moved[None])[0]
            if _log_density(after) <= _log_density(errors):
                break
            errors, pose = after, moved
        return _log_density(errors), pose

    def errors(self, words: np.ndarray, poses: np.ndarray) -> np.ndarray:
        """[poses, height, width, 3]."""
        scenes = Objects(
            np.stack([np.vstack([self.others.words, words])] * len(poses)),
            np.stack([np.vstack([self.others.poses, pose]) for pose in poses]),
        ).scenes(self.camera)
        rendered = renderer.render(scenes, window=self.bounds).numpy()
        return np.stack([self._error(_blurred(one, FOCUS)) for one in rendered])

    def _error(self, rendered: np.ndarray) -> np.ndarray:
        theirs, ours = (_blurred(one.sum(-1), LIGHTING) + 1 for one in (self.observed, rendered))
        gain = (theirs / ours).clip(1 / MOST_GAIN, MOST_GAIN)
        return self.observed - gain[..., None] * rendered


def _log_density(errors: np.ndarray) -> float:
    return -float(np.log1p(np.square(errors / NOISE).sum(-1)).sum(dtype=np.float64))


def _blurred(image: np.ndarray, deviation: float) -> np.ndarray:
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), deviation)
