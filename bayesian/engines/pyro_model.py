"""The generative model under Pyro, and the score-function gradient of its ELBO (equation 3)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pyro
import torch
from pyro.distributions import TorchDistribution, constraints
from pyro.infer import TraceGraph_ELBO
from pyro.ops.provenance import detach_provenance
from torch import Tensor

from ...datasets.prior import Prior, log_priors, scene_model
from ...datasets.worlds import Likelihood, World
from ..proposals.factorised import Factorised

# The guide can put objects too close together. At log p = −∞ the ELBO would have no gradient.
FORBIDDEN = -100.0
_AVERAGE = "__baseline_avg_downstream_cost_"


class _Site(TorchDistribution):
    """A distribution over placements, given as a function that scores them, and a draw."""

    arg_constraints: Any = {}  # noqa: RUF012
    support: Any = constraints.real

    def __init__(self, log_prob: Callable[[Tensor], Tensor], drawn: Tensor) -> None:
        super().__init__(drawn.shape[:1], drawn.shape[1:], validate_args=False)
        self.score, self.drawn = log_prob, drawn

    def sample(self, sample_shape: Any = ()) -> Tensor:
        return self.drawn

    def log_prob(self, value: Tensor) -> Tensor:
        return self.score(value)


@dataclass(frozen=True)
class Objective:
    world: World
    likelihood: Likelihood
    particles: int
    rao_blackwell: bool  # each object is a site of its own, scored only by what depends on it
    baseline: bool

    @property
    def sites(self) -> tuple[str, ...]:
        return self.world.addresses if self.rao_blackwell else ("scene",)

    def backward(self, q: Factorised, images: Tensor, averages: Tensor) -> float:
        """Add the gradient of −ELBO, summed over images and particles, and return its mean.

        `averages` holds each site's decaying average, or NaN at first, and is updated in place.
        """
        image_of = torch.arange(len(images), device=images.device).repeat_interleave(self.particles)
        keys = torch.randint(2**62, (len(images), self.particles), device=images.device)
        inputs = q, images, q.sample(keys).flatten(0, 1), image_of
        elbo = TraceGraph_ELBO(max_plate_nesting=1)
        with pyro.get_param_store().scope(), pyro.validation_enabled(False):
            if not torch.is_grad_enabled():
                return elbo.loss(self._model, self._guide, *inputs) / len(image_of)
            if self.baseline and averages.isnan().any():
                averages.fill_(-elbo.loss(self._model, self._guide, *inputs) / len(image_of))
            # Pyro keeps an average for each place in the batch, and so fails when its size changes.
            store = pyro.get_param_store()
            for site, average in zip(self.sites, averages, strict=True):
                store[_AVERAGE + site] = average.expand(len(image_of)).clone()
            loss = elbo.loss_and_grads(self._model, self._guide, *inputs)
            averages.copy_(
                torch.stack(
                    [detach_provenance(store[_AVERAGE + s]).detach().mean() for s in self.sites]
                )
            )
        return loss / len(image_of)

    def _guide(self, q: Factorised, images: Tensor, drawn: Tensor, image_of: Tensor) -> None:
        log_q = q.log_prob(drawn, image_of)
        terms = (
            zip(log_q.T, drawn.T, strict=True) if self.rao_blackwell else [(log_q.sum(1), drawn)]
        )
        infer: Any = {"baseline": {"use_decaying_avg_baseline": self.baseline}}
        with pyro.plate("particles", len(drawn), device=str(drawn.device)):
            for site, (term, value) in zip(self.sites, terms, strict=True):
                pyro.sample(site, _Site(lambda v, term=term: _tied(term, v), value), infer=infer)

    def _model(self, q: Factorised, images: Tensor, drawn: Tensor, image_of: Tensor) -> None:
        chosen: list[Tensor] = []

        def choose(address: str, prior: Prior) -> Tensor:
            earlier = chosen[:]

            def log_prob(value: Tensor) -> Tensor:
                term = prior.log_prob(detach_provenance(value)).clamp(min=FORBIDDEN)
                return _tied(term, value, *earlier)

            chosen.append(pyro.sample(address, _Site(log_prob, drawn[:, 0])))
            return detach_provenance(chosen[-1])

        def joint_log_prob(value: Tensor) -> Tensor:
            terms = log_priors(self.world, detach_provenance(value))
            return _tied(terms.clamp(min=FORBIDDEN).sum(1), value)

        with pyro.plate("particles", len(drawn), device=str(drawn.device)):
            if self.rao_blackwell:
                scenes = scene_model(self.world, choose)
            else:
                chosen.append(pyro.sample("scene", _Site(joint_log_prob, drawn)))
                scenes = self.world.decode(detach_provenance(chosen[0]))
            pyro.factor("image", _tied(self.likelihood(images, scenes, image_of), *chosen))


def _tied(cost: Tensor, *choices: Tensor) -> Tensor:
    """Mark a cost as depending on these choices.

    Pyro follows dependence through torch operations only. The renderer is outside torch, so
    without this the likelihood would silently drop out of the gradient.
    """
    for choice in choices:
        cost = cost + 0 * choice.reshape(len(cost), -1)[:, 0]
    return cost
