import itertools
import math
import random

import pytest
import torch
from scipy import stats

from sortofclevr.datasets import streams
from sortofclevr.datasets.prior import log_priors, sample_scenes
from sortofclevr.datasets.sort_of_clevr.world import SortOfClevr


def keys(count, device="cpu"):
    return streams.fold(7, torch.arange(count, device=device))


def far_enough(world, centre, earlier):
    return all(math.dist(centre, other) >= world.spacing for other in earlier)


def rejection_loop(world, generator):
    centres = []
    while len(centres) < len(world.colors):
        centre = [generator.randrange(world.radius, world.size - world.radius) for _ in "xy"]
        if far_enough(world, centre, centres):
            centres.append(centre)
    return centres


@pytest.mark.parametrize("crowded", [True, False])
def test_sampler_matches_a_plain_rejection_loop(tiny, crowded):
    world, generator = tiny if crowded else SortOfClevr(), random.Random(0)
    plain = torch.tensor([rejection_loop(world, generator) for _ in range(20_000)])
    scenes = sample_scenes(world, keys(20_000))

    def summaries(centres):
        nearest = (centres[:, :-1] - centres[:, -1:]).square().sum(-1).amin(1).sqrt().long()
        last_two = centres[:, -2:, 0] * 4 // world.size
        return [*centres.flatten(1).T, nearest.clamp(max=40), last_two[:, 0] * 4 + last_two[:, 1]]

    for ours, theirs in zip(summaries(scenes.centres), summaries(plain), strict=True):
        table = torch.stack([values.bincount(minlength=100) for values in (ours, theirs)])
        assert stats.chi2_contingency(table[:, table.sum(0) > 0]).pvalue > 0.001
    patterns = (scenes.shapes * 2 ** torch.arange(len(world.colors))).sum(1)
    assert stats.chisquare(patterns.bincount()).pvalue > 0.001


def test_prior_sums_to_one_and_is_not_uniform(tiny):
    every = torch.cartesian_prod(*[torch.arange(tiny.placements)] * 3)
    probabilities = log_priors(tiny, every).sum(1).exp()
    assert probabilities.sum().item() == pytest.approx(1, abs=1e-12)
    assert probabilities.max() > 2 * probabilities[probabilities > 0].min()


def test_log_prior_counts_the_free_cells_exactly(device):
    world = SortOfClevr()
    scenes = sample_scenes(world, keys(10, device))
    cells = list(itertools.product(range(5, 70), repeat=2))
    expected = [
        -sum(math.log(2 * sum(far_enough(world, c, centres[:n]) for c in cells)) for n in range(6))
        for centres in scenes.centres.tolist()
    ]
    assert log_priors(world, world.encode(scenes)).sum(1).tolist() == pytest.approx(
        expected, abs=1e-12
    )


def test_a_scene_depends_on_its_key_alone(device):
    together = sample_scenes(SortOfClevr(), keys(50, device))
    assert torch.equal(
        together.centres[37:40].cpu(), sample_scenes(SortOfClevr(), keys(50)[37:40]).centres
    )
