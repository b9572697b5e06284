"""Metrics, references and tags."""

import itertools
import json
from pathlib import Path
from random import Random

import pytest

from sortofclevr.datasets.metrics.consensus import Consensus
from sortofclevr.harness import InputError, Metric, export, predictions, report, results, run, score


def said(*answers):
    lines = (json.dumps({"question_id": n, "answer": answer}) for n, answer in enumerate(answers))
    Path("said.jsonl").write_text("\n".join(lines))
    return "said.jsonl"


def test_consensus_is_the_mean_over_leaving_each_annotator_out():
    random = Random(0)
    for _ in range(200):
        votes = tuple(random.choices("abcd", k=random.randint(4, 10)))
        others = list(itertools.combinations(votes, len(votes) - 1))
        expected = sum(min(1, own.count("a") / 3) for own in others) / len(others)
        assert Consensus()(["a"], [votes]) == [pytest.approx(expected)]


@pytest.mark.parametrize(
    "spell",
    [
        lambda votes: {"answer": votes},
        lambda votes: {"answer": str(votes)},
        lambda votes: {"answer": None, "answers": [{"answer": vote.upper()} for vote in votes]},
    ],
    ids=["a list", "a list in a cell", "as VQA has them"],
)
def test_ten_answers_are_scored_by_consensus(tiles, sighted, harness, spell):
    votes = [["red"] * 10, ["green"] * 2 + ["lime"] * 8, ["blue"] + ["navy"] * 9]
    tiles("data", 3, change=lambda n: spell(votes[n]))
    row = run(sighted, suite="data").iloc[0]
    assert predictions().accuracy.tolist() == pytest.approx([1, 0.6, 0.3])
    assert row.accuracy_low < row.accuracy == pytest.approx(1.9 / 3)
    assert run(sighted, suite=export("data", "copy")).accuracy[0] == row.accuracy
    assert "by consensus" in harness("run", sighted, "--suite", "data").out
    assert "lime ×8, green ×2" in Path("runs/report/1-gallery.csv").read_text(encoding="utf-8")


def test_a_list_without_repeats_is_of_alternatives_or_a_set(tiles):
    lists = [["couch", "sofa", "settee", "divan"], ["cat", "kitten"], ["table", "chair"]]
    tiles("data", 3, change=lambda n: {"answer": lists[n]})
    row = score(said("It is a sofa.", "dog", "Chair, table"), suite="data", metrics=["same-set"])
    assert predictions().accuracy.tolist() == [1, 0, 0] and row.same_set[0] == 1 / 3


def test_any_column_that_groups_the_questions_is_a_tag(tiles, constant):
    tiles("data", 6, change=lambda n: {"Lit By": ["Sun", "lamp "][n % 2], "text": n % 3, "id": n})
    row = run(constant, suite="data", params={"word": "red"}).iloc[0]
    assert row.by_lit_by == {"sun": 1 / 3, "lamp": 1 / 3} and "by_id" not in row
    assert row.by_tag_text == {"0": 1, "1": 0, "2": 0}
    assert "by lit_by" in report().read_text(encoding="utf-8")


def test_the_example_metric_gets_intervals_tests_and_the_gallery(root, constant, harness):
    options = ["--metric", f"{root}/examples/metric.py:SameType", "--limit", 30]
    options += ["--baseline", "pixel-rules"]
    ours, rules = harness("run", constant, *options, "--format", "json").rows
    frame = predictions().query("label == 'Constant'")
    assert ours["same_type"] == frame.truth.isin(["yes", "no"]).mean() and rules["same_type"] == 1
    assert ours["same_type_low"] < ours["same_type"] < ours["same_type_high"]
    assert ours["same_type_difference"] == pytest.approx(ours["same_type"] - 1)
    assert ours["same_type_p"] < 0.001
    assert "p (same_type)" in harness("run", constant, *options).out
    assert '<option value="1">same_type' in Path("runs/report/index.html").read_text(
        encoding="utf-8"
    )


def test_an_edited_metric_is_computed_again_and_never_shares_a_column(write, constant):
    for value, method, stored in [
        (1, constant, False),
        (1, constant, True),
        (0, "pixel-rules", False),
    ]:
        write(
            "m.py",
            f"class M(Metric):\n name = 'm'\n def __call__(self, s, r): return [{value}] * len(s)",
        )
        row = run(method, limit=1, metrics=["m.py:M"]).iloc[0]
        assert (row.m, row.stored) == (value, stored)
    assert results().set_index("label").m.dropna().to_dict() == {"pixel-rules": 0}
    assert not run(constant, limit=1, metrics=["m.py:M"]).stored[0]


@pytest.mark.parametrize(
    ("name", "scores", "message"),
    [("nll", [1], "needs a name"), ("m", [100], "from 0 to 1"), ("m", [1, 1], "for each question")],
)
def test_a_faulty_metric_is_told_what_to_change(tiles, name, scores, message):
    faulty = type("Faulty", (Metric,), {"name": name, "__call__": lambda *_: scores})
    tiles("data", 1)
    with pytest.raises(InputError, match=message):
        score(said("red"), suite="data", metrics=[faulty])
