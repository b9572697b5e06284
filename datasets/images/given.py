"""One image, in whichever form a user has it."""

import os
from pathlib import Path

import numpy as np
from PIL import Image
from torch import Tensor

from ..errors import InputError
from .codec import from_pillow, read_image

ImageLike = str | os.PathLike | np.ndarray | Tensor | Image.Image
_CHANNELS = (1, 3, 4)  # grey, RGB and RGBA


def open_image(image: ImageLike) -> Tensor:
    """[height, width, 3] uint8 RGB on the CPU: what saving it and reading the file would give."""
    if isinstance(image, str | os.PathLike):
        return read_image(Path(image))
    if isinstance(image, Tensor):
        image = image.detach().cpu()
        image = (image.double() if image.is_floating_point() else image).numpy()
    if isinstance(image, np.ndarray):
        image = Image.fromarray(_bytes(_channels_last(image)))
    if not isinstance(image, Image.Image):
        raise InputError(
            f"An image must be a path, an array or a PIL image, not a {type(image).__name__}."
        )
    try:
        return from_pillow(image.copy())
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the image: {error}") from None


def _channels_last(array: np.ndarray) -> np.ndarray:
    """Or no axis for them, if it is grey."""
    shape = list(array.shape)
    array = array[0] if array.ndim == 4 and len(array) == 1 else array
    if array.ndim == 2 and array.size:
        return array
    axes = [axis for axis in (0, 2) if array.ndim == 3 and array.shape[axis] in _CHANNELS]
    if not (axes and array.size):
        raise InputError(
            f"An array of shape {shape} is not one image. Give [height, width, channels] or "
            "[channels, height, width], with 1, 3 or 4 channels."
        )
    if len(axes) > 1:
        raise InputError(
            f"In an array of shape {shape}, the channels could be first or last. Give a PIL image."
        )
    array = np.moveaxis(array, axes[0], 2)
    return array[..., 0] if array.shape[2] == 1 else array


def _bytes(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind not in "uif":
        raise InputError(f"An image's array must hold integers or floats, not {array.dtype}.")
    low, high = array.min(), array.max()
    if array.dtype.kind == "f" and 0 <= low <= high <= 1:
        return (255 * array.astype(float)).round().astype(np.uint8)
    if 0 <= low <= high <= 255 and (array == array.round()).all():
        return array.astype(np.uint8)
    raise InputError(
        f"An array with values from {low:.4g} to {high:.4g} could be on any scale. Give whole "
        "numbers from 0 to 255 or floats from 0 to 1, with any normalisation undone."
    )
