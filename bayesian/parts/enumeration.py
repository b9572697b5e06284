"""Comparing a sampler with the exact posterior, in a world whose scenes can all be listed."""

import torch
from torch import Tensor

from ...datasets import streams
from ...datasets.errors import InputError
from ...datasets.scenes import Scenes
from ...datasets.sort_of_clevr.world import SortOfClevr
from ..proposals.factorised import Factorised
from ..scenes.importance import SceneSampler
from ..scenes.likelihoods import PixelKernel
from .interfaces import Target

# So crowded that the prior is far from uniform, and leaving it out shows.
WORLD = SortOfClevr(size=8, radius=2, spacing=2, colors=("red", "green"))
SHOWN = ((0, 31), (19, 12))  # the placements in each image
WIDTH = 4.0  # of the likelihood: the posterior spreads over hundreds of scenes
RUNS, PARTICLES = 128, 1000  # for each image
MARGIN, SLACK = 1.25, 0.01  # for the noise's own error, and for the bias of finite particles
MOST_NOISE = 0.1

_SCENES = torch.cartesian_prod(*[torch.arange(WORLD.placements)] * WORLD.objects)


@torch.no_grad()
def require_exact(sampler: SceneSampler, device: torch.device) -> None:
    """Its error must be no more than chance would leave, as two halves of the runs measure that.

    Runs are independent even if one run's particles are not, so this is fair to a Markov chain.
    """
    images = WORLD.render(WORLD.decode(torch.tensor(SHOWN, device=device)))
    exact = exact_posterior(images)
    first, second = (estimate(sampler, images, half) for half in ("first", "second"))
    errors = _distance((first + second) / 2, exact)
    noises = _distance(first, second) / 2
    for error, noise in zip(errors.tolist(), noises.tolist(), strict=True):
        if noise > MOST_NOISE:
            raise InputError(
                f"The sampler's runs are too unlike to tell whether it is right: chance alone puts "
                f"it {noise:.3f} off in total variation. Look for a chain that hardly moves, or "
                "for few particles or ones that share a key."
            )
        if error > MARGIN * noise + SLACK:
            raise InputError(
                f"The sampler is {error:.3f} from the exact posterior in total variation, where "
                f"chance explains {noise:.3f}. Look for a weight or an acceptance ratio without "
                "the prior or the proposal, a key that is used twice, or too short a chain."
            )


def exact_posterior(images: Tensor) -> Tensor:
    """[images, scenes]."""
    target = Target(WORLD, images, _lopsided(images), PixelKernel(WORLD, WIDTH))
    return target.log_joint(_SCENES.to(images.device).repeat(len(images), 1, 1)).softmax(1)


def estimate(sampler: SceneSampler, images: Tensor, stream: str) -> Tensor:
    """[images, scenes]: the mean of half of the runs, which are all one batch."""
    runs, device = RUNS // 2, images.device
    batch = images.repeat(runs, 1, 1, 1)
    seeds = streams.fold(streams.key(stream), torch.arange(len(batch), device=device))
    found, _ = sampler(WORLD, batch, _lopsided(batch), PixelKernel(WORLD, WIDTH), seeds, PARTICLES)
    cells = found.image_of % len(images), _number(found.scenes)
    total = found.weights.new_zeros(len(images), len(_SCENES))
    return total.index_put_(cells, found.weights, accumulate=True) / runs


def _lopsided(images: Tensor) -> Factorised:
    """A proposal that is unlike both the prior and the posterior, so that its weight matters."""
    logits = torch.arange(WORLD.objects * WORLD.placements, device=images.device).mul(2).sin() / 2
    return Factorised.whole(logits.view(WORLD.objects, -1).expand(len(images), -1, -1))


def _number(scenes: Scenes) -> Tensor:
    """Each one's row in `_SCENES`."""
    red, green = WORLD.encode(scenes).unbind(-1)
    return red * WORLD.placements + green


def _distance(p: Tensor, q: Tensor) -> Tensor:
    """Total variation."""
    return (p - q).abs().sum(-1) / 2
