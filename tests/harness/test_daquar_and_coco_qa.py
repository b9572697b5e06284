"""DAQUAR's and COCO-QA's files, set accuracy and WUPS."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from sortofclevr.datasets.metrics import wordnet
from sortofclevr.harness import InputError, audit, export, predict, predictions, run, score
from sortofclevr.harness.running.opening import open_suite
from sortofclevr.harness.running.store import Store

TRAIN = "what is the image7 made of in the image7 ?\nwall, table_lamp\n"
TEST = """\
what is on the desk in the image1 ?
table_lamp
what is in the corner of the image2 ?
table, chair
what is by the wall in the image1 ?
chair
what is there in the image3 ?
table, lamp
"""
# Each noun's parent. So a table and a chair are 2·3 / (4 + 4) alike, and either and a wall 2·2 / 7.
NOUNS = {
    **{"entity": None, "thing": "entity", "wall": "thing", "furniture": "thing"},
    **{"table": "furniture", "chair": "furniture", "shelf": "furniture", "armchair": "chair"},
    **{"easy_chair": "armchair", "two": "entity", "three": "entity"},
}


@pytest.fixture
def installed(monkeypatch):
    """Gives NLTK a data folder with no WordNet in it. Calling this writes a tiny one."""
    folder = Path("nltk_data/corpora/wordnet").resolve()
    monkeypatch.setattr(pytest.importorskip("nltk").data, "path", [str(folder.parents[1])])

    def install():
        at = {noun: f"{n:08}" for n, noun in enumerate(NOUNS)}
        up = {noun: f"001 @ {at[top]} n 0000" if top else "000" for noun, top in NOUNS.items()}
        folder.mkdir(parents=True)
        (folder / "index.noun").write_text("".join(f"{n} n 1 1 @ 1 0 {at[n]}  \n" for n in at))
        (folder / "data.noun").write_text("".join(f"{at[n]} 03 n 01 {n} 0 {up[n]} |\n" for n in at))
        (folder / "noun.exc").write_text("shelves shelf\n")

    wordnet.nouns.cache_clear()
    yield install
    wordnet.nouns.cache_clear()


def write(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(text.encode())
    return folder


def daquar(change=str):
    return write("daquar", {"qa.894.raw.train.txt": TRAIN, "qa.894.raw.test.txt": change(TEST)})


def coco_qa(change=str):
    files = {
        "questions": "how many cats\nwhat is the color of it\nwhat is it\n",
        "answers": "two\nred\nchair\n",
        "img_ids": "{0}2\n{0}0\n{0}2\n",
        "types": "1\n2\n0\n",
    }
    for n, split in enumerate(["train", "test"], 1):
        write(f"coco/{split}", {f"{name}.txt": change(t.format(n)) for name, t in files.items()})
    return "coco"


def scores(suite, *answers):
    pd.DataFrame({"answer": answers}).to_csv("said.csv", index_label="question_id")
    row = score("said.csv", suite=suite).iloc[0]
    return row, predictions().sort_values("question_id")


def test_daquar_hides_the_images_names_and_learns_every_item():
    suite = open_suite(daquar(), Store.at("runs"))
    assert suite.task.photographs and suite.task.answers == ("table_lamp", "wall")
    assert suite.training_texts() == ["what is the image made of ?"]
    assert suite.questions.texts[2] == "what is in the corner of the image ?"
    assert suite.questions.references[2] == ("table", "chair") and suite.protocol is None


@pytest.mark.parametrize(
    ("replies", "right"),
    [
        (["table_lamp", "chair,table", "chair, chair", "lamp, table"], [1, 1, 1, 1]),
        (["A table lamp.", "Table and chair", "It is a chair.", "Table, lamp."], [1, 1, 1, 1]),
        (["table, lamp", "table", "chair, pouffe", "table_lamp"], [0, 0, 0, 0]),
        (["", "<think>hm, lamp</think>Answer: chair, table", ",", "lamp"], [0, 1, 0, 0]),
    ],
)
def test_a_set_is_right_with_every_item_and_no_other(replies, right):
    row, frame = scores(daquar(), *replies)
    assert frame.accuracy.tolist() == right and frame.truth.iloc[1] == "table, chair"
    assert row.accuracy_single == (right[0] + right[2]) / 2


def test_wups_follows_its_definition(installed):
    installed()
    _, frame = scores(daquar(), "table", "shelves, wall", "easy chairs", "lamp, table")
    assert frame.wups_0_0.tolist() == pytest.approx([0, 3 / 4 * 4 / 7, 8 / 10, 1])
    assert frame.wups_0_9.tolist() == pytest.approx([0, 3 / 40 * 4 / 70, 8 / 100, 1])
    assert wordnet.nouns().similarity("armchair", "easy_chair") == 10 / 11


def test_without_wordnet_the_rest_is_printed(installed, harness):
    outcome = harness("run", "prior", "question-prior", "--suite", daquar())
    assert outcome.code == 0 and "accuracy_single" in outcome.out and "wups" not in outcome.out
    assert outcome.err.count("python -m nltk.downloader wordnet") == 1
    with pytest.raises(InputError, match="wups_0_9 needs WordNet"):
        run("prior", limit=1, metrics="wups-0-9")
    installed()
    assert "wups_0_9" in harness("run", "prior", "--suite", "daquar").out


def test_each_score_is_that_of_daquars_authors(samples):
    if command := wordnet.how_to_install():
        pytest.skip(f"WordNet is not there: {command}")
    theirs = pd.read_csv(samples / "reference/daquar-scores.csv")
    text = shutil.copytree(samples / "daquar", "text", ignore=shutil.ignore_patterns("images"))
    row, ours = scores(text, *theirs.predicted)
    ours = ours.set_index(ours.question_id.astype(int)).sort_index()
    for name in ("accuracy", "wups_0.9", "wups_0.0"):
        assert ours[name.replace(".", "_")].tolist() == pytest.approx(
            theirs[name].tolist(), abs=1e-6
        )
    assert {"accuracy_single": 0.293} in [quote["figures"] for quote in row.quoted]


def test_an_exported_set_is_not_taken_for_alternatives():
    write("daquar", {"qa.894.raw.test.txt": "in image1 ?\ntable, chair\n" * 2})
    Image.new("RGB", (8, 8)).save("daquar/image1.png")
    assert scores(export("daquar", "copy"), "table", "table, chair")[1].accuracy.tolist() == [0, 1]
    assert Path(audit("daquar").picture.dropna().iloc[0]).is_file()


def test_triples_are_the_same_questions():
    write("later", {"qa.894.raw.test.format_triple": "what is it ?\nlamp, table\nimage12\n"})
    write("first", {"qa.894.raw.test.txt": "what is it in the image12 ?\nlamp, table\n"})
    assert len({open_suite(name, Store.at("runs")).digest for name in ("later", "first")}) == 1


def test_coco_qa_keeps_its_own_words_and_families(installed):
    installed()
    row, frame = scores(coco_qa(), "Three", "red", "tables")
    assert row.by_family == {"number": 0, "color": 1, "object": 0}
    assert frame.truth.tolist() == ["two", "red", "chair"] and frame.wups_0_0.iloc[2] == 3 / 4
    assert predict("question-prior", "a.csv", suite="coco").answer[0] == "two"


def test_the_whole_of_coco_qa_has_quoted_rows(samples, harness):
    shutil.unpack_archive(samples / "coco-qa.zip", "coco")
    shutil.rmtree("coco/train")
    answers = pd.read_csv("coco/test/answers.txt", names=["answer"])
    answers.to_csv("said.csv", index_label="question_id")
    printed = harness("score", "said.csv", "--suite", "coco", "--no-report").out
    assert all(figure in printed for figure in ("100.00 [", "61.6", "45.34"))


def test_images_are_found_in_any_folder_case_and_type(sighted):
    write("coco/test", {"questions.txt": "a\nb", "answers.txt": "red\nblue", "img_ids.txt": "7\n9"})
    write("daquar", {"qa.894.raw.test.txt": "in image7 ?\nred\nin image9 ?\nblue"})
    for name, color in {
        "coco/images/val2014/COCO_val2014_000000000007.jpg": "red",
        "coco/train2017/000000000009.jpg": "blue",
        "daquar/nyu_depth_images/image7.png": "red",
        "daquar/IMAGE9.JPG": "blue",
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8), color).save(name)
    assert run(sighted, suite=["coco", "daquar"]).accuracy.tolist() == [1, 1]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", " \r").rstrip(),
        lambda text: "\n" + text.replace("\n", "\n\n"),
        str.upper,
    ],
    ids=["Windows", "old Macs", "empty lines", "capitals"],
)
def test_files_score_the_same_however_they_are_saved(change):
    assert scores(daquar(change), "table lamp", "chair, table", "chair", "x")[0].accuracy == 3 / 4
    assert scores(coco_qa(change), "2", "red", "x")[0].accuracy == 2 / 3


@pytest.mark.parametrize(
    ("make", "old", "new", "message"),
    [
        (daquar, "table, chair\n", "", r"test\.txt, line 3: expected a question"),
        (daquar, "table, lamp\n", "", r"test\.txt, line 7: expected a question"),
        (coco_qa, "red\n", "", "answers.txt 2, img_ids.txt 3"),
        (coco_qa, "1\n2\n0", "1\n5\n0", r"types\.txt, line 2: '5' is not 0, 1, 2 or 3"),
    ],
)
def test_a_faulty_line_is_named(make, old, new, message):
    with pytest.raises(InputError, match=message):
        audit(make(lambda text: text.replace(old, new)))
