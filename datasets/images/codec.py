"""Image files, to and from [height, width, 3] uint8 RGB."""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps, UnidentifiedImageError
from torch import Tensor

from ..errors import InputError

MAX_PIXELS = 80_000_000


def read_image(path: Path) -> Tensor:
    """Transparency becomes white."""
    try:
        with Image.open(path, formats=_formats()) as file:
            return from_pillow(file)
    except UnidentifiedImageError:
        raise InputError(
            f"Cannot read the image {path}: it is not PNG, JPEG, TIFF, WebP, BMP, GIF or another "
            "format that Pillow opens."
        ) from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the image {path}: {reason}") from None


def from_pillow(image: Image.Image) -> Tensor:
    """Turns the image itself upright, if its EXIF says to."""
    if image.width * image.height > MAX_PIXELS:
        raise ValueError(f"it has more than {MAX_PIXELS:,} pixels.")
    ImageOps.exif_transpose(image, in_place=True)
    return torch.from_numpy(np.array(_rgb(image)))


def resampled(image: Tensor, size: tuple[int, int]) -> Tensor:
    """To a (height, width). Going down, it averages, which undoes an enlargement exactly."""
    way = Image.Resampling.BOX if image.shape[1] >= size[1] else Image.Resampling.BICUBIC
    resized = Image.fromarray(image.numpy()).resize((size[1], size[0]), way)
    return torch.from_numpy(np.array(resized))


@cache
def _formats() -> list[str]:
    """All that Pillow opens, but for the one that it hands to another program to run."""
    Image.init()
    return [name for name in Image.ID if name != "EPS"]


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode[0] in "IF":  # deep grey, which Pillow would clip and not scale
        levels = np.asarray(image) / (1 if image.mode == "F" else 65535)
        if not 0 <= levels.min() <= levels.max() <= 1:
            raise ValueError(
                "its values are neither 16-bit nor from 0 to 1. Save it in 8 or 16 bits."
            )
        image = Image.fromarray((255 * levels).round().astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")


def write_image(path: Path, image: Tensor, zoom: int = 1) -> None:
    Image.fromarray(image.cpu().numpy().repeat(zoom, 0).repeat(zoom, 1)).save(path, "PNG")
