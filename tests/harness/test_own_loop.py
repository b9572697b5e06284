import pickle
import runpy

import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader

from sortofclevr.harness import InputError, dataset, export, predictions, results, score_model


def test_items_are_those_of_an_export():
    datasets = pytest.importorskip("datasets")
    folder = export("standard:images=3", "data", train=2)
    theirs = datasets.load_dataset("imagefolder", data_dir=str(folder), cache_dir="cache")
    for split, ours in {
        "test": dataset("standard:images=3"),
        "train": dataset("standard", "train", images=2),
    }.items():
        assert len(ours) == len(theirs[split])
        for item, row in zip(ours, theirs[split].with_format("torch"), strict=True):
            assert (item["question"], item["answer"]) == (row["question"], row["answer"])
            assert ours.vocabulary.answers[item["label"]] == row["answer"]
            assert torch.equal(item["image"], row["image"] / 255)


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_workers_give_the_same_batches(context):
    split = dataset("community", "validation", images=2, size=(30, 20))
    [alone] = DataLoader(split, 60)
    [worked] = DataLoader(split, 60, num_workers=1, multiprocessing_context=context)
    assert alone["image"].shape == (60, 3, 30, 20) and len(pickle.dumps(split)) < 1000
    assert torch.equal(alone["image"], worked["image"]) and alone["answer"] == worked["answer"]


def test_a_split_that_is_not_there_is_named(tiles):
    tiles("data/test", 3)
    for split, message in [("validation", "no validation split"), ("tset", "test")]:
        with pytest.raises(InputError, match=message):
            dataset("data", split)


class Colour(nn.Module):
    def forward(self, image, words):
        assert not self.training
        return image.mean((2, 3)).flip(1)  # blue, green, red


def test_a_module_is_scored_as_its_own_loop_would_and_left_as_it_was(tiles):
    tiles("data/train", 3, seed=1)
    tiles("data/test", 6, change=lambda n: {"answer": "red"} if n == 1 else {})
    model = Colour()
    assert score_model(model, "data").accuracy[0] == pytest.approx(5 / 6) and model.training
    [batch] = DataLoader(dataset("data"), 6)
    confidence = model.eval()(batch["image"], batch["words"]).softmax(1).amax(1)
    assert predictions()["confidence"].tolist() == pytest.approx(confidence.tolist())

    score_model(model, "data", seed=1, call=lambda _, batch: ["Red."] * len(batch["question"]))
    [row] = results().itertuples()
    assert (row.label, row.seeds, row.accuracy) == ("Colour", 2, pytest.approx(8 / 12))
    with pytest.raises(InputError, match="Remove the softmax"):
        score_model(model, "data", call=lambda m, batch: m(batch["image"], None).softmax(1))


def test_the_example_learns(root):
    torch.manual_seed(0)
    runpy.run_path(str(root / "examples/own_loop.py"), run_name="__main__")
    assert results().accuracy[0] > 0.4
