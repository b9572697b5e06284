"""Moving tensors without stalling a GPU."""

import torch
from torch import Tensor

CPU = torch.device("cpu")


def moved(tensor: Tensor, device: torch.device | str) -> Tensor:
    """A plain `to` waits for the GPU to finish its work. Only a copy from it has any need to."""
    return tensor.to(device, non_blocking=tensor.is_cpu)
