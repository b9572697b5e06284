import math

import pytest
import torch
from scipy import stats

from sortofclevr.bayesian.answers import marginalise
from sortofclevr.bayesian.proposals.convolutional import ProposalNetwork
from sortofclevr.bayesian.scenes.importance import importance_sample, merge, normalise
from sortofclevr.bayesian.scenes.likelihoods import PixelKernel
from sortofclevr.datasets import streams
from sortofclevr.datasets.scenes import Scenes
from sortofclevr.datasets.sort_of_clevr.suites import Programs
from sortofclevr.datasets.sort_of_clevr.world import template_task
from sortofclevr.harness import Batch, Posterior
from sortofclevr.harness.contract.prediction import Readings

WIDTH = 4.0


@pytest.fixture
def untrained(tiny):
    torch.manual_seed(0)
    network = ProposalNetwork(tiny).eval().requires_grad_(False)
    network.detail.bias.normal_(std=0.5)  # far from uniform, so that its weight matters
    return network


def test_importance_sampling_matches_exact_enumeration(
    tiny, untrained, device, enumerated, gaussian_posterior
):
    task = template_task(tiny)
    images = task.render(task.sample(torch.tensor([1, 2])))
    seen, seeds = images.to(device), torch.tensor([3, 4], device=device)
    proposal = untrained.to(device)(seen)
    found, diagnostics = importance_sample(
        tiny, seen, proposal, PixelKernel(tiny, WIDTH), seeds, 1_000_000
    )
    assert (diagnostics["ess"] > 5000).all()
    for n, image in enumerate(images):
        placements, exact = enumerated[0], gaussian_posterior(image, WIDTH)
        assert exact.max() < 0.1, "the posterior should be spread out"
        own = found.image_of == n
        numbers = (tiny.encode(found.scenes[own]).cpu() * torch.tensor([32**2, 32, 1])).sum(1)
        estimate = numbers.bincount(found.weights[own].cpu(), minlength=len(placements))
        # Scene by scene, the error is no more than sampling alone would leave.
        q = (
            proposal.log_prob(placements.to(device), torch.full((len(exact),), n, device=device))
            .sum(1)
            .exp()
            .cpu()
        )
        assert (estimate - exact).abs().sum() < 1.05 * (
            exact * (2 / math.pi / 1e6 / q).sqrt()
        ).sum()
        prior = torch.tensor(enumerated[2])
        assert float(estimate @ prior) == pytest.approx(float(exact @ prior), rel=0.005)
        for column in placements.T:
            assert torch.allclose(column.bincount(estimate), column.bincount(exact), atol=0.015)


def test_the_proposal_samples_what_it_scores(tiny, untrained):
    images = torch.randint(256, (2, 8, 8, 3), dtype=torch.uint8)
    proposal = untrained(images, temperature=0.7)
    drawn = proposal.sample(streams.split(torch.tensor([0, 1]), 50_000))
    for n in range(2):
        q = proposal.log_prob(torch.arange(32)[:, None].expand(-1, 3), torch.full((32,), n)).exp()
        assert torch.allclose(q.sum(0), torch.ones(3).double())
        joint = torch.outer(q[:, 0], q[:, 2]).flatten()
        counts = (drawn[n, :, 0] * 32 + drawn[n, :, 2]).bincount(minlength=1024)
        assert stats.chisquare(counts, joint * 50_000, sum_check=False).pvalue > 0.001


def test_merging_copies_changes_neither_weights_nor_ess():
    generator = torch.Generator().manual_seed(0)
    particles = torch.randint(3, (4, 50, 2), generator=generator)
    first, image_of, copies = merge(particles)
    distinct = particles[image_of, first]
    weights, diagnostics = normalise(-700.0 - distinct.sum(1).double(), image_of, copies, 4)
    plain = (-particles.sum(2).double()).softmax(1)
    assert torch.allclose(diagnostics["ess"], 1 / plain.square().sum(1))
    assert diagnostics["distinct_particles"].tolist() == [len(p.unique(dim=0)) for p in particles]
    for scene, image, weight in zip(distinct, image_of, weights, strict=True):
        assert weight == pytest.approx(plain[image][(particles[image] == scene).all(1)].sum())


@pytest.mark.parametrize("hopeless", [-math.inf, math.nan])
def test_zero_weights_are_flagged_and_never_give_nan(hopeless):
    log_weights = torch.tensor([hopeless, hopeless, hopeless, -5.0]).double()
    weights, diagnostics = normalise(
        log_weights, torch.tensor([0, 0, 1, 1]), torch.tensor([3, 1, 1, 2]), 2
    )
    assert weights.tolist() == [0.75, 0.25, 0, 1]
    assert diagnostics["zero_weight"].tolist() == [1, 0]
    assert diagnostics["ess"].tolist() == [0, 2]


def test_the_answer_is_marginalised_over_scenes_and_programs(tiny):
    task = template_task(tiny)
    scenes, programs = task.sample(torch.arange(40)), task.grammar.programs
    over_scenes, over_programs = (torch.linspace(0, 2, n).double().softmax(0) for n in (40, 18))
    posterior = Posterior(scenes, torch.zeros(40).long(), over_scenes)
    readings = Readings(programs, torch.zeros(18).long(), torch.arange(18), over_programs)
    batch = Batch(torch.empty(1), ["?"], torch.zeros(1).long(), torch.zeros(1))
    answers, expected = task.solve(programs, scenes), torch.zeros(len(task.answers)).double()
    assert (answers < 0).any(), "some pairs should be ties"
    for s, p in (answers >= 0).nonzero():
        expected[answers[s, p]] += over_scenes[s] * over_programs[p]
    assert torch.allclose(
        marginalise(task, batch, posterior, readings)[0][0], expected / expected.sum()
    )


def test_particles_for_which_a_program_is_ill_posed_have_no_say():
    task = Programs().task
    shapes = torch.tensor([[1, 0, 0, 0, 0, 0], [0, 1, 0, 0, 0, 0], [1, 1, 0, 0, 0, 0], [0] * 6])
    scenes = Scenes(task.sample(torch.arange(4)).centres, shapes)
    posterior = Posterior(
        scenes, torch.tensor([0, 0, 0, 1]), torch.tensor([0.1, 0.3, 0.6, 1]).double()
    )
    batch = Batch(
        torch.empty(2), ["What color is the circle?"] * 2, torch.arange(2), torch.zeros(2)
    )
    readings = Readings.weighted([*map(task.grammar.readings, batch.questions)], "cpu")
    answers, ill_posed = marginalise(task, batch, posterior, readings)
    said = {word: p for word, p in zip(task.answers, answers[0].tolist(), strict=True) if p}
    assert said == pytest.approx({"red": 0.25, "green": 0.75})
    assert ill_posed.tolist() == [False, True] and len(answers[1].unique()) == 1
