"""Image files, to and from [height, width, 3] uint8 RGB."""

import warnings
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from .errors import InputError


def read_image(path: Path, size: tuple[int, int] | None = None) -> Tensor:
    """Transparency becomes white. Given a (height, width), the image is averaged down to it."""
    try:
        with (
            warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
            Image.open(path, formats=["PNG", "JPEG", "BMP", "GIF", "WEBP"]) as file,
        ):
            image = (ImageOps.exif_transpose(file) or file).convert("RGBA")
    except (
        OSError,
        ValueError,
        Image.DecompressionBombError,
        Image.DecompressionBombWarning,
    ) as error:
        raise InputError(
            f"Cannot read the image {path}: {getattr(error, 'strerror', None) or error}"
        ) from None
    image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    if size is not None:
        image = image.resize((size[1], size[0]), Image.Resampling.BOX)
    return torch.from_numpy(np.array(image))


def write_image(path: Path, image: Tensor, zoom: int = 1) -> None:
    Image.fromarray(image.cpu().numpy().repeat(zoom, 0).repeat(zoom, 1)).save(path, "PNG")
