"""The form in which a method is given images."""

from dataclasses import dataclass
from typing import Literal, Self

from torch import Tensor, nn

Size = tuple[int, int]  # height and width


@dataclass(frozen=True)
class View:
    """uint8 RGB at this (height, width), stretched if need be.

    "usual" is the task's `image_size`. "own" is each image's, so that where sizes differ a batch
    has one image. (0, 0) is for a method that never looks, and needs no image files.
    """

    size: Size | Literal["usual", "own"] = "usual"

    @classmethod
    def at_most(cls, side: int, usual: Size) -> Self:
        """For a method that would shrink larger images to this square anyway."""
        return cls((side, side) if usual[0] * usual[1] > side**2 else "usual")

    def of(self, images: Tensor) -> Tensor:
        """From [images, height, width, 3] at the usual size."""
        return images if isinstance(self.size, str) else scaled(images, self.size)


USUAL, OWN, BLIND = View(), View("own"), View((0, 0))


def scaled(images: Tensor, size: Size) -> Tensor:
    if images.shape[1:3] == size:
        return images
    if 0 in size:
        return images.new_empty(len(images), *size, 3)
    planes = images.cpu().permute(0, 3, 1, 2)  # only the CPU resamples bytes
    planes = nn.functional.interpolate(planes, size, mode="bilinear", antialias=True)
    return planes.permute(0, 2, 3, 1).contiguous().to(images.device)
