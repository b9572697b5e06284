"""Drawing from categorical distributions with uniform numbers that are given."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..datasets import streams


def cumulative(log_probabilities: Tensor) -> Tensor:
    """Ends at exactly 1, so that a uniform draw always lands inside."""
    sums = log_probabilities.exp().cumsum(-1)
    return sums / sums[..., -1:]


def inverse_cdf(log_probabilities: Tensor, uniforms: Tensor) -> Tensor:
    """[..., draws] from [..., values] float64 log probabilities and [..., draws] uniforms."""
    return torch.searchsorted(cumulative(log_probabilities), uniforms, right=True)


@dataclass(frozen=True)
class Tabulated:
    """A proposal under which objects are independent, each with a table of its own."""

    log_q: Tensor  # [images, objects, placements] float64

    def sample(self, keys: Tensor) -> Tensor:
        objects = torch.arange(self.log_q.shape[1], device=keys.device)[:, None]
        return inverse_cdf(self.log_q, streams.uniform(streams.fold(keys[:, None], objects))).mT

    def log_prob(self, placements: Tensor, image_of: Tensor) -> Tensor:
        objects = torch.arange(placements.shape[1], device=placements.device)
        return self.log_q[image_of[:, None], objects, placements]
