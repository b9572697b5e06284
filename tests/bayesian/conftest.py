import itertools
import math

import numpy as np
import pytest
import torch

from sortofclevr.datasets.sort_of_clevr.renderers import render


@pytest.fixture(scope="session")
def enumerated(tiny):
    """Every scene of the tiny world, its pixels, and its prior from the definition alone."""
    placements = torch.cartesian_prod(*[torch.arange(tiny.placements)] * 3)
    scenes, cells = tiny.decode(placements), list(itertools.product(range(2, 6), repeat=2))

    def prior(centres):
        free = [
            [c for c in cells if all(math.dist(c, o) >= 2 for o in centres[:n])] for n in range(3)
        ]
        return math.prod((c in f) / len(f) for c, f in zip(centres, free, strict=True))

    layouts = [tuple(map(tuple, centres)) for centres in scenes.centres.tolist()]
    priors = {layout: prior(layout) for layout in set(layouts)}
    return placements, render(tiny, scenes).numpy(), np.array([priors[c] for c in layouts])


@pytest.fixture(scope="session")
def gaussian_posterior(enumerated):
    def posterior(image, width):
        _, pixels, prior = enumerated
        errors = (pixels / 255 - image.numpy() / 255) ** 2
        joint = prior * np.exp(-errors.sum((1, 2, 3)) / 2 / width**2)
        return torch.tensor(joint / joint.sum())

    return posterior


@pytest.fixture(scope="session")
def marginal_gap(enumerated):
    """The most that any placement's probability differs between weighted samples and the truth."""

    def gap(samples, weights, exact):
        pairs = zip(samples.cpu().T, enumerated[0].T, strict=True)
        weights = weights.cpu().double() / weights.sum().item()
        return max((a.bincount(weights, 32) - b.bincount(exact, 32)).abs().max() for a, b in pairs)

    return gap
