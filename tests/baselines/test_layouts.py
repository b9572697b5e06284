"""The policy that lays out modules, against a list of every layout."""

import itertools
from collections import Counter

import pytest
import torch
from scipy import stats

from sortofclevr.baselines.module_network import layouts
from sortofclevr.datasets.language.schema import call
from sortofclevr.datasets.shapes.world import ShapesWorld
from sortofclevr.harness import Unsupported, Vocabulary, predictions, report, run

TEXT = "is a red shape left of above a circle"


@pytest.fixture
def policy():
    torch.manual_seed(0)
    return layouts.Policy(ShapesWorld().schema, Vocabulary.of([TEXT], ("yes", "no")))


def trees(words):
    if words in ({"red"}, {"circle"}):
        yield call("find", *words)
    for way in words & {"left", "above"}:
        yield from (call("step", way, tree) for tree in trees(words - {way}))
    for size in range(1, len(words)):
        for some in map(set, itertools.combinations(words, size)):
            for pair in itertools.product(trees(some), trees(words - some)):
                yield call("and", *pair)


def test_it_draws_every_layout_of_the_words_as_often_as_it_says(policy):
    drawn = policy([TEXT], 4000)
    chances = dict(zip(drawn.layouts, drawn.log_probability.exp().tolist(), strict=True))
    assert chances.keys() == {call("exists", t) for t in trees({"red", "left", "above", "circle"})}
    assert sum(chances.values()) == pytest.approx(1, abs=1e-4)
    counts, total = Counter(drawn.layouts), sum(chances.values())
    expected = [4000 * chance / total for chance in chances.values()]
    assert stats.chisquare([counts[layout] for layout in chances], expected).pvalue > 0.001
    assert policy(["is it left", "is a circle"]).layouts == [
        None,
        call("exists", call("find", "circle")),
    ]


def test_reinforcement_finds_the_layout_that_pays(policy):
    true = ShapesWorld().grammar().parse(TEXT).program
    optimizer = torch.optim.Adam(policy.parameters(), 0.01)
    for _ in range(60):
        drawn = policy([TEXT] * 16, layouts.DRAWS)
        optimizer.zero_grad()
        layouts.reinforce(
            drawn, torch.tensor([float(own == true) for own in drawn.layouts])
        ).backward()
        optimizer.step()
    assert policy.eval()([TEXT]).layouts == [true]


def test_a_run_says_how_often_its_layout_is_the_true_one():
    suite, params = (
        "simulated-shapes:split=validation,images=8",
        {"layouts": "learnt", "examples": 96},
    )
    share = run("module-network", suite=suite, params=params).layout_accuracy[0]
    assert 0 < share == predictions().layout_correct.mean() < 1
    assert "its layout is the true one for" in report().read_text(encoding="utf-8")
    with pytest.raises(Unsupported, match="yes or no"):
        run("module-network", params=params)
