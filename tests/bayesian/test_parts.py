"""A proposal, a likelihood and a sampler of the user's own."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats

from sortofclevr.bayesian.parts import Likelihood, Proposal, Sampler, Target
from sortofclevr.bayesian.parts.adapters import OwnLikelihood, OwnSampler
from sortofclevr.bayesian.parts.enumeration import require_exact
from sortofclevr.bayesian.scenes.importance import PriorProposal, pooled
from sortofclevr.bayesian.scenes.likelihoods import PixelKernel
from sortofclevr.bayesian.solver import SampledScenes
from sortofclevr.datasets import streams
from sortofclevr.datasets.sort_of_clevr.world import template_task
from sortofclevr.harness import InputError, check, posterior, run
from sortofclevr.harness.contract import parameters

FEW = {"suite": "standard:split=validation", "limit": 4}
IMPORTS = "from sortofclevr.bayesian.parts import *\n"
WEIGHTED = """
class Weighted(Sampler):
    def sample(self, target, keys):
        x = target.propose(keys)
        return x, {}
"""
RIGHT = "target.log_joint(x) - target.log_proposal(x)"


def part(name, value):
    return parameters.convert(SampledScenes, {name: value}, "test")[name]


@pytest.fixture
def examples(root):
    for name in ("proposal", "likelihood", "sampler"):
        shutil.copy(root / "examples" / f"{name}.py", f"{name}.py")


def test_the_examples_work_together_in_worker_processes(examples):
    params = {
        "proposal": "proposal.py:Filters",
        "likelihood": "likelihood.py:Laplace",
        "sampler": "sampler.py:Metropolis",
        "examples": 1600,
        "particles": 10,
    }
    row = run("bayesian", params=params, jobs=2, **FEW).iloc[0]
    assert row.accuracy > 0.9 and row.train_examples == 1600
    assert "sampler=sampler.py:Metropolis" in row.label
    assert row.params["proposal"] == "proposal.py:Filters" and "moved" not in row


def test_the_example_sampler_passes_its_check(examples):
    require_exact(OwnSampler(part("sampler", "sampler.py:Metropolis")), torch.device("cpu"))


def test_the_example_likelihood_is_laplaces(examples, tiny):
    task = template_task(tiny)
    scenes, image_of = task.sample(torch.arange(9000)), torch.arange(9000) // 3000  # two chunks
    pixels = task.render(scenes)
    likelihood = OwnLikelihood(part("likelihood", "likelihood.py:Laplace"), task, 0.3)
    ours = likelihood(pixels[:3], scenes, image_of).numpy()
    theirs = stats.laplace(pixels / 255, 0.3).logpdf(pixels[image_of] / 255).sum((1, 2, 3))
    assert np.allclose(ours, theirs - theirs[0], atol=1e-3)


def test_the_target_is_the_posterior_by_its_definition(tiny, enumerated, gaussian_posterior):
    images = tiny.render(tiny.sample_scenes(torch.arange(2)))
    target = Target(tiny, images, PriorProposal(tiny), PixelKernel(tiny, 4))
    found = target.log_joint(enumerated[0].repeat(2, 1, 1)).softmax(1)
    assert torch.allclose(found, torch.stack([gaussian_posterior(image, 4) for image in images]))


def test_copies_of_a_particle_pool_their_weights(tiny, device):
    generator = torch.Generator().manual_seed(0)
    placements = torch.randint(2, (3, 40, 3), generator=generator).to(device)
    weights = torch.rand(3, 40, generator=generator).double().to(device)
    found = pooled(tiny, placements, weights)
    assert len(found.weights) == sum(len(own.unique(dim=0)) for own in placements)
    scenes = tiny.encode(found.scenes)
    for scene, n, weight in zip(scenes, found.image_of, found.weights, strict=True):
        assert torch.isclose(weight, weights[n][(placements[n] == scene).all(1)].sum())


@pytest.mark.parametrize(
    ("log_weight", "passes"),
    [
        (RIGHT, True),
        ("target.log_joint(x)", False),
        ("target.log_prior(x) - target.log_proposal(x)", False),
        (f"({RIGHT} - target.log_prior(x)).nan_to_num(-torch.inf)", False),
    ],
    ids=["right", "no proposal", "no likelihood", "a flat prior"],
)
def test_check_compares_a_sampler_with_enumeration(write, log_weight, passes):
    write("own.py", IMPORTS + WEIGHTED.format(log_weight))
    table = check("bayesian-prior", params={"sampler": "own.py:Weighted", "language": "grammar"})
    assert "exact enumeration" in table.check.iloc[-1]
    assert table.passed.tolist() == [True] * 4 + [passes]


def test_a_sampler_cannot_pass_by_being_too_noisy_to_judge():
    class Stuck(Sampler):
        def sample(self, target, keys):
            return target.propose(keys[:, :1])

    with pytest.raises(InputError, match="too unlike"):
        require_exact(OwnSampler(part("sampler", Stuck)), torch.device("cpu"))


def test_a_correct_chain_passes_though_its_states_are_correlated():
    class Chain(Sampler):
        def sample(self, target, keys):
            offers, rows = target.propose(keys), torch.arange(len(keys))
            logs = target.log_joint(offers) - target.log_proposal(offers)
            bars = streams.uniform(streams.fold(keys, "accept")).log()
            at = [0 * rows]
            for n in range(keys.shape[1]):
                at.append(torch.where(bars[:, n] + logs[rows, at[-1]] < logs[:, n], n, at[-1]))
            return offers[rows[:, None], torch.stack(at[50:], 1)]

    require_exact(OwnSampler(part("sampler", Chain)), torch.device("cpu"))


def test_an_edit_outdates_results_and_only_a_proposals_outdates_weights(examples, write):
    write("helper.py", "")
    with Path("likelihood.py").open("a") as file:
        file.write("import helper\n")
    params = {"proposal": "proposal.py:Filters", "likelihood": "likelihood.py:Laplace"}

    def state():
        row = run("bayesian", params=params | {"examples": 32, "particles": 2}, **FEW).iloc[0]
        return row.stored, len(list(Path("runs/weights").glob("*.safetensors")))

    assert [state(), state()] == [(False, 1), (True, 1)]
    write("helper.py", "EDITED = True")
    assert state() == (False, 1)
    Path("proposal.py").write_text(Path("proposal.py").read_text().replace(".float()", " / 2"))
    assert state() == (False, 2)


def test_a_waiting_job_refuses_a_part_that_was_edited(examples):
    waiting = pickle.dumps(part("sampler", "sampler.py:Metropolis"))
    assert pickle.loads(waiting) == "sampler.py:Metropolis"
    Path("sampler.py").write_text(Path("sampler.py").read_text().replace("20", "21"))
    with pytest.raises(InputError, match="was edited"):
        pickle.loads(waiting)


def test_a_proposal_without_parameters_is_not_trained_and_not_repaired(write):
    source = """
class Flat(Proposal):
    def forward(self, images):
        return torch.zeros(len(images), self.world.objects, self.world.placements)
"""
    write("own.py", IMPORTS + source)
    table = run("bayesian", params={"proposal": "own.py:Flat", "moves": [None, 4]}, **FEW)
    assert table.scene_accuracy.tolist() == [0, 1] and not Path("runs/weights").exists()
    with pytest.raises(InputError, match="examples would be ignored"):
        run("bayesian", params={"proposal": "own.py:Flat", "examples": 5}, **FEW)


def test_a_proposal_can_give_a_joint_distribution():
    class Ancestral(Proposal):
        def distribution(self, images, temperature):
            return PriorProposal(self.world)

    ours = run("bayesian", params={"proposal": Ancestral}, **FEW)
    assert ours.nll[0] == run("bayesian-prior", **FEW).nll[0]


def test_a_class_in_hand_decides_the_weights():
    class Indifferent(Likelihood):
        def __call__(self, images, scenes, image_of):
            return torch.zeros(len(scenes))

    table = run("bayesian-prior", params={"likelihood": Indifferent, "particles": 7}, **FEW)
    assert table.ess[0] == pytest.approx(7) and "likelihood=Indifferent" in table.label[0]


@pytest.mark.parametrize(
    ("name", "body", "message"),
    [
        ("proposal", "pass", "must define forward"),
        ("proposal", "def forward(self, x): return x", "here [2, 6, 8450], not [2, 75, 75, 3]"),
        ("likelihood", "def __call__(self, x, *_): return x[:, 0, 0, 0]", "here [5], not [2]"),
        ("likelihood", "def __call__(self, x, s, n): return n / 0", "NaN"),
        ("sampler", "def sample(self, target, keys): return keys", "int64 placements"),
        ("sampler", "def sample(self, t, k): return -1 - t.propose(k)", "from 0 to 8449"),
        ("sampler", "def sample(self, t, k): return t.propose(k), 0", "[images, particles]"),
        ("sampler", "def sample(self, t, k): 1 / 0", "own.py, line 6"),
    ],
)
def test_a_mistake_is_explained_before_any_training(harness, write, name, body, message):
    write("own.py", f"{IMPORTS}class Own({name.title()}):\n  {body}")
    outcome = harness("run", "bayesian", "--retrain", "--set", f"{name}=own.py:Own")
    assert outcome.code and message in outcome.err and "Will train" not in outcome.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--set sampler=gibbs", "it must be 'importance', or file.py:Class."),
        ("--set sampler=absent.py:Mine", "There is no file absent.py"),
        ("--set sampler=sampler.py", "sampler.py:Metropolis"),
        ("--set sampler=proposal.py:Filters", "subclass of sortofclevr.bayesian.parts.Sampler"),
        ("--set likelihood=likelihood.py:Laplace --set moves=1", "would undo yours"),
    ],
)
def test_a_bad_setting_names_the_way_out(harness, examples, arguments, message):
    outcome = harness("run", "bayesian", *arguments.split())
    assert outcome.code == 2 and message in outcome.err


def test_a_part_is_refused_on_clevr(examples):
    params = {"sampler": "sampler.py:Metropolis"}
    with pytest.raises(InputError, match="sampler would be ignored on CLEVR"):
        posterior(np.zeros((8, 8)), suite="simulated-clevr", params=params)
