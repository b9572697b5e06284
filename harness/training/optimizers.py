"""The usual optimizers: Muon with Adam beside it, or Adam alone."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from ..contract.recipe import Recipe


class Muon(Optimizer):
    """Nesterov momentum, orthogonalised (Jordan et al., 2024), scaled to suit Adam's rates.

    torch's own takes no convolution kernels and works in bfloat16, which most CPUs emulate.
    """

    def __init__(self, matrices: list[nn.Parameter], lr: float) -> None:
        super().__init__(matrices, {"lr": lr, "momentum": 0.95, "weight_decay": 0.01})

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        for group in self.param_groups:
            alike = defaultdict(list)  # matrices of one shape, either way round, go together
            for weights in group["params"]:
                if weights.grad is not None:
                    alike[tuple(sorted(weights.flatten(1).shape))].append(weights)
            for (_, length), members in alike.items():
                momenta = [self._momentum(weights, group["momentum"]) for weights in members]
                updates = orthogonalise(torch.stack([_wide(m, m) for m in momenta]))
                for weights, momentum, update in zip(members, momenta, updates, strict=True):
                    update = _wide(update, momentum).reshape(weights.shape)
                    weights.mul_(1 - group["lr"] * group["weight_decay"])
                    weights.sub_(update, alpha=group["lr"] * 0.2 * length**0.5)

    def _momentum(self, weights: Any, keep: float) -> Tensor:
        if not (state := self.state[weights]):
            state["average"] = torch.zeros_like(weights)
        return weights.grad.lerp(state["average"].lerp_(weights.grad, 1 - keep), keep).flatten(1)


def _wide(matrix: Tensor, like: Tensor) -> Tensor:
    """Transposed, if the other is tall."""
    return matrix.T if len(like) > like.shape[1] else matrix


def orthogonalise(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps X ← (a + bG + cG²) X, where G = XXᵀ. Singular values end near 1.

    For [count, rows, columns] that are wide, the steps are taken on G alone, and applied once.
    """
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)

    def factor(gram: Tensor) -> Tensor:
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        polynomial.diagonal(dim1=1, dim2=2).add_(3.4445)
        return polynomial

    if x.shape[2] < 2 * x.shape[1]:
        for _ in range(5):
            x = factor(x @ x.mT) @ x
        return x
    product = step = factor(gram := x @ x.mT)
    for _ in range(4):
        step = factor(gram := step @ gram @ step)
        product = step @ product
    return product @ x


def optimizers(network: nn.Module, recipe: Recipe) -> list[Optimizer]:
    rate = recipe.learning_rate
    weights = list(network.parameters())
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
