"""Letting each question attend to its image's cells."""

import math

import torch
from torch import Tensor

Explained = tuple[Tensor, dict[str, Tensor]]  # logits, with attention or features for the report


class ByImage:
    """Sets each image's questions side by side, so that nothing of the image need be copied."""

    def __init__(self, image_of: Tensor, images: int) -> None:
        own = image_of == torch.arange(images, device=image_of.device)[:, None]
        slots = own.cumsum(1).gather(0, image_of[None])[0] - 1
        # In training, to leave room for every question is quicker than to wait for a GPU's count.
        roomy = torch.is_grad_enabled() and not image_of.is_cpu
        self.shape = images, len(image_of) if roomy else int(slots.max()) + 1
        self.rows = image_of * self.shape[1] + slots

    def spread(self, values: Tensor) -> Tensor:
        """[questions, width] as [images, slots, width]."""
        room = values.new_zeros(math.prod(self.shape), values.shape[1])
        return room.index_copy_(0, self.rows, values).unflatten(0, self.shape)

    def collect(self, values: Tensor) -> Tensor:
        return values.flatten(0, 1).index_select(0, self.rows)


def glimpse(scores: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """Attend to [questions, cells, width] values with [questions, cells, glimpses] scores.

    Each glimpse reads its own slice of the width. Also gives their mean attention to each cell.
    """
    attention = scores.mT.softmax(-1)
    found = (attention @ values).unflatten(-1, (scores.shape[-1], -1)).diagonal(dim1=1, dim2=2)
    return found.flatten(1), attention.mean(1)


def attending(logits: Tensor, *attention: Tensor) -> Explained:
    """Logits with a map: the mean of some [questions, cells] attention."""
    mean = torch.stack(attention).mean(0)
    return logits, {"attention": mean.unflatten(1, (math.isqrt(mean.shape[1]), -1))}
