import hashlib
import itertools
from collections import Counter

import torch
from scipy import stats

from sortofclevr.datasets.examples import Mix
from sortofclevr.datasets.sort_of_clevr.suites import Standard

CPU = torch.device("cpu")


def sha(*parts):
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def batches(count, size=16, first=0, scenes=None, mix=Mix(24, 0.625, 40)):  # noqa: B008
    return list(
        itertools.islice(Standard().training(0, CPU, scenes).batches(size, mix, first), count)
    )


def test_the_standard_suites_pixels_are_pinned():
    suite = Standard()
    assert sha(suite.pictures(slice(None)).numpy().tobytes()) == "5c4c777e11000f29"


def test_the_training_stream_is_pinned():
    parts = [b.images.numpy().tobytes() + " ".join(b.questions.texts).encode() for b in batches(5)]
    assert sha(*parts) == "194667e6bd87ed8e"


def test_each_image_has_ten_distinct_questions_of_each_kind():
    questions = Standard().questions
    assert len(questions) == 40_000 and questions.answers.min() >= 0
    pairs = list(
        zip(questions.image_of.tolist(), map(Standard().parse, questions.texts), strict=True)
    )
    assert len({(image, q.program) for image, q in pairs}) == 40_000
    assert set(Counter((image, (q.kind == "relational")) for image, q in pairs).values()) == {10}
    assert stats.chisquare(list(Counter(questions.texts).values())).pvalue > 0.001
    by_place = (
        torch.tensor([kind == "relational" for kind in questions.tag("kind")])
        .view(-1, 20)
        .float()
        .mean(0)
    )
    assert (by_place - 0.5).abs().max() < 0.05


def test_no_scene_is_shared_between_streams():
    suites = [Standard(), Standard(split="validation"), Standard(seed=1)]
    centres = [s.scenes.centres for s in suites] + [b.scenes.centres for b in batches(4, 500)]
    assert len(torch.cat(centres).unique(dim=0)) == 8000


def test_the_stream_is_the_same_from_any_start_and_in_any_batches():
    [later], small = batches(1, size=32, first=70), batches(2, size=16, first=140)
    assert torch.equal(later.images, torch.cat([b.images for b in small]))
    assert later.questions.texts == small[0].questions.texts + small[1].questions.texts


def test_fixed_scenes_are_the_first_of_the_stream():
    [fresh], [fixed] = batches(1, 10), batches(1, 500, scenes=10)
    assert torch.equal(fixed.scenes.centres.unique(dim=0), fresh.scenes.centres.unique(dim=0))


def test_the_mix_sets_the_share_of_relational_questions():
    easy, hard = batches(2, 2000, mix=Mix(1, 0.6, easy_images=2000))
    for batch, share in ((easy, 0.25), (hard, 0.6)):
        assert len(batch.questions) == 2000
        assert (
            stats.binomtest(batch.questions.tag("kind").count("relational"), 2000, share).pvalue
            > 0.001
        )
