import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from sortofclevr.datasets.images.codec import read_image
from sortofclevr.datasets.sort_of_clevr.suites import Standard
from sortofclevr.harness import InputError, export, predictions, report, run, score

METHODS = ["relation-network", "bayesian", "bayesian-true-scene", "question-prior"]


@pytest.fixture
def own():
    """A user's own data: 40×24 pictures, light or dark, with their own words and ids."""
    for split, count in (("train", 40), ("Test", 10)):
        folder = Path("own", split)
        folder.mkdir(parents=True)
        lines = ["File_Name;Question;Answer;Question ID"]
        for n in range(count):
            Image.new("RGB", (40, 24), (250 * (n % 2), n, 200 * (n % 2))).save(folder / f"{n}.jpg")
            lines.append(f"{n}.jpg;How bright is it?;{['Dark.', 'light'][n % 2]};q{n}")
        (folder / "metadata.csv").write_text("\n".join(lines))
    return "own"


def test_the_simulators_images_are_recognised_without_a_note():
    Path(export("standard:images=30", "out"), "test", "suite.json").unlink()
    table = run(*METHODS, suite=["standard:images=30", "out"])
    columns = ["accuracy", "relational", "non_relational", "nll"]
    assert table[columns][:4].to_numpy().tolist() == table[columns][4:].to_numpy().tolist()


def test_hugging_faces_loader_opens_an_export(tmp_path):
    datasets = pytest.importorskip("datasets", minversion="3.4")
    export("standard:images=3", "out", train=2, latents=True)
    loaded = datasets.load_dataset("imagefolder", data_dir="out", cache_dir=str(tmp_path / "cache"))
    assert {name: len(split) for name, split in loaded.items()} == {"train": 40, "test": 60}
    row = loaded["test"][45]
    assert np.array_equal(row["image"], Standard().pictures(slice(2, 3))[0])
    assert row["question"] == Standard().questions.texts[45] and len(row["objects"]) == 6


def test_an_export_without_answers_holds_none_and_overwrites_nothing():
    export("standard:images=2", "out", answers=False)
    line = json.loads(Path("out/test/metadata.jsonl").read_text().splitlines()[0])
    assert not line.keys() & {"answer", "program", "objects"}
    with pytest.raises(InputError, match="already holds files"):
        export("standard:images=2", "out")


def test_a_network_learns_a_users_own_data_and_others_say_why_not(own, harness):
    row = run("cnn-lstm", suite=own, params={"examples": 1000}).iloc[0]
    assert (row.accuracy, row.questions) == (1, 10) and set(predictions().truth) == {
        "dark",
        "light",
    }
    assert "data:image/png" in report().read_text(encoding="utf-8")
    for method in ("bayesian", "bayesian-true-scene", "pixel-rules"):
        refused = harness("run", method, "--suite", own)
        assert refused.code == 2 and "needs the simulator" in refused.err


def test_predictions_use_the_folders_own_ids(own):
    Path("said.csv").write_text(
        "question_id,answer\n" + "".join(f"q{n},It is dark.\n" for n in range(10))
    )
    assert score("said.csv", suite=own).accuracy[0] == 0.5


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.png;Why?;no;x", "absent.png"),
        ("../train/0.jpg;Why?;no;x", "outside the folder"),
        ("0.jpg;Why?;no;q1", "q1 is used more than once"),
        ("0.jpg;;no;x", "line 12"),
        ("metadata.csv;Why?;no;x", "Cannot read the image"),
        ('0.jpg;Why?;"no;x\n1.jpg;Why?;no;y', "line 12: a stray quote"),
    ],
)
def test_a_faulty_folder_is_refused(own, line, message):
    with Path("own/Test/metadata.csv").open("a") as file:
        file.write(f"\n{line}")
    with pytest.raises(InputError, match=message):
        run("prior", suite=own)


@pytest.mark.parametrize(
    ("folders", "train", "test"),
    [
        (["train2014", "val2014"], 3, 4),
        (["data/Training", "data/eval"], 3, 4),
        (["train/a", "train/b", "test", "test/more"], 7, 11),
        (["train", "eval", "test-dev"], 3, 5),
        (["train_test_split/train", "train_test_split/test"], 3, 4),
    ],
)
@pytest.mark.parametrize("on_top", [False, True], ids=["metadata in each", "metadata on top"])
def test_a_rows_split_comes_from_its_folder(tiles, folders, train, test, on_top):
    rows = []
    for n, folder in enumerate(folders):
        tiles(f"own/{folder}", 3 + n, seed=n)
        if on_top:
            own = pd.read_json(file := Path(f"own/{folder}/metadata.jsonl"), lines=True)
            rows.append(own.assign(file_name=f"{folder}/" + own.file_name))
            file.unlink()
    if on_top:
        pd.concat(rows).to_parquet("own/metadata.parquet", index=False)
    row = run("prior", suite="own").iloc[0]
    assert (row.train_size, row.questions) == (train, test)


def test_what_is_not_read_is_named_and_a_contradiction_is_refused(tiles, sighted, capsys):
    tiles("own/test", 3)
    tiles("own/spare", 3)
    assert run(sighted, suite="own").questions[0] == 3
    assert "spare/metadata.jsonl is not read" in capsys.readouterr().err
    tiles("own/train", 3, change=lambda n: {"split": "test"})
    with pytest.raises(InputError, match="its split is test, but its folder is train"):
        run(sighted, suite="own")


@pytest.mark.parametrize("nothing", [None, float("nan"), "NaN", ""])
def test_nan_is_no_label(tiles, sighted, nothing):
    tiles("own", 6, change=lambda n: {"answer": nothing} if n < 2 else {})
    row = run(sighted, suite="own").iloc[0]
    assert (row.accuracy, row.unscored) == (1, 2)


def test_tags_ignore_case_and_spacing(tiles, sighted):
    kinds, families = (
        ["Non relational", "nonrelational", "NON-RELATIONAL"],
        ["Hue  test", "hue_test"],
    )
    tiles("own", 6, change=lambda n: {"kind": kinds[n % 3], "family": families[n % 2]})
    row = run(sighted, suite="own").iloc[0]
    assert (row.unclassified, row.non_relational, row.by_family) == (0, 1, {"hue test": 1})


@pytest.mark.parametrize("name", ["16.png", "16.tiff", "8.tif", "float.tiff", "16.pgm"])
def test_deep_grey_is_the_same_as_in_8_bits(name):
    levels = np.arange(256, dtype=np.uint8).reshape(16, 16)
    deep = {"8": levels, "16": levels.astype(np.uint16) * 257, "float": np.float32(levels / 255)}
    Image.fromarray(deep[Path(name).stem]).save(name)
    assert np.array_equal(read_image(Path(name)), levels[..., None].repeat(3, 2))
