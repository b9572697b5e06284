"""VQA's files and its accuracy."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from sortofclevr.datasets.formats.vqa import folder
from sortofclevr.datasets.metrics.consensus import Consensus, OfficialConsensus
from sortofclevr.harness import InputError, audit, predict, predictions, run, score

COLORS = ["red", "green", "blue"]
NAMES = {"version": "v2_", "task": "OpenEnded", "source": "mscoco"}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def write_split(split, votes, first=0, rooms=("", "", None), choices=None, **names):
    """Question 10 n + 1 is about image n, whose colours go round. Votes of None: no annotations."""
    version, task, source = (NAMES | names).values()
    prefix, ending = ("COCO", "jpg") if source == "mscoco" else (source, "png")
    asked, noted = [], []
    for n, own in enumerate(votes, first):
        ids = {"question_id": 10 * n + 1, "image_id": n}
        offered = {"multiple_choices": choices} if choices else {}
        asked.append(ids | {"question": "What color is it?"} | offered)
        answers = [{"answer": vote, "answer_id": k} for k, vote in enumerate(own or (), 1)]
        kind = "yes/no" if own and own[0] in ("yes", "no") else "other"
        noted.append(ids | {"answers": answers, "answer_type": kind, "question_type": "what color"})
        if rooms[2] is not None:
            image = Path("vqa", rooms[2], split, f"{prefix}_{split}_{n:012}.{ending}")
            image.parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (8 + n, 8), COLORS[n % 3]).save(image)
    if any(votes):
        file = Path("vqa", rooms[1], f"{version}{source}_{split}_annotations.json")
        save(file, {"annotations": noted[::-1]})
    file = Path("vqa", rooms[0], f"{version}{task}_{source}_{split}_questions.json")
    return save(file, {"questions": asked})


def ten(*answers):
    return [[answer] * 10 for answer in answers]


def said(*answers):
    results = [{"question_id": 10 * n + 1, "answer": text} for n, text in enumerate(answers)]
    return save(Path("said.json"), results)


@pytest.mark.parametrize(
    ("reply", "votes", "ours", "official"),
    [
        ("Yes", ["yes"] * 10, 1, 0),
        (" yes\n", ["yes"] * 10, 1, 1),
        ("Yes", ["yes"] * 9 + ["no"], 1, 1),
        ("the Two dogs.", ["2 dogs"] * 2 + ["cats"] * 8, 0.6, 0.6),
        ("t shirt", ["t-shirt"] * 10, 1, 0),
        ("t shirt", ["t-shirt", "T shirt", "tshirt"] + ["top"] * 7, 0.6, 0.6),
        ("dont know", ["don't know"] * 3 + ["no"] * 7, 0.9, 0.9),
        ("im", ["i'm"] * 9 + ["no"], 0, 0),
        ("none", ["0"] + ["1"] * 9, 0.3, 0.3),
        ("1,000-2", ["10002"] * 9 + ["no"], 1, 1),
        ("1.5", ["15"] * 9 + ["no"], 0, 0),
        ("the", ["a"] * 9 + ["b"], 0, 1),
    ],
)
def test_only_the_official_figure_has_the_evaluators_quirks(reply, votes, ours, official):
    assert Consensus()([reply], [tuple(votes)]) == [pytest.approx(ours)]
    assert OfficialConsensus()([reply], [tuple(votes)]) == [pytest.approx(official)]


def test_each_score_is_the_official_evaluators(samples):
    shutil.unpack_archive(samples / "vqa-no-images.zip", "vqa")
    for file in Path("vqa").glob("*train*"):
        file.unlink()
    row = score(samples / "reference/vqa-results.json", suite="vqa").iloc[0]
    theirs = pd.read_csv(samples / "reference/vqa-scores.csv", dtype={"question_id": str})
    both = predictions().merge(theirs, on="question_id")
    assert (
        len(both) == 11_075 and (both.accuracy_official - both.official_accuracy).abs().max() < 1e-9
    )
    assert row.accuracy_official == pytest.approx(0.58168849) and row.accuracy > 0.6
    assert row.protocol is None and not row.comparable


@pytest.mark.parametrize(
    "layout",
    [
        {"rooms": ("", "", "")},
        {"rooms": ("Questions", "Annotations", "Images/mscoco"), "version": ""},
        {"rooms": ("Questions", "Annotations", "Images"), "version": "", "source": "abstract_v002"},
    ],
    ids=["in one folder", "as the evaluator has them", "abstract scenes"],
)
def test_each_layout_gives_each_question_its_image(sighted, layout):
    votes = [["red"] * 10, ["green"] * 2 + ["lime"] * 8, ["no"] * 10]
    file = write_split("val2014", votes, **layout)
    for path in ("vqa", file):
        row = run(sighted, suite=path).iloc[0]
        assert row.by_answer_type == pytest.approx({"other": 0.8, "yes/no": 0})
        assert row.by_question_type == pytest.approx({"what color": 1.6 / 3})


def test_a_folder_of_ones_own_with_votes_has_both_figures(tiles):
    tiles("data", 1, change=lambda n: {"question_id": 1, "answers": ["red"] * 10})
    row = score(said("Red"), suite="data").iloc[0]
    assert (row.accuracy, row.accuracy_official) == (1, 0)


def test_a_stray_label_does_not_hide_the_usual_one():
    write_split("val2014", [["yes"] * 8 + ["yes?", "true"]])
    assert score(said("A yes."), suite="vqa").accuracy[0] == 1


def test_pairs_and_answers_off_the_prior(harness):
    write_split("train2014", ten("red", "red", "blue"), first=10)
    write_split("val2014", [*ten("red", "blue", "green", "blue", "red"), ["red"] * 2 + ["tan"] * 8])
    save(Path("vqa/v2_mscoco_val2014_complementary_pairs.json"), [[1, 11], [31, 21], [41, 51]])
    file = said("red", "blue", "red", "blue", "red", "red")
    row = score(file, suite="vqa").iloc[0]
    assert row.pair_accuracy == 1 / 3 and row.off_prior_accuracy == pytest.approx(2.6 / 4)
    assert score(file, suite="vqa", limit=3).pair_accuracy[0] == 1
    printed = harness("score", file, "--suite", "vqa").out
    assert all(part in printed for part in ("Both of a pair", "Off the prior", "by answer_type"))
    assert audit("vqa").query("finding == 'answer balance'").of.sum() == 9


def test_a_multiple_choice_answer_is_the_likeliest_on_offer(constant):
    edition = {"version": "", "task": "MultipleChoice", "choices": ["tan", "blue", "grey"]}
    write_split("train2014", ten(*["red"] * 3, "gray", "gray", "blue"), first=10, **edition)
    write_split("val2014", ten("grey", "red"), rooms=("", "", ""), **edition)
    row = run("prior", suite="vqa").iloc[0]
    assert row.accuracy == row.accuracy_official == 0.5
    assert predict("prior", "a.json", suite="vqa").answer.tolist() == ["grey", "grey"]
    assert run(constant, suite="vqa", params={"word": "red"}).unanswered[0] == 1
    assert predict(constant, "b.json", suite="vqa").answer.tolist() == ["tan", "tan"]


def test_editions_in_one_folder_are_not_mixed(capsys):
    write_split("val2014", ten("yes"))
    earlier = write_split("val2014", ten("no"), version="")
    assert score(said("yes"), suite="vqa").accuracy[0] == 1
    assert f"Not read in {Path('vqa').resolve()}: {earlier.name}" in capsys.readouterr().err
    assert score(said("yes"), suite=earlier).accuracy[0] == 0


@pytest.mark.parametrize(("version", "quoted"), [("", True), ("v2_", False)])
def test_only_the_whole_of_version_1_has_quoted_rows(harness, monkeypatch, version, quoted):
    write_split("val2014", ten("yes"), version=version)
    assert "57.75" not in harness("score", said("yes"), "--suite", "vqa").out
    monkeypatch.setitem(folder._PUBLISHED, "validation", 1)
    printed = harness("score", "said.json", "--suite", "vqa").out
    assert ("57.75" in printed) == quoted == ("Not comparable" not in printed)


def test_run_writes_the_file_that_the_server_takes(harness, constant):
    write_split("train2014", ten("red", "red", "blue"), first=10)
    write_split("val2014", ten("blue"), first=20)
    write_split("test2015", [None] * 2, rooms=("", "", ""))
    write_split("test-dev2015", [None])
    assert harness("run", "prior", "--suite", "vqa", "--predictions", "all.json").code == 0
    assert json.loads(Path("all.json").read_text()) == json.loads(said("red", "red").read_text())
    predict(constant, "dev.json", suite="vqa:split=test-dev2015", params={"word": ""})
    assert json.loads(Path("dev.json").read_text()) == [{"question_id": 1, "answer": ""}]
    assert "--seeds would be" in harness("run", "prior", "--predictions=x.json", "--seeds=2").err
    assert "one method" in harness("run", "prior", "film", "--predictions=x.json").err


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("*questions*", '"question_id": 11', '"question_id": 1', "1 is used more than once"),
        ("*questions*", '"image_id": 1', '"image_id": null', "question 11: its image_id is None"),
        ("*questions*", "]}", "", "cut short"),
        ("*annotations*", '"answers"', '"votes"', "question 11: it has no 'answers'"),
        ("*annotations*", '"question_id": ', '"question_id": 9', "about none of the questions"),
    ],
)
def test_a_faulty_file_is_named(file, old, new, message):
    write_split("val2014", ten("yes", "no"))
    [path] = Path("vqa").glob(file)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"{path.name}.*{message}|{message}.*{path.name}"):
        audit("vqa")


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_bytes(b"\xff\xd8")])
def test_a_missing_or_damaged_image_is_named_before_training(harness, spoil):
    write_split("train2014", ten("red", "blue"), first=10, rooms=("", "", ""))
    write_split("val2014", ten("red", "blue"), rooms=("", "", ""))
    spoil(image := Path("vqa/val2014/COCO_val2014_000000000001.jpg"))
    outcome = harness("run", "cnn-lstm", "--suite", "vqa")
    assert outcome.code == 2 and str(image) in outcome.err and "Will train" not in outcome.err


def test_an_unknown_folder_is_told_the_formats():
    with pytest.raises(InputError, match=r"coco-qa, daquar.*vqa.*metadata\.jsonl"):
        audit(".")
