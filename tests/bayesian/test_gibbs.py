from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats

from sortofclevr.bayesian.reference import BayesianGibbs, split_r_hat
from sortofclevr.bayesian.scenes.gibbs import ExactLikelihood
from sortofclevr.bayesian.scenes.importance import resample
from sortofclevr.datasets import streams
from sortofclevr.datasets.sort_of_clevr.hard_suites import Occluded, Speckled
from sortofclevr.datasets.sort_of_clevr.noise import Occlusion, Speckle
from sortofclevr.datasets.sort_of_clevr.world import template_task
from sortofclevr.harness import Batch, Posterior, run


def sample(task, images, start=None, **settings):
    method = BayesianGibbs(**settings)
    method.task = task
    seeds = streams.fold(1, torch.arange(len(images), device=images.device))
    return method.sample(Batch(images, [], seeds[:0], seeds), start)


@pytest.mark.parametrize("noise", [Speckle(0.8), Speckle(1.0), Occlusion(7)], ids=str)
def test_gibbs_matches_exact_enumeration(tiny, enumerated, marginal_gap, device, noise):
    task, keys = replace(template_task(tiny), noise=noise), torch.tensor([11])
    image = task.observe(task.sample(keys), keys)
    _, pixels, prior = enumerated
    agree = (pixels == image.numpy()).all(-1)
    if isinstance(noise, Speckle):
        likelihood = (agree * (1 - noise.probability) + noise.probability / 4).prod((1, 2))
    else:
        likelihood = (agree | (image.numpy() == 0).all(-1)).all((1, 2))
    exact = torch.tensor(prior * likelihood / (prior * likelihood).sum())
    assert exact.max() < 0.2, "the posterior should be spread out"

    drawn = sample(task, image.expand(2, -1, -1, -1).to(device), chains=256, sweeps=16).flatten(
        0, 2
    )
    assert marginal_gap(drawn, torch.ones(len(drawn)), exact) < 0.025
    # The prior's own factor is small, so it is looked for directly.
    numbers = (drawn.cpu() * torch.tensor([32**2, 32, 1])).sum(1)
    assert prior[numbers].mean() == pytest.approx((exact.numpy() * prior).sum(), rel=0.012)


@pytest.fixture(scope="module", params=[Speckled, Occluded])
def full_size(request):
    suite = request.param(split="validation", images=160)
    images = suite.pictures(slice(None))
    return suite, images, sample(suite.task, images, chains=3, sweeps=9)


def log_likelihoods(suite, images, placements):
    image_of = torch.arange(len(images)).repeat_interleave(placements.shape[1])
    scenes = suite.task.world.decode(placements.flatten(0, 1))
    return ExactLikelihood.of(suite.task)(images, scenes, image_of).view(len(images), -1)


def test_simulation_based_calibration(full_size):
    suite, images, samples = full_size
    world, generator = suite.task.world, np.random.RandomState(0)
    both = torch.cat([world.encode(suite.scenes)[:, None], samples[:, :, ::4].flatten(1, 2)], dim=1)
    scenes = world.decode(both)
    statistics = {
        "log likelihood": log_likelihoods(suite, images, both),
        "x": scenes.centres[..., 0].mT.flatten(0, 1),
        "y": scenes.centres[..., 1].mT.flatten(0, 1),
        "circles": scenes.shapes.sum(-1),
    }
    for name, values in statistics.items():
        values = values.numpy() + generator.uniform(0, 1e-3, values.shape)  # ties break at random
        ranks = (values[:, 1:] < values[:, :1]).sum(1)
        assert stats.chisquare(np.bincount(ranks // 2, minlength=5)).pvalue > 0.002, name


def test_chains_from_the_truth_and_from_scratch_agree(full_size):
    suite, images, from_scratch = full_size
    truth = suite.task.world.encode(suite.scenes)[:, None].expand(-1, 3, -1)
    from_truth = sample(suite.task, images, truth, chains=3, sweeps=9, burn_in=0)
    scores = [
        log_likelihoods(suite, images, s.flatten(1, 2)).mean() for s in (from_scratch, from_truth)
    ]
    found = [(s == truth[:, :, None]).float().mean() for s in (from_scratch, from_truth)]
    assert abs(scores[0] - scores[1]) < 0.4 and abs(found[0] - found[1]) < 0.02


def test_r_hat_tells_mixed_chains_from_stuck_ones():
    noise = torch.randn(1, 4, 400, generator=torch.Generator().manual_seed(0))
    stuck = noise + torch.tensor([0, 0, 0, 3.0])[:, None]
    mixed, apart, still = split_r_hat(torch.cat([noise, stuck, 0 * noise])).tolist()
    assert mixed < 1.01 and apart > 1.5 and still == 1


def test_resampling_copies_particles_in_proportion(tiny):
    scenes = tiny.decode(torch.arange(5)[:, None].expand(-1, 3))
    weights = torch.tensor([0.25, 0, 0.75, 0, 1]).double()
    drawn = resample(
        tiny,
        Posterior(scenes, torch.tensor([0, 0, 0, 1, 1]), weights),
        torch.tensor([77777777777777777, -5]),
        4,
    )
    assert drawn[..., 0].tolist() == [[0, 2, 2, 2], [4, 4, 4, 4]]


@pytest.mark.parametrize("suite", ["speckle", "occluded"])
def test_shipped_proposals_come_near_the_ceiling(harness, suite):
    suite += ":split=validation"
    table = run("bayesian", "bayesian-gibbs", suite=suite, limit=50, params={"sweeps": 12})
    assert table.weights[0] == "shipped" and table.accuracy[1] < 0.97
    assert abs(table.accuracy[0] - table.accuracy[1]) < 0.025
    assert 0 < table.monte_carlo_error[1] < 0.02
    printed = harness(
        "run", "bayesian-gibbs", "--suite", suite, "--limit", 50, "--set", "sweeps=12"
    )
    assert "Estimated ceiling" in printed.out
    assert {"posterior.png", "reliability.png", "figure-4.png"} <= {
        p.name for p in Path("runs/report").iterdir()
    }


def test_two_objects_that_want_one_place_do_not_trap_the_chains():
    suite = Speckled(split="validation", images=300)
    images = suite.pictures(slice(None))
    scores = log_likelihoods(suite, images, sample(suite.task, images).flatten(1, 2))
    assert (split_r_hat(scores.view(300, 4, 40)) > 1.1).sum() <= 3


def test_the_likelihood_counts_the_pixels_that_agree_however_objects_overlap(device):
    suite, generator = Speckled(split="validation", images=4), torch.Generator().manual_seed(0)
    world, images = suite.task.world, suite.pictures(slice(None)).to(device)
    shapes, y, x = (torch.randint(high, (200, 6), generator=generator) for high in (2, 16, 16))
    scenes = world.decode(((shapes * world.side + y) * world.side + x).to(device))
    image_of, likelihood = torch.arange(200, device=device) % 4, ExactLikelihood.of(suite.task)
    agree = (world.render(scenes) == images[image_of]).all(-1).sum((1, 2))
    white = (images[image_of] == 255).all(-1).sum((1, 2))
    assert torch.equal(
        likelihood(images, scenes, image_of), likelihood.evidence * (agree - white).double()
    )
