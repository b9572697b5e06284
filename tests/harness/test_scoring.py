import json
from pathlib import Path

import pytest

from sortofclevr.datasets.suites import Standard
from sortofclevr.harness import InputError, predictions, results, run, score

SUITE = Standard()
TRUTH = [SUITE.task.answers[n] for n in SUITE.questions.answers[:40]]
ROWS = list(enumerate(["I cannot tell"] * 4 + TRUTH[4:]))
CLEAN = "question_id,answer\n" + "".join(f"{n},{answer}\n" for n, answer in ROWS)
ENTRIES = [{"question_id": n, "answer": int(a) if a.isdigit() else a} for n, a in ROWS]


def scored(text, **options):
    Path("mine.txt").write_bytes(text.encode())
    return score("mine.txt", limit=2, **options).iloc[0]


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,\n"),
    "capitals": CLEAN.upper(),
    "title row": "My model, run 3\n\n" + CLEAN,
    "spreadsheet numbers": CLEAN.replace(",", ".0, ").replace("question_id.0", "Question ID"),
    "reordered": "answer,x,question_id\n" + "".join(f"{a},7,{n}\n" for n, a in ROWS[::-1]),
    "JSON Lines": "\n".join(map(json.dumps, ENTRIES)),
    "VQA JSON": json.dumps(ENTRIES, indent=1),
}


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them_score_the_same(form):
    row = scored(FORMS[form])
    assert (row.method, row.questions, row.accuracy, row.unanswered) == ("mine", 40, 0.9, 0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "99999,yes\n", r"1 unknown question_id \(99999\)"),
        (CLEAN + "7,yes\n", r"1 repeated question_id \(7\)"),
        (CLEAN.rpartition("38,")[0], r"2 missing question_id \(38, 39\)"),
        (CLEAN + "41,No, it is not\n", "line 42"),
        (CLEAN.replace("answer", "output"), "no header row"),
        (json.dumps(ENTRIES)[:-9], "cut short"),
        ('[{"question_id": 0}]', "entry 1: there is no answer"),
        ("question_id,answer\n", "no rows"),
    ],
    ids=lambda value: value[-20:],
)
def test_faulty_files_are_refused_and_store_nothing(text, message):
    with pytest.raises(InputError, match=message):
        scored(text)
    assert not list(Path().rglob("*.parquet"))


def test_a_partial_file_is_marked_and_its_gaps_are_wrong():
    row = scored(CLEAN.rpartition("38,")[0], allow_missing=True)
    assert (row.label, row.accuracy) == ("mine (2 missing)", 0.85)


def test_a_scored_file_is_an_ordinary_row(harness):
    run("cnn-lstm", limit=2)
    scored(CLEAN)
    assert harness("score", "mine.txt", "--limit", 2, "--seed", 1).code == 0
    table = results(baseline="cnn-lstm").set_index("label")
    assert table.seeds["mine"] == 2 and table.accuracy_difference["mine"] < 0
    assert predictions().query("label == 'mine'").text.iloc[0] == "I cannot tell"
    assert "I cannot tell" in Path("runs/report/index.html").read_text(encoding="utf-8")
