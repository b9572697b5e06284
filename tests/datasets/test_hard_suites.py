import itertools

import pytest
import torch
from scipy import stats

from sortofclevr.datasets.examples import Mix
from sortofclevr.datasets.prior import log_priors
from sortofclevr.datasets.sort_of_clevr.hard_suites import (
    Complementary,
    NovelPairs,
    Occluded,
    Paraphrase,
    Speckled,
)
from sortofclevr.datasets.sort_of_clevr.recovery import color_numbers
from sortofclevr.datasets.sort_of_clevr.suites import Standard
from sortofclevr.datasets.sort_of_clevr.world import SortOfClevr
from sortofclevr.harness import Vocabulary
from sortofclevr.harness.plugins.discovery import registered

CPU, CLEAN = torch.device("cpu"), Standard().pictures(slice(0, 300))
PINS = {
    "standard": ("a15b05322924f4d9", 405208830),
    "ternary": ("2f7e31f2bc02d553", 405208830),
    "community": ("5a8acda7be3aecf8", 405208830),
    "speckle": ("7807530a84090ae1", 263270130),
    "occluded": ("7083dd8e29db872c", 340750125),
    "novel-pairs": ("2ad9697fa3892680", 404716746),
    "paraphrase": ("008170aa1aeea296", 405208830),
    "complementary": ("bf375830a6bef065", 405138606),
    "programs": ("d7021d81fde6435c", 405208830),
    "turing": ("2aab1162bd4c09a2", 405208830),
}


@pytest.mark.parametrize("name", PINS)
def test_every_suite_is_pinned(name):
    assert PINS.keys() == registered("suite").keys()
    suite = registered("suite")[name].load()()
    assert (suite.digest, int(suite.pictures(slice(0, 100)).sum())) == PINS[name]


def test_speckle_replaces_pixels_uniformly_at_the_stated_rate():
    clean, noisy = (
        color_numbers(x, SortOfClevr())
        for x in (CLEAN, Speckled(severity=0.7).pictures(slice(0, 300)))
    )
    counts = (noisy[clean == -1].long() + 1).bincount()
    assert (
        stats.chisquare(
            counts, counts.sum() * torch.tensor([0.4] + [0.1] * 6).double(), sum_check=False
        ).pvalue
        > 0.001
    )


def test_occlusion_is_one_whole_square_placed_anywhere():
    images = Occluded().pictures(slice(0, 300))
    black = (images == 0).all(-1)
    assert torch.equal(images[~black], CLEAN[~black])
    assert {*black.sum((1, 2)).tolist()} == {900} and {*black.any(1).sum(1).tolist()} == {30}
    corners = torch.cat([black.any(axis).byte().argmax(1) for axis in (1, 2)])
    assert (corners.min(), corners.max()) == (0, 45)


@pytest.mark.parametrize("cls", [Speckled, Occluded])
def test_an_images_noise_does_not_depend_on_its_batch(cls):
    assert torch.equal(cls().pictures(slice(0, 100))[70:73], cls().pictures(slice(70, 73)))


@pytest.mark.parametrize("learns_from", ["answers", "latents"])
def test_novel_pairs_are_all_that_is_tested_and_never_trained_on(learns_from):
    suite, colors = NovelPairs(), SortOfClevr().colors

    def pairs(scenes, questions):
        shapes = {
            (colors[n], SortOfClevr.shapes[s])
            for row in scenes.shapes.unique(dim=0).tolist()
            for n, s in enumerate(row)
        }
        return shapes, {*zip(questions.tag("color"), questions.tag("family"), strict=True)}

    stream = suite.teacher(learns_from).training(0, CPU, None)
    for batch in itertools.islice(stream.batches(2000, Mix(24, 0.625, 2000)), 3):
        trained_shapes, trained_families = pairs(batch.scenes, batch.questions)
        tested_shapes, tested_families = pairs(suite.scenes, suite.questions)
        assert (len(trained_families), len(tested_families)) == (24, 12)
        assert not trained_families & tested_families
        assert tested_shapes - trained_shapes == {("green", "square"), ("orange", "circle")}
        assert trained_shapes - tested_shapes == {("green", "circle"), ("orange", "square")}
    assert not set(suite.training_texts()) & set(suite.questions.texts)
    assert Vocabulary.of(suite.training_texts(), ()).words[2:] == suite.task.grammar.words
    assert log_priors(SortOfClevr(), SortOfClevr().encode(suite.scenes)).isfinite().all()


def test_complementary_pairs_differ_in_one_object_and_in_every_answer():
    suite = Complementary(images=200)
    placements = SortOfClevr().encode(suite.scenes)
    assert {*(placements[::2] != placements[1::2]).sum(1).tolist()} == {1}
    assert log_priors(SortOfClevr(), placements).isfinite().all()
    for first in range(0, 200, 2):
        ours, theirs = (suite.questions.about(slice(n, n + 1)) for n in (first, first + 1))
        assert ours.texts == theirs.texts != [] and (ours.answers != theirs.answers).all()


def test_test_paraphrases_are_apart_from_validation_and_training():
    tested = set(Paraphrase().questions.texts)
    assert not tested & set(Paraphrase(split="validation").questions.texts)
    assert not [text for text in tested if Standard().task.grammar.parse(text)]
