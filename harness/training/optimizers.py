"""The two ways that the trainer updates weights."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from ..contract.recipe import Recipe

WARM_UP_STEPS = 50


class Muon(Optimizer):
    """Nesterov momentum, orthogonalised (Jordan et al., 2024), scaled to suit Adam's rates.

    torch's own takes no convolution kernels and works in bfloat16, which most CPUs emulate.
    """

    def __init__(self, matrices: list[nn.Parameter], lr: float) -> None:
        super().__init__(matrices, {"lr": lr, "momentum": 0.95, "weight_decay": 0.01})

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.grad is None:
                    continue
                if not (state := self.state[weights]):
                    state["average"] = torch.zeros_like(weights)
                average = state["average"].lerp_(weights.grad, 1 - group["momentum"])
                update = _orthogonalise(weights.grad.lerp(average, group["momentum"]).flatten(1))
                size = group["lr"] * 0.2 * max(update.shape) ** 0.5
                weights.mul_(1 - group["lr"] * group["weight_decay"])
                weights.sub_(update.reshape(weights.shape), alpha=size)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def optimizers(network: nn.Module, recipe: Recipe) -> list[Optimizer]:
    rate, weights = recipe.learning_rate, list(network.parameters())
    if recipe.optimizer == "adam":
        return [torch.optim.Adam(weights, rate, fused=True)]
    tables = {m.weight for m in network.modules() if isinstance(m, nn.Embedding | nn.EmbeddingBag)}
    hidden = {w for w in weights if w.ndim > 1 and min(w.flatten(1).shape) >= 16} - tables
    chosen: list[Optimizer] = []
    if matrices := [w for w in weights if w in hidden]:
        chosen.append(Muon(matrices, rate))
    if rest := [w for w in weights if w not in hidden]:
        chosen.append(torch.optim.Adam(rest, rate, betas=(0.9, 0.99), fused=True))
    return chosen


def learning_rate(recipe: Recipe, step: int, seen: int) -> float:
    """Constant for Adam, as published; for Muon, a warm-up and a linear fall in the second half."""
    if recipe.optimizer == "adam":
        return recipe.learning_rate
    warm_up = min(WARM_UP_STEPS, recipe.training_steps / 4)
    return recipe.learning_rate * min((step + 1) / warm_up, 1, 2 * (1 - seen / recipe.examples))
