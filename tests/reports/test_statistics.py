import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

from sortofclevr.harness import predictions, report, results, run
from sortofclevr.reports import statistics


def coverage(accuracy, concentration, images, trials=1500):
    """Images differ in difficulty; the lower the concentration, the more errors cluster."""
    generator, covered = np.random.RandomState(0), 0
    for _ in range(trials):
        asked = generator.randint(8, 13, images)
        chance = generator.beta(accuracy * concentration, (1 - accuracy) * concentration, images)
        low, high = statistics.interval(generator.binomial(asked, chance)[None], asked)
        covered += low <= accuracy <= high
    return covered / trials


@pytest.mark.parametrize(
    ("accuracy", "concentration", "images"),
    [(0.6, 1000, 2000), (0.7, 1, 2000), (0.97, 2, 2000), (0.8, 2, 200)],
)
def test_intervals_cover_about_95_percent(accuracy, concentration, images):
    assert 0.935 <= coverage(accuracy, concentration, images) <= 0.975


@pytest.mark.parametrize(("accuracy", "images"), [(0.999, 2000), (0.99, 100), (0.9, 10)])
def test_intervals_stay_honest_when_rare_errors_take_whole_images(accuracy, images):
    assert coverage(accuracy, 0.01, images) >= 0.94


@pytest.mark.parametrize(
    ("right", "images"), [(0, 10), (3, 10), (1, 1), (1999, 2000), (2000, 2000)]
)
def test_one_question_an_image_gives_clopper_pearson(right, images):
    ours = statistics.interval((np.arange(images) < right).astype(float)[None], np.ones(images))
    assert ours == pytest.approx(tuple(stats.binomtest(right, images).proportion_ci()))


def test_holm_matches_a_worked_example():
    corrected = statistics.holm(np.array([0.01, 0.04, 0.03, 0.005, 0.9]))
    assert corrected == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    confidence = np.array([0.9] * 10 + [0.55] * 30)
    correct = np.array([True] * 7 + [False] * 3 + [True] * 30)
    scores = statistics.probability_scores(confidence, *np.full((2, 40), 0.5), correct)
    assert scores["ece"] == pytest.approx(0.25 * 0.2 + 0.75 * 0.45)


def test_paired_tests_agree_with_scipy(constant):
    from_file = run(constant, params={"word": ["1", "2", "no"]}, limit=400, baseline="cnn-lstm")
    stored, lines = predictions(), from_file.iloc[:3]
    parts = {
        "accuracy": stored,
        "relational": stored[stored.kind == "relational"],
        "non_relational": stored[stored.kind == "non_relational"],
    }
    raw, ours = [], []
    for name, part in parts.items():
        right = part.groupby(["label", "image"]).correct.sum()
        for _, line in lines.iterrows():
            raw.append(stats.wilcoxon(right[line.label], right["cnn-lstm"]).pvalue)
            ours.append(line[f"{name}_p"])
            assert line[f"{name}_difference"] == pytest.approx(line[name] - from_file[name][3])
    assert ours == pytest.approx(statistics.holm(np.array(raw)), rel=1e-9, abs=0)
    assert lines.by_family[0] == pytest.approx(
        stored[stored.label == lines.label[0]].groupby("family").correct.mean().to_dict()
    )


def test_identical_methods_do_not_differ():
    table = run("bayesian-true-scene", baseline="bayesian", limit=20)
    assert (table.accuracy_difference[0], table.accuracy_p[0]) == (0, 1)


@pytest.mark.parametrize("seeds", [2, 3, 5])
@pytest.mark.parametrize(("spread", "most"), [(0.0, 1), (0.05, 1), (0.4, 0.97)])
def test_twins_seldom_differ_and_intervals_cover_the_methods_mean(seeds, spread, most):
    """A seed shifts a model's skill, and an image has a difficulty that is the same for all."""
    generator, asked, trials = np.random.default_rng(0), np.full(600, 10), 800
    mean = special.expit(
        1 + np.hypot(spread, 0.5) * stats.norm.ppf(np.arange(0.5, 9999) / 9999)
    ).mean()
    covered = different = 0
    for _ in range(trials):
        skills = (
            1 + spread * generator.normal(size=(2, seeds, 1)) + 0.5 * generator.normal(size=600)
        )
        ours, theirs = generator.binomial(asked, special.expit(skills))
        low, high = statistics.interval(ours, asked)
        covered += low <= mean <= high
        different += statistics.difference_p(ours, theirs, asked) < 0.05
    assert different / trials <= 0.065 and 0.93 <= covered / trials <= most


def test_where_only_seeds_differ_it_is_students_interval_and_welchs_test():
    ours, theirs, asked = np.array([61.0, 64, 70]), np.array([50.0, 51, 55]), np.full(9000, 100)
    each = [scores[:, None].repeat(9000, 1) for scores in (ours, theirs)]
    expected = stats.ttest_1samp(ours / 100, 0).confidence_interval()
    assert statistics.interval(each[0], asked) == pytest.approx(tuple(expected), abs=1e-4)
    welch = stats.ttest_ind(ours, theirs, equal_var=False).pvalue
    assert statistics.difference_p(*each, asked) == pytest.approx(welch)


@pytest.mark.parametrize("differences", [[1, 1, 1, 1], [1, 1, -1, 2, 2, 3, -3, 4, 4, 4], [1, -1]])
def test_the_signed_rank_test_is_exact_when_few_images_differ(differences):
    ranks = stats.rankdata(np.abs(differences))
    signs = np.array(list(itertools.product([-1, 1], repeat=len(ranks))))
    exact = (abs(signs @ ranks) >= abs(np.sign(differences) @ ranks)).mean()
    assert statistics.signed_rank_p(np.pad(differences, 1000) / 10) == pytest.approx(exact)


def test_tables_say_what_is_compared_and_that_the_paper_trained_otherwise(harness):
    options = ["--baseline", "cnn-lstm", "--limit", 3, "--format", "latex", "--no-report"]
    printed = harness("run", "film", *options).out
    assert "these two trained models" in printed and "trained differently" in printed


def test_a_baseline_with_another_limit_is_compared_on_the_shared_images(constant):
    run(constant, limit=20)
    run("pixel-rules", limit=10)
    run("pixel-rules", suite="ternary", limit=2)
    shared = run("pixel-rules", baseline=constant, limit=10, out="shared").iloc[0]
    row = results(baseline="Constant").query("suite == 'standard' and label != 'Constant'").iloc[0]
    assert (row.accuracy_difference, row.accuracy_p) == (
        shared.accuracy_difference,
        shared.accuracy_p,
    )
    report(baseline="pixel-rules")
    assert "on the first 10 images" in Path("runs/report/table.md").read_text(encoding="utf-8")
    report(baseline="Constant")
    assert "not compared" in Path("runs/report/table.md").read_text(encoding="utf-8")
