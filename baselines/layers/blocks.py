"""The smallest parts, of which the others are built."""

from itertools import pairwise

import torch
from torch import Tensor, nn


def mlp(*sizes: int, activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    """Linear layers, each followed by the activation."""
    layers = [(nn.Linear(inputs, outputs), activation()) for inputs, outputs in pairwise(sizes)]
    return nn.Sequential(*(module for layer in layers for module in layer))


def convolution(inputs: int, outputs: int, kernel: int, stride: int, padding: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def places(side: int, reach: float = 1.5) -> Tensor:
    """[side², 2]: each cell's y and x, from −reach to reach."""
    steps = torch.linspace(-reach, reach, side)
    return torch.cartesian_prod(steps, steps)
