"""Where CLEVR's camera and lamps stand. Both move a little from one image to the next."""

import numpy as np

HEIGHT, WIDTH, FOCAL_LENGTH = 320, 480, 525.0
# The camera, then the key, fill and back lamps. All aim at the origin.
RIG = np.array(
    [
        (7.48113, -6.50764, 5.34367),
        (6.447, -2.905, 4.258),
        (-4.671, -4.014, 3.011),
        (-1.169, 2.646, 5.816),
    ]
)
JITTER = np.array([0.5, 1, 1, 1])[:, None]  # each moves uniformly by up to this, on each axis


def axes(camera: np.ndarray) -> np.ndarray:
    """[..., 3, 3]: the image's right and down, and the line of sight, for [..., 3] positions."""
    ahead = -camera / np.linalg.norm(camera, axis=-1, keepdims=True)
    x, y, z = np.moveaxis(ahead, -1, 0)
    level = np.hypot(x, y)
    right, down = (y / level, -x / level, 0 * z), (x * z / level, y * z / level, -level)
    return np.stack([np.stack(right, -1), np.stack(down, -1), ahead], axis=-2)


def project(points: np.ndarray, camera: np.ndarray) -> np.ndarray:
    """[..., points, 3]: x and y in pixels, and the depth, as CLEVR's `pixel_coords` has them."""
    seen = (points - camera[..., None, :]) @ axes(camera).swapaxes(-1, -2)
    pixels = seen[..., :2] / seen[..., 2:] * FOCAL_LENGTH + (WIDTH / 2, HEIGHT / 2)
    return np.concatenate([pixels, seen[..., 2:]], axis=-1)


def unproject(pixels: np.ndarray, heights: np.ndarray, camera: np.ndarray) -> np.ndarray:
    """[..., points, 3]: the points at these heights that are seen at [..., points, 2] pixels."""
    flat = (pixels - (WIDTH / 2, HEIGHT / 2)) / FOCAL_LENGTH
    rays = np.concatenate([flat, np.ones_like(flat[..., :1])], -1) @ axes(camera)
    camera = camera[..., None, :]
    return camera + rays * ((heights - camera[..., 2]) / rays[..., 2])[..., None]
