"""The compiled loop of the fast CPU renderer, apart so that numba loads only when it is used."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def stamp(
    centres: np.ndarray,  # [scenes, objects, 2]
    shapes: np.ndarray,  # [scenes, objects]
    masks: np.ndarray,  # [shapes, width, 3 * width] uint8: 255 in the bytes that a shape covers
    paints: np.ndarray,  # [objects, 3 * width] uint8: a row of each object's colour
    row: tuple[int, ...],  # 3 * width long: a tuple's length is known to the compiler
    size: int,
    out: np.ndarray,  # [scenes, size * size * 3] uint8
) -> None:
    width = len(row) // 3
    for n in range(len(shapes)):
        image = out[n]
        image[:] = 255
        for i in range(len(paints)):
            left, top = centres[n, i, 0] - width // 2, centres[n, i, 1] - width // 2
            shape = shapes[n, i]
            if min(left, top, shape) < 0 or max(left, top) > size - width or shape >= len(masks):
                raise ValueError("an object lies outside the image, or has no known shape")
            for y in range(width):
                # Fixed length, unsigned indices and no branch: a row becomes one vector blend.
                for b in range(len(row)):
                    at = np.uint64(((top + y) * size + left) * 3 + b)
                    mask = masks[shape, y, b]
                    image[at] = (image[at] & ~mask) | (paints[i, b] & mask)
