"""Every quick method on a device that is not the CPU."""

import numpy as np
import pytest
import torch

from sortofclevr.harness import Fitted
from sortofclevr.harness.running import trials
from sortofclevr.harness.running.equipping import equip
from sortofclevr.harness.running.evaluation import evaluate
from sortofclevr.harness.running.jobs import obtain_weights
from sortofclevr.harness.running.opening import open_suite
from sortofclevr.harness.running.store import Store
from sortofclevr.harness.training.trainer import Trainer

CPU = torch.device("cpu")
QUICK = [p.name for p in trials.installed()[0] if not (p.cls.slow or p.cls.downloads)]
LEARNERS = [p.name for p in trials.installed()[0] if p.name in QUICK and p.cls.budgets]
OTHERS = [("bayesian", "speckle"), ("bayesian", "simulated-shapes"), ("module-network", "programs")]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    for name in ("generated.BLOCK", "balancing.BLOCK", "training._BLOCK"):
        monkeypatch.setattr(f"sortofclevr.datasets.suites.{name}", 64)


def opened(name, suite):
    fitted = issubclass(trials.choose(name)[0].cls, Fitted)
    settings = {"examples": 500} if fitted else {}
    suite = open_suite(f"{suite}:split=validation,images=3,seed=9", Store.at("runs"))
    return trials.only(name, settings, "standard", "the test"), suite


def test_the_stand_in_sees_mixed_devices_and_waits(elsewhere):
    here, there = torch.ones(2), torch.tensor([1.0, 2.0], device=elsewhere.device)
    for mistake in (lambda: here + there, lambda: here[there.long()], there.numpy):
        with pytest.raises((RuntimeError, TypeError)):
            mistake()
    assert elsewhere.waits == 0
    assert (there * 2).tolist() == [2, 4] and there[there > 1].item() == 2
    assert elsewhere.waits == 3


@pytest.mark.parametrize("name, suite", [*((name, "standard") for name in LEARNERS), *OTHERS])
def test_a_training_step_does_not_wait_for_the_device(elsewhere, name, suite):
    trial, suite = opened(name, suite)
    with trial.method(suite.task) as method:
        for recipe in method.recipes().values():
            recipe.batch_images = 2
            trainer = Trainer(recipe, suite, 0, elsewhere.device)
            before, loss = elsewhere.waits, trainer.advance()
            assert elsewhere.waits == before and 0 < loss.item() < 1e3


@pytest.mark.parametrize(
    "name, suite",
    [*((name, "standard") for name in QUICK), *OTHERS, ("bayesian-gibbs", "occluded")],
)
def test_answers_are_those_of_the_cpu(elsewhere, name, suite):
    (trial, suite), said = opened(name, suite), []
    weights = obtain_weights(trial, suite, CPU, Store.at("runs"))
    for device in (CPU, elsewhere.device):
        with trial.method(suite.task) as method:
            equip(method, weights, suite, 0, device)
            said.append(evaluate(method, suite, 3, 0, name)[0])
    assert said[0]["answer"].tolist() == said[1]["answer"].tolist()
    assert np.allclose(said[0].get("confidence", 0), said[1].get("confidence", 0), atol=1e-4)
