import subprocess
import sys

import pytest
import torch

from sortofclevr.bayesian.proposals.convolutional import ProposalNetwork
from sortofclevr.bayesian.proposals.factorised import Factorised
from sortofclevr.bayesian.scenes.importance import normalise
from sortofclevr.bayesian.scenes.likelihoods import PixelKernel
from sortofclevr.datasets.prior import log_priors
from sortofclevr.datasets.sort_of_clevr.world import SortOfClevr, template_task
from sortofclevr.harness import InputError, run

engine = pytest.importorskip("sortofclevr.bayesian.engines.pyprob_model")


@torch.no_grad()
def test_replayed_traces_get_the_same_log_weights():
    torch.manual_seed(0)
    world, task = SortOfClevr(), template_task(SortOfClevr())
    images, kernel = task.render(task.sample(torch.tensor([0]))), PixelKernel(world, 2.0)
    proposal, image_of = ProposalNetwork(world).eval()(images), torch.zeros(40).long()
    placements, theirs = engine.SceneModel(world, kernel).weighted(
        images[0], engine.OurProposal(proposal, 0, world), 40
    )
    ours = (log_priors(world, placements) - proposal.log_prob(placements, image_of)).sum(1)
    ours += kernel(images, world.decode(placements), image_of)
    assert 5 < ours.isfinite().sum() < 35
    assert torch.allclose(ours, theirs, atol=1e-4, rtol=0)


def test_pyprob_matches_exact_enumeration(tiny, enumerated, gaussian_posterior, marginal_gap):
    torch.manual_seed(0)
    task = template_task(tiny)
    image = task.render(task.sample(torch.tensor([1])))[0]
    exact = gaussian_posterior(image, 2.5)
    marginals = torch.stack([column.bincount(exact) for column in enumerated[0].T]).view(
        1, 3, 2, 4, 4
    )
    logits = torch.cat([marginals.sum(others) for others in ((3, 4), (2, 4), (2, 3))], -1).log() / 2
    proposal = engine.OurProposal(Factorised.from_logits(logits, tiny), 0, tiny)
    placements, log_weights = engine.SceneModel(tiny, PixelKernel(tiny, 2.5)).weighted(
        image, proposal, 4000
    )
    weights, _ = normalise(log_weights, torch.zeros(4000).long(), torch.ones(4000), 1)
    assert (
        marginal_gap(placements, weights, exact)
        < 0.06
        < marginal_gap(placements, torch.ones(4000), exact)
    )


def test_the_shipped_proposal_is_perfect_under_pyprob():
    row = run(
        "bayesian-pyprob", suite="standard:split=validation", limit=3, params={"particles": 20}
    ).iloc[0]
    assert (row.accuracy, row.scene_accuracy, row.weights) == (1, 1, "shipped")


def test_pyprobs_own_network_trains_and_is_stored():
    settings = {"proposal": "pyprob", "examples": 20, "particles": 3}
    assert run("bayesian-pyprob", limit=1, params=settings).train_examples[0] == 20
    assert run("bayesian-pyprob", limit=2, params=settings).questions[0] == 40


def test_importing_pyprob_leaves_the_random_state_alone():
    program = (
        "import random, numpy, torch; random.seed(0); numpy.random.seed(0); torch.manual_seed(0)\n"
        "import sortofclevr.bayesian.engines.pyprob_model\n"
        "print(f'{random.random():.4f} {numpy.random.rand():.4f} {torch.rand(()):.4f}')"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program], text=True)
        == "0.8444 0.5488 0.4963\n"
    )


@pytest.mark.parametrize(
    ("method", "module", "extra"),
    [
        ("bayesian-pyprob", "pyprob", "pyprob"),
        ("bayesian-svi", "pyro", "svi"),
        ("vlm", "transformers", "hf"),
    ],
)
def test_a_missing_extra_gets_the_install_command(monkeypatch, method, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install '\.\[{extra}\]'"):
        run(method)
