"""Against OpenCV, stock pyprob and the community's Relation Network."""

from contextlib import contextmanager

import pytest
import torch

from sortofclevr.baselines.relation_network import RelationNetwork
from sortofclevr.datasets.sort_of_clevr.renderers import FastRenderer, OpenCVRenderer
from sortofclevr.datasets.sort_of_clevr.suites import Standard
from sortofclevr.harness.running import cases, trials
from sortofclevr.harness.running.equipping import equip
from sortofclevr.harness.running.jobs import obtain_weights
from sortofclevr.harness.running.store import Store
from sortofclevr.harness.system import machine
from sortofclevr.harness.training.trainer import Trainer

CPU, SUITE, QUESTIONS_PER_IMAGE, PARTICLES = torch.device("cpu"), Standard(), 20, 100


def at_its_best(make_case):
    """A peer gets whichever number of threads suits it."""
    rates = []
    for threads in {1, machine.cores()}:
        with machine.computing(CPU, threads, 0), make_case() as case:
            rates.append(case.rate()[0])
    return max(rates)


@contextmanager
def answering(name, images, folder, **settings):
    [trial] = trials.sweep([trials.choose(name)], settings, "standard")
    weights = obtain_weights(trial, SUITE, CPU, Store(folder), untrained=True)
    with trial.method(SUITE.task) as method:
        equip(method, weights, SUITE, 0, CPU)
        yield cases.answering(method, SUITE, images)


def test_rendering(rate, note):
    with machine.computing(CPU, 1, 0):
        peer = max(
            cases.rendering(OpenCVRenderer, SUITE.task, batch, CPU).rate()[0] for batch in (16, 256)
        )
        ours = rate(cases.rendering(FastRenderer, SUITE.task, 256, CPU), rounds=25, iterations=100)
    note(f"rendering: {ours:,.0f} images/s against OpenCV's {peer:,.0f}: {ours / peer:.1f}x")
    assert ours >= 7 * peer


@pytest.fixture(scope="module")
def stock_pyprob(tmp_path_factory):
    """Its own LSTM network. A trace costs the same whatever the weights are, so they are random."""
    folder = tmp_path_factory.mktemp("pyprob")
    return at_its_best(lambda: answering("bayesian-pyprob", 1, folder, proposal="pyprob"))


@pytest.mark.parametrize(("distinct", "images", "target"), [(False, 2000, 2000), (True, 500, 300)])
def test_inference(rate, note, stock_pyprob, tmp_path, distinct, images, target):
    settings = trials.choose("bayesian")[0].cls.all_distinct if distinct else {}
    with (
        machine.computing(CPU, machine.cores(), 0),
        answering("bayesian", images, tmp_path, **settings) as case,
    ):
        questions = rate(case)
    ours, peer = (q / QUESTIONS_PER_IMAGE * PARTICLES for q in (questions, stock_pyprob))
    note(
        f"inference{', all distinct' * distinct}: {ours:,.0f} traces/s "
        f"against pyprob's {peer:,.0f}: {ours / peer:,.0f}x"
    )
    assert ours >= target * peer


def test_learning_to_the_communitys_accuracy(benchmark, note):
    @contextmanager
    def community():
        method = RelationNetwork(**RelationNetwork.budgets["paper"] | {"design": "community"})
        yield cases.training(method, SUITE, CPU, steps=3)

    def learn():
        trainer = Trainer(RelationNetwork(), SUITE, 0, CPU)
        trainer.validation = SUITE.validation(500)
        while not trainer.finished:
            trainer.advance()
            if trainer.step % 250 == 0 and trainer.validate()["relational"] > 0.89:
                break
        return trainer.seen

    peer = at_its_best(community)
    with machine.computing(CPU, 1, 0):
        seen = benchmark.pedantic(learn, rounds=1)
    ours, theirs = benchmark.stats["median"], 3_920_000 / peer
    note(
        f"89% relational: {ours:.0f} s ({seen:,} questions, validation included) against "
        f"{theirs / 3600:.1f} h for the community's 20 epochs at {peer:.0f} questions/s: "
        f"{theirs / ours:.0f}x"
    )
    assert theirs >= 100 * ours


def test_generating_10000_scenes(rate, note):
    case = cases.Case(lambda: Standard(images=10_000).examples(slice(0, 10_000), CPU), 1, CPU)
    seconds = 1 / rate(case)
    note(f"10,000 scenes with images, questions and answers: {seconds:.2f} s")
    assert seconds <= 1
