"""Drawing from categorical distributions with uniform numbers that are given."""

import torch
from torch import Tensor


def cumulative(log_probabilities: Tensor) -> Tensor:
    """Ends at exactly 1, so that a uniform draw always lands inside."""
    sums = log_probabilities.exp().cumsum(-1)
    return sums / sums[..., -1:]


def inverse_cdf(log_probabilities: Tensor, uniforms: Tensor) -> Tensor:
    """[..., draws] from [..., values] float64 log probabilities and [..., draws] uniforms."""
    return torch.searchsorted(cumulative(log_probabilities), uniforms, right=True)
