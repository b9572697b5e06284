import re
from functools import cache

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from sortofclevr.datasets.examples import Mix
from sortofclevr.datasets.sort_of_clevr.turing import Turing
from sortofclevr.datasets.suites.sampling import draw_questions
from sortofclevr.harness import report, run


@cache
def stories():
    return Turing(split="validation", images=4000)


def blind_accuracy(questions):
    """It learns from each question alone, and crossed with each earlier one and its answer."""
    images, earlier, features = questions.image_of.numpy(), {}, []
    for image, text, answer in zip(
        images, questions.texts, questions.answers.tolist(), strict=True
    ):
        own = earlier.setdefault(image, [])
        features.append([text, *((text, *turn) for turn in own)])
        own.append((text, answer))
    numbers = {}
    columns = [numbers.setdefault(one, len(numbers)) for own in features for one in own]
    x = sparse.csr_matrix((np.ones(len(columns)), columns, np.cumsum([0, *map(len, features)])))
    y, taught = questions.answers.numpy(), images < 0.9 * images.max()
    return LogisticRegression(max_iter=500).fit(x[taught], y[taught]).score(x[~taught], y[~taught])


def test_the_story_so_far_gives_nothing_away():
    suite = stories()
    places = torch.arange(suite.images)
    at_random = draw_questions(
        suite.task, suite.task.grammar, suite.scenes, 0, places, Mix(8, 1 / 4)
    )
    assert blind_accuracy(suite.questions) <= 0.56 < 0.58 < blind_accuracy(at_random)


def test_each_answer_is_that_of_plain_geometry():
    suite = stories()
    scenes, questions = (
        suite.task.schema.describe(suite.scenes[:100]),
        suite.questions.about(slice(0, 100)),
    )
    sides = {"left": ("x", -1), "right": ("x", 1), "top": ("y", -1), "bottom": ("y", 1)}
    sides |= {"above": sides["top"], "below": sides["bottom"]}

    def fits(one, phrase):
        words = phrase.split()
        there = all((one[sides[w][0]] - 37.5) * sides[w][1] > 0 for w in words if w in sides)
        named = {*words} & {*suite.task.world.colors, *suite.task.world.shapes}
        return there and named <= {one["color"], one["shape"]}

    for text, image, truth in zip(
        questions.texts, questions.image_of, suite.truths(questions), strict=True
    ):
        scene = scenes[image]
        if text.startswith("Is there"):
            count = sum(fits(one, text) for one in scene)
            assert (truth == "yes") == (count == 1 if "exactly" in text else count > 0)
            continue
        subject, rest = re.fullmatch(
            r"Is the (only .*? (?:half|quarter)|\w+ object) (.*)\?", text
        ).groups()
        [one] = [one for one in scene if fits(one, subject)]
        if relation := re.fullmatch(r"(\w+)(?: of)? the (\w+) object", rest):
            (axis, sign), [other] = sides[relation[1]], [o for o in scene if fits(o, relation[2])]
            assert (truth == "yes") == ((one[axis] - other[axis]) * sign > 0)
        else:
            assert (truth == "yes") == fits(one, rest)


def test_an_object_is_singled_out_before_it_is_asked_about():
    questions, known, described = stories().questions, set(), 0
    for text, image, answer in zip(
        questions.texts, questions.image_of.tolist(), questions.answers, strict=True
    ):
        if (found := re.fullmatch(r"Is there exactly one (.*)\?", text)) and answer == 0:
            known.add((image, found[1]))
        elif found := re.match(r"Is the only (.*? (?:half|quarter))", text):
            described += 1
            assert (image, found[1]) in known
    assert described > 1000 and len(questions) > 7.5 * 4000


def test_it_is_pinned_and_a_smaller_suite_starts_a_larger():
    few = Turing(split="validation", images=21)
    assert few.questions.texts == stories().questions.texts[: len(few.questions)]
    assert few.digest == "fdc684b15871a178"


@pytest.mark.parametrize("method", ["bayesian", "module-network"])
def test_the_report_shows_a_story_line(method):
    params = {} if method == "bayesian" else {"examples": 256}
    row = run(method, suite="turing:split=validation,images=20", params=params).iloc[0]
    page = report().read_text(encoding="utf-8")
    story = page[page.index("A story line") :].partition("</details>")[0]
    assert "data:image/png" in story and all(
        text in story for text in stories().questions.texts[:6]
    )
    assert method != "bayesian" or row.accuracy == 1
