"""What is trained on, and how much of it."""

import json
import pickle
import shutil
from pathlib import Path
from random import Random

import pytest

from sortofclevr.harness import InputError, Method, export, predictions, run
from sortofclevr.harness.training.weights import Weights


def trained(out):
    [path] = Path(out, "weights").glob("*.safetensors")
    weights = Weights.read(path)
    return path.name, weights.digest, weights.record["vocabulary"]


@pytest.mark.parametrize("simulated", [False, True])
def test_a_test_label_or_tag_changes_the_result_and_never_the_weights(
    tiles, small_network, simulated
):
    if simulated:
        export("standard:split=validation,images=2", "data", train=4)
    else:
        tiles("data/train", 9, seed=1)
        tiles("data/test", 6)
    random, file = Random(0), Path("data/test/metadata.jsonl")
    options = {"suite": "data", "params": {"examples": 400}}
    run(small_network, **options)
    for n in range(9):
        rows = [json.loads(line) for line in file.read_text().splitlines()]
        row, new = random.choice(rows), f"{random.choice('amz')}{n}"
        kind = "ternary" if row.get("kind") != "ternary" else "relational"
        row.update([("answer", new), ("family", new), ("kind", kind)][n % 3 :][:1])
        file.write_text("\n".join(map(json.dumps, rows)))
        assert not run(small_network, **options).stored[0]
        run(small_network, out=str(n), **options)
        assert trained(str(n)) == trained("runs")


def test_a_pickles_test_label_never_changes_the_weights(small_network):
    train, test = pickle.loads(
        export("ternary:images=2", "data", format="pickle", train=5).read_bytes()
    )
    for out in "ab":
        Path("data.pickle").write_bytes(pickle.dumps((train, test)))
        run(small_network, suite="data.pickle", params={"examples": 400}, out=out)
        test[0][1][1][0] = 9
    assert trained("a") == trained("b")


def test_a_method_is_told_no_answer_that_only_the_test_has(tiles, harness):
    class Spy(Method):
        def answer(self, batch):
            assert self.task.answers == ("green", "red")
            return ["Blue."] * len(batch.questions)

    tiles("data/train", 2, seed=1)
    tiles("data/test", 3)
    assert run(Spy, suite="data").accuracy[0] == 1 / 3
    assert (
        "33.33% have an answer that it never learnt"
        in harness("run", "prior", "--suite", "data").out
    )


@pytest.mark.parametrize("options", [{"suite": "data"}, {"suite": "other", "train_on": "data"}])
def test_a_question_that_is_tested_is_not_trained_on(tiles, options):
    """The train split has the three test images, and asks the same of two of them."""
    wordings = ["WHAT COLOUR IS IT", "What colour is it?", "Which?"]
    tiles("data/train", 9, change=lambda n: {"question": wordings[min(n, 2)]})
    tiles("data/test", 3, seed=5 if "train_on" in options else 0)
    tiles("other", 3)
    row = run("prior", **options).iloc[0]
    assert (row.train_overlap, row.train_size, row.train_examples) == (2, 7, 7)


def test_a_copy_of_the_test_split_trains_nothing(harness, tiles):
    shutil.copytree(export("standard:split=validation,images=5", "made") / "test", "made/train")
    outcome = harness("run", "nearest-neighbor", "--set", "examples=2400", "--suite", "made")
    assert "100 train questions are also tested" in outcome.out
    assert "answers (standard)" in outcome.out
    tiles("data/train", 3)
    tiles("data/test", 3)
    with pytest.raises(InputError, match="every question of the train split is also tested"):
        run("nearest-neighbor", suite="data")
    for row in run("prior", "question-prior", suite="data").itertuples():
        assert (row.train_overlap, row.train_examples) == (3, 0)
    said = predictions().query("suite.str.endswith('data')")
    assert len(said) == 6 and said["answer"].nunique() == 1


@pytest.mark.parametrize("examples", [1000, 1153])
@pytest.mark.parametrize("suite", ["data", "standard", "novel-pairs"])
def test_examples_counts_the_questions_really_trained_on(tiles, small_network, suite, examples):
    tiles("data/train", 1200 if examples == 1000 else 9, seed=1)
    tiles("data/test", 3)
    table = run(small_network, "prior", suite=suite, params={"examples": examples}, limit=1)
    assert table.train_examples.tolist() == [
        examples,
        min(examples, table.train_size.fillna(9999)[1]),
    ]


@pytest.mark.parametrize(
    ("label", "options", "message"),
    [
        (None, {}, "the train split has no answers"),
        ("mauve", {}, "none of the answers, such as 'blue'"),
        ("red", {"train_on": "standard"}, "none of the answers"),
        ("red", {"params": {"relational_share": 1}}, "relational_share would be ignored"),
    ],
)
def test_training_that_could_only_mislead_is_refused(tiles, label, options, message):
    tiles("data/train", 3, seed=1, change=lambda n: {"answer": label})
    tiles("data/test", 3)
    with pytest.raises(InputError, match=message):
        run("film", suite="data", **options)
