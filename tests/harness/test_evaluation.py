import dataclasses

import numpy as np
import pandas as pd
import pytest
import torch

from sortofclevr.datasets.sort_of_clevr.suites import Standard
from sortofclevr.harness import Batch, Method, MethodsFailed, Oracle, Prediction, predictions, run

SEEN = []


class Spy(Method):
    def answer(self, batch):
        SEEN.append((self, batch))
        return [None] * len(batch.questions)


class SceneSpy(Spy, Oracle):
    shown = ("scenes",)


def test_only_an_oracle_gets_latents_and_only_those_it_declares():
    SEEN.clear()
    assert run(Spy, limit=3).accuracy[0] == 0
    method, batch = SEEN[-1]
    assert type(batch) is Batch
    assert vars(batch).keys() == {"images", "questions", "image_of", "seeds"}
    assert {type(question) for question in batch.questions} == {str}
    assert vars(method).keys() == {"task", "device", "trained"}
    assert not [f for f in dataclasses.fields(method.task) if "scene" in f.name]

    assert run(SceneSpy, limit=3).oracle[0] == "scenes"
    _, batch = SEEN[-1]
    assert torch.equal(batch.scenes.centres.cpu(), Standard().scenes.centres[:3])
    assert batch.programs is None


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("relation-network", {}),
        ("bayesian", {"particles": 3, "temperature": 4, "question_samples": 100}),
    ],
)
def test_every_question_is_counted_once_at_any_batch_size(method, params):
    frames = []
    for n, size in enumerate([None, None, 1, 7, 1000]):
        run(method, params=params, limit=23, batch_size=size, out=str(n))
        frames.append(predictions(str(n)))
    assert frames[0].question_id.tolist() == list(range(460))
    pd.testing.assert_frame_equal(frames[0], frames[1], check_exact=True)
    for frame in frames[2:]:
        pd.testing.assert_frame_equal(frames[0], frame, atol=1e-4)


def test_probabilities_are_read_by_their_own_columns():
    class Reordered(Method):
        def answer(self, batch):
            rows = np.tile([0.1, 0.9], (len(batch.questions), 1))
            return Prediction(rows, columns=["maybe", "no"], declined={0: "unsure"})

    row, stored = run(Reordered, limit=10).iloc[0], predictions()
    is_no = (stored.truth == "no").to_numpy()
    assert row.accuracy == is_no[1:].sum() / 200 and row.unanswered == 1 / 200
    assert row.nll == pytest.approx(-np.log(np.where(is_no, 0.9, 1e-12)).mean())
    assert row.brier == pytest.approx(np.where(is_no, 0.02, 1.82).mean())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda n: torch.zeros(n, 10), "softmax"),
        (lambda n: torch.full((n, 10), torch.nan), "NaN"),
        (lambda n: torch.ones(n, 1), "shape"),
        (lambda n: ["yes"] * (n - 1), "a string for each"),
        (lambda n: None, "a string for each"),
    ],
)
def test_a_malformed_prediction_is_never_scored(make, message):
    class Malformed(Method):
        def answer(self, batch):
            return make(len(batch.questions))

    with pytest.raises(MethodsFailed, match=message):
        run(Malformed, limit=2)


def test_data_seed_redraws_the_test_split_and_keeps_the_weights():
    row = run("cnn-lstm", data_seed=5, suite="standard").iloc[0]
    assert (row.weights, row.comparable, row.questions) == ("shipped", False, 40_000)
    assert predictions().question.tolist() != Standard().questions.texts
