"""Images load when they are needed, in the form that a method asks for."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from sortofclevr.datasets import examples
from sortofclevr.datasets.images import files
from sortofclevr.harness import (
    InputError,
    Method,
    MethodsFailed,
    View,
    audit,
    export,
    predictions,
    run,
    score,
)

SIZES = [(90, 120), (90, 120), (120, 60)]


@pytest.fixture
def mixed(tiles):
    for seed, (split, count) in enumerate([("test", 6), ("train", 12)]):
        tiles(f"data/{split}", count, seed)
        for n in range(count):
            path = f"data/{split}/{n}.png"
            Image.open(path).resize(SIZES[n // 2 % 3][::-1]).save(path)
    return "data"


@pytest.mark.parametrize(
    ("view", "shapes"),
    [
        (View(), [(6, 90, 120)]),
        (View((20, 30)), [(6, 20, 30)]),
        (View((0, 0)), [(6, 0, 0)]),
        (View("own"), [(1, *size) for size in SIZES for _ in "ab"]),
    ],
)
def test_a_method_gets_the_form_that_it_asks_for(mixed, view, shapes):
    seen = []

    class Looks(Method):
        def image_view(self, task):
            return view

        def answer(self, batch):
            seen.append(batch.images.shape[:3])
            return [None] * len(batch.questions)

    run(Looks, suite=mixed)
    assert seen[1:] == shapes  # the first is the warm-up


def test_mixed_sizes_train_evaluate_and_export(mixed, sighted, monkeypatch):
    monkeypatch.setattr(files, "KEPT_BYTES", 50_000)
    params = {"cnn-lstm.examples": 800, "neighbors": 1}
    table = run(sighted, "cnn-lstm", "nearest-neighbor", suite=mixed, params=params)
    assert table.accuracy.tolist() == [1, 1, 1]
    assert sum(image.numel() for image in files._KEPT.images.values()) <= 50_000
    copy = export(mixed, "copy")
    assert np.array_equal(Image.open(copy / "test/000005.png"), Image.open("data/test/5.png"))


def test_without_its_images_a_folder_serves_whatever_needs_no_pixels(mixed):
    for path in Path(mixed).rglob("*.png"):
        path.unlink()
    table = run("question-prior", "question-only", suite=mixed, params={"examples": 64})
    assert table.accuracy.tolist() == [1 / 3] * 2 and len(audit(mixed))
    assert score(said(), suite=mixed).accuracy[0] == 1 / 3
    with pytest.raises(InputError, match="it needs the images"):
        run("film", suite=mixed)


def said():
    Path("said.json").write_text(
        json.dumps([{"question_id": n, "answer": "red"} for n in range(6)])
    )
    return "said.json"


def test_a_large_folder_is_read_once_until_an_image_changes(tiles, sighted, capsys):
    tiles("data", 300)
    assert [run(sighted, suite="data").stored[0] for _ in range(2)] == [False, True]
    assert capsys.readouterr().err.count("Reading 300 images") == 1
    Image.new("RGB", (16, 16), "blue").save("data/0.png")
    assert run(sighted, suite="data").accuracy[0] == 299 / 300
    Path("data/7.png").write_bytes(Path("data/7.png").read_bytes()[:200])
    with pytest.raises(InputError, match=r"7\.png"):
        run(sighted, suite="data")


def test_an_image_that_changes_during_a_run_is_never_scored(tiles):
    class Meddles(Method):
        def prepare(self):
            Image.new("RGB", (16, 16)).save("data/0.png")

    tiles("data", 1, seed=99)
    with pytest.raises(MethodsFailed, match="has changed since the run began"):
        run(Meddles, suite="data")


def test_a_batch_with_too_many_probabilities_is_split_and_no_answer_changes(monkeypatch):
    methods, options = ["bayesian", "film"], {"limit": 4, "params": {"particles": 3}}
    run(*methods, out="whole", **options)
    monkeypatch.setattr(examples, "MOST_PROBABILITIES", 70)
    run(*methods, out="split", **options)
    whole, split = (predictions(out).fillna({"diagnostic_ess": 0}) for out in ("whole", "split"))
    assert whole.answer.tolist() == split.answer.tolist()
    for name in ("confidence", "diagnostic_ess"):
        assert whole[name].tolist() == pytest.approx(split[name].tolist(), abs=1e-4)
