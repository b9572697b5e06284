import gzip
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch

from sortofclevr.datasets.formats import unpickling
from sortofclevr.datasets.sort_of_clevr.recovery import recover_scenes
from sortofclevr.datasets.sort_of_clevr.world import SortOfClevr
from sortofclevr.harness import InputError, audit, export, run


@pytest.fixture
def ours():
    """A small file in the community's layout, as its (train, test) records."""
    return pickle.loads(export("ternary:images=12", "made", format="pickle", train=20).read_bytes())


def save(content, protocol=4):
    Path("data.pickle").write_bytes(pickle.dumps(content, protocol))
    return "data.pickle"


def test_audit_finds_exactly_the_known_faults(samples, harness):
    outcome = harness("audit", samples / "community" / "ternary-18.pickle.gz", "--format", "json")
    binary = [row for row in outcome.rows if (row["split"], row["kind"]) == ("test", "relational")]
    faults = {
        (r["finding"], r["family"]): r["count"]
        for r in binary
        if r["count"] and "repeated" not in r["finding"]
    }
    assert outcome.code == 0 and faults == {("wrong labels", "closest"): 11, ("ties", "closest"): 1}
    assert all(Path(row["picture"]).stat().st_size > 1000 for row in binary if row["count"])


@pytest.mark.parametrize(
    ("name", "questions"),
    [("ternary-18", 3000), ("binary-11", 800), ("python2-11", 200), ("three-splits-18", 600)],
)
def test_every_sample_opens_and_bayesian_is_right(samples, name, questions):
    table = run(
        "bayesian",
        "bayesian-true-scene",
        "bayesian-true-question",
        suite=samples / "community" / f"{name}.pickle.gz",
    )
    assert table.questions.tolist() == [questions] * 3 and table.accuracy.tolist() == [1] * 3
    assert table.weights[0] == "shipped" and table.relational_as_stored[0] > 0.97
    if name == "ternary-18":
        assert table.relational_as_stored[0] in (0.988, 0.989)  # the tie may go either way
        assert table.unscored[0] == 1 and table.ternary_as_stored[0] > 0.995


def test_scenes_are_recovered_from_other_peoples_pixels(samples):
    reference = np.load(samples / "community" / "reference-scenes.npz")
    images = torch.tensor(reference["images"])
    images[7, 0, 0, 0] ^= 1
    scenes, verified = recover_scenes(images, SortOfClevr())
    assert np.array_equal(scenes.centres, reference["centres"])
    assert (~verified).nonzero().tolist() == [[7]]


@pytest.mark.parametrize("suite", ["standard", "ternary"])
def test_an_exported_pickle_scores_as_the_suite_does(suite):
    path = export(f"{suite}:images=40", "made", format="pickle", train=5)
    table = run("cnn-lstm", "bayesian", suite=[f"{suite}:images=40", path], train_on="standard")
    assert table.relational.tolist()[:2] == table.relational.tolist()[2:]
    assert table.accuracy[3] == table.relational_as_stored[3] == 1


@pytest.mark.parametrize("protocol", [0, 2, 3, 5])
def test_every_protocol_opens_and_is_converted_once(ours, protocol, capsys):
    path = save(ours, protocol)
    assert [run("pixel-rules", suite=path, limit=n).accuracy[0] for n in (5, 6)] == [1, 1]
    assert capsys.readouterr().err.count("Converting") == 1


def test_a_changed_file_is_converted_again_and_audited(ours):
    train, test = ours
    assert audit(save(ours)).query("finding != 'answer balance'")["count"].sum() == 0
    test[0][3][1][0] = 9
    test[1][2][0][0], test[1][2][1][0] = test[1][2][0][1], test[1][2][1][1]
    found = audit(save(([*train, test[2]], test))).query("split == 'test' and kind != 'ternary'")
    assert found.groupby("finding")["count"].sum().to_dict() == {
        "answer balance": 0,
        "images shared between splits": 1,
        "repeated questions": 1,
        "ties": 0,
        "wrong labels": 1,
    }


def test_networks_train_on_the_files_own_split(ours, small_network):
    row = run(small_network, suite=save(ours)).iloc[0]
    assert (
        row.train_suite.startswith("imported-")
        and row.ternary > 0.1
        and row.train_examples == 15_360
    )


def test_images_that_are_no_scene_keep_their_stored_labels(ours):
    ours[1][0][0][:3, :3] = 0.3
    assert run("question-prior", suite=save(ours)).questions[0] == 360
    assert audit("data.pickle").query("finding == 'wrong labels'")["count"].isna().all()
    with pytest.raises(InputError, match="needs the simulator"):
        run("bayesian", suite="data.pickle")


class Calls:
    def __reduce__(self):
        return os.mkdir, ("it-ran",)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: pickle.dumps(data)[:-5000], "truncated"),
        (lambda data: gzip.compress(pickle.dumps(data))[:-300], "truncated"),
        (lambda data: b"", "truncated"),
        (lambda data: b"question,answer\n", "none of the installed formats"),
        (lambda data: pickle.dumps(([Calls()], data[1])), r"would call \w+\.mkdir"),
        (lambda data: pickle.dumps((np.array([None]), data[1])), "not of numbers"),
        (
            lambda data: pickle.dumps([[(r[0], r[2]) for r in s] for s in data]),
            r"\(image, binary\)",
        ),
        (lambda data: pickle.dumps({"weights": 1}), "not a .train, test."),
        (lambda data: pickle.dumps(([1, 2], [3])), "not Sort-of-CLEVR's"),
        (lambda data: pickle.dumps((data[0], [])), "empty"),
    ],
)
def test_other_files_are_refused(ours, spoil, message):
    Path("data.pickle").write_bytes(spoil(ours))
    with pytest.raises(InputError, match=message):
        audit("data.pickle")
    assert not Path("it-ran").exists()


def test_a_file_that_unpacks_past_the_limit_is_refused(ours, monkeypatch):
    Path("data.gz").write_bytes(gzip.compress(pickle.dumps(ours)))
    monkeypatch.setattr(unpickling, "MAX_BYTES", 2**20)
    with pytest.raises(InputError, match="larger than the limit"):
        audit("data.gz")
