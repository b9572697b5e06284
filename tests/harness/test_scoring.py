import json
from pathlib import Path

import pytest

from sortofclevr.datasets.sort_of_clevr.suites import Standard
from sortofclevr.harness import InputError, predictions, results, run, score

SUITE = Standard()
TRUTH = [SUITE.task.answers[n] for n in SUITE.questions.answers[:40]]
TEXTS = SUITE.questions.texts[:40]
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
        (CLEAN.replace("\n7,", '\n7,"'), "line 9: a stray quote"),
        (CLEAN.replace("\n7,", '\n7,"').replace("\n10,", '"\n10,'), "line 9: a stray quote"),
        (json.dumps(ENTRIES).replace("tell", "\\ud83d", 1), "entry 1: .* middle of a character"),
    ],
    ids=lambda value: value[-20:],
)
def test_faulty_files_are_refused_and_store_nothing(text, message):
    with pytest.raises(InputError, match=message):
        scored(text)
    assert not list(Path().rglob("*.parquet"))


def table(**columns):
    rows = zip(range(40), *columns.values(), strict=True)
    return "\n".join("\t".join(map(str, row)) for row in [("question_id", *columns), *rows])


WRONG = ["yes" if answer != "yes" else "no" for answer in TRUTH]


@pytest.mark.parametrize(
    "columns",
    [
        {"answer": TRUTH, "prediction": WRONG},
        {"Predicted Answer": WRONG, "answer": TRUTH, "response": TRUTH},
        {"gt_answer": TRUTH, "answer": WRONG, "text": TRUTH},
        {"prompt": [f"<image> {text} Be brief." for text in TEXTS], "text": WRONG},
    ],
    ids=lambda columns: " ".join(columns),
)
def test_the_truth_is_never_scored_as_the_prediction(columns):
    assert scored(table(**columns)).accuracy == 0


@pytest.mark.parametrize("other", ["response", "my_model"])
def test_two_columns_that_could_be_the_prediction_are_refused_until_one_is_named(other):
    text = table(answer=TRUTH, seed=[1] * 40, **{other: WRONG})
    with pytest.raises(InputError, match=f"its answer or its {other} column"):
        scored(text)
    assert [scored(text, column=name).accuracy for name in ("answer", other)] == [1, 0]


def test_answers_to_other_questions_are_refused():
    assert scored(table(question=[text.upper() for text in TEXTS], answer=TRUTH)).accuracy == 1
    with pytest.raises(InputError, match="questions are not the suite's"):
        scored(table(question=TEXTS[::-1], answer=TRUTH))


def test_two_files_of_one_name_are_two_rows_and_a_file_replaces_only_itself():
    for folder, answers in [("a", WRONG), ("b", WRONG), ("a", TRUTH)]:
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "said.tsv").write_text(table(answer=answers))
        score(f"{folder}/said.tsv", limit=2)
    assert results().set_index("label").accuracy.to_dict() == {"said": 1, "b/said": 0}


def test_seeds_with_different_gaps_make_one_row():
    for seed in range(3):
        lines = table(answer=TRUTH).splitlines()[: 41 - 4 * seed]
        scored("\n".join(lines), name="m", seed=seed, allow_missing=True)
    [row] = results().itertuples()
    assert (row.label, row.seeds, row.accuracy) == ("m (12 missing)", 3, pytest.approx(0.9))


def test_a_reply_of_several_lines_is_one_cell():
    reply = '"<think>Hmm, a square,\nor not.' + "." * 200_000 + '</think>\n{}"'
    assert scored(table(answer=[reply.format(answer) for answer in TRUTH])).accuracy == 1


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
