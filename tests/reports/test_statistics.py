import numpy as np
import pytest
from scipy import stats

from sortofclevr.harness import predictions, run
from sortofclevr.reports import statistics


def coverage(accuracy, concentration, images, trials=1500):
    """Images differ in difficulty; the lower the concentration, the more errors cluster."""
    generator, covered = np.random.RandomState(0), 0
    for _ in range(trials):
        asked = generator.randint(8, 13, images)
        chance = generator.beta(accuracy * concentration, (1 - accuracy) * concentration, images)
        low, high = statistics.interval(generator.binomial(asked, chance), asked)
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
    ours = statistics.interval((np.arange(images) < right).astype(float), np.ones(images))
    assert ours == pytest.approx(tuple(stats.binomtest(right, images).proportion_ci()))


def test_holm_matches_a_worked_example():
    corrected = statistics.holm(np.array([0.01, 0.04, 0.03, 0.005, 0.9]))
    assert corrected == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    probabilities = np.array([[0.9, 0.1]] * 10 + [[0.45, 0.55]] * 30)
    correct = np.array([True] * 7 + [False] * 3 + [True] * 30)
    scores = statistics.probability_scores(probabilities, np.full(40, 0.5), correct)
    assert scores["ece"] == pytest.approx(0.25 * 0.2 + 0.75 * 0.45)


def test_paired_tests_agree_with_scipy(constant):
    from_file = run(constant, params={"word": ["1", "2", "no"]}, limit=40, baseline="cnn-lstm")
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
