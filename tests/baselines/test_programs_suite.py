"""Methods on compositional questions, with their shipped weights."""

from pathlib import Path

import pytest

from sortofclevr.harness import InputError, check, export, predictions, run
from sortofclevr.harness.training.weights import Weights

VALIDATION = "programs:split=validation"


@pytest.mark.parametrize("suite", [VALIDATION, "programs:split=deeper,seed=1"])
def test_bayesian_and_the_module_network_compose(suite, device):
    names = "bayesian", "module-network", "module-network-true-layout"
    table = run(*names, suite=suite, limit=300, device=device.type).set_index("method")
    assert set(table.weights) == {"shipped"}
    assert min(table.by_depth["bayesian"].values()) >= 0.995
    assert table.accuracy[names[1]] == table.accuracy[names[2]] > 0.85
    assert table.oracle[names[2]] == "programs"


def test_the_generic_networks_solve_the_questions_without_a_hop(device):
    table = run("relation-network", "film", suite=VALIDATION, limit=300, device=device.type)
    assert set(table.weights) == {"shipped"} and table.non_relational.min() >= 0.95


def test_the_text_alone_is_worth_no_more_than_the_commonest_answer():
    run("question-only", suite=VALIDATION)
    frame = predictions()
    for kinds in ("family", "kind"), ("family",):
        for _, rows in frame.groupby(list(kinds), observed=True):
            assert rows.correct.mean() <= rows.truth.value_counts(normalize=True).max() + 0.03


def test_an_exported_suite_comes_back_with_its_programs():
    folder = export(f"{VALIDATION},images=12", "data", latents=True)
    table = run("bayesian", "pixel-rules", "module-network", suite=folder)
    original = run("bayesian", "pixel-rules", "module-network", suite=f"{VALIDATION},images=12")
    assert table.by_depth.tolist() == original.by_depth.tolist() and table.accuracy[0] == 1


def test_the_module_network_passes_the_checks():
    assert check("module-network").passed.tolist() == [True] * 5


@pytest.mark.parametrize(
    ("method", "options", "reason"),
    [
        ("module-network", {"suite": "ternary"}, "three objects"),
        ("module-network", {"suite": "paraphrase"}, "own wordings"),
        ("bayesian", {"suite": "programs", "params": {"language": "word2vec"}}, "has no end"),
    ],
)
def test_what_cannot_run_says_why(method, options, reason):
    with pytest.raises(InputError, match=reason):
        run(method, **options)


def test_layouts_in_training_come_from_the_suite_that_is_trained_on():
    options = {"train_on": "standard", "params": {"examples": 10_000}, "limit": 2}
    run("module-network", suite="programs", out="a", **options)
    run("module-network", suite="standard", out="b", **options)
    ours, usual = (Weights.read(next(Path(f, "weights").glob("*.safetensors"))) for f in "ab")
    assert ours.digest == usual.digest
