"""The community's protocol and models, against what its own generator wrote."""

import gzip
import pickle
from collections import Counter
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
import torch
from torch import nn

from sortofclevr.baselines.community import CommunityNetwork
from sortofclevr.datasets.formats.community import convert
from sortofclevr.datasets.sort_of_clevr.community import Community, generators_labels
from sortofclevr.datasets.sort_of_clevr.world import SortOfClevr
from sortofclevr.harness import Unsupported, check, export, predictions, run


class Spy(nn.Module):
    """Keeps what it is shown, and answers as a table of those very tensors says."""

    table: ClassVar[dict] = {}

    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(torch.ones(1).cuda())

    def forward(self, img, qst):
        assert len(img) == 64 and img.is_contiguous()
        keys = zip(img.cpu().numpy(), qst.cpu().numpy(), strict=True)
        labels = torch.tensor([self.table[a.tobytes(), b.tobytes()] for a, b in keys])
        return self.scale * nn.functional.one_hot(labels, 10).to(img.device)


class Spying(CommunityNetwork):
    def build(self, vocabulary):
        return Spy()


def learn_by_heart(splits):
    """Their scripts' own steps from a record to a network's inputs."""
    for image, *groups in (record for split in splits for record in split):
        pixels = np.swapaxes(image, 0, 2).astype(np.float32).tobytes()
        for questions, answers in groups:
            for question, answer in zip(questions, answers, strict=True):
                Spy.table[pixels, question.astype(np.float32).tobytes()] = answer


@pytest.mark.parametrize("name, width", [("ternary-18", 18), ("binary-11", 11)])
def test_a_module_gets_the_tensors_of_the_pickle(samples, name, width):
    path = samples / "community" / f"{name}.pickle.gz"
    learn_by_heart(pickle.loads(gzip.decompress(path.read_bytes())))
    [row] = run(Spying(question_width=width, epochs=1), suite=path).itertuples()
    assert row.accuracy_as_stored == 1 > row.accuracy and "given the parse" in row.label


def test_a_module_gets_the_tensors_of_our_own_pickle():
    path = export("ternary:images=9", "data", format="pickle", train=3)
    learn_by_heart(pickle.loads(Path(path).read_bytes()))
    assert run(Spying(epochs=1), suite=path).accuracy[0] == 1
    assert "0" in set(predictions()["answer"])


@pytest.mark.parametrize("suite, width", [("community", 11), ("programs:images=1", 18)])
def test_questions_that_the_vector_cannot_say_are_refused(suite, width):
    with pytest.raises(Unsupported):
        run(Spying(question_width=width), suite=suite)


def test_the_example_passes_check(root):
    assert check(f"{root}/examples/community_model.py:Mine", suite="community").passed.all()


def test_stored_labels_are_the_generators(samples):
    compact = convert(samples / "community" / "ternary-18.pickle.gz")
    table = compact["test.questions"]
    scenes = SortOfClevr().decode(compact["test.placements"])[table[:, 0]]
    labels = generators_labels(scenes.centres, scenes.shapes, table[:, 1:4])
    assert torch.equal(labels[labels >= 0], table[labels >= 0, 4]) and (labels >= 0).sum() > 1000


def test_the_suite_has_the_generators_sizes_and_faults():
    suite = Community()
    train = suite.splits["train"]
    assert (train.images, suite.training_size) == (9800, 294_000)
    assert not set(map(tuple, train.scenes.centres.flatten(1).tolist())) & set(
        map(tuple, suite.scenes.centres.flatten(1).tolist())
    )
    questions = train.questions
    assert set(Counter(questions.tag("kind")).values()) == {98_000}
    ternary = np.array(questions.tag("kind")) == "ternary"
    assert not any("yellow" in text for text in set(np.array(questions.texts, object)[ternary]))
    closest = np.array(questions.tag("family")) == "closest"
    exact = Community(labels="corrected").splits["train"].questions.answers
    wrong = (questions.answers != exact) & (exact >= 0)
    assert wrong[closest].float().mean() == pytest.approx(0.033, abs=0.005)


def test_an_export_holds_the_labels_as_stored():
    path = export("community:images=60", "data", format="pickle", train=2)
    run("prior", suite="community:images=60", out="ours"), run("prior", suite=path)
    columns = ["truth", "truth_as_stored"]
    ours, theirs = (
        predictions(out)[columns].astype(str).value_counts().sort_index()
        for out in ("ours", "runs")
    )
    assert ours.equals(theirs) and any(a != b for a, b in ours.index)
