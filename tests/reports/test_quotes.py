import io
import json
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from sortofclevr.datasets.formats.clevr import folder as clevr
from sortofclevr.harness import InputError, report, results, run, score

HEADER = "suite,model,source,"


def quoting(text):
    Path("theirs.csv").write_text(text, encoding="utf-8")
    return "theirs.csv"


def cells(printed, start):
    """Of each row of the Markdown tables that starts so."""
    rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in printed.splitlines())
    return [row for row in rows if row and row[0].startswith(start)]


def test_published_figures_stand_under_the_scores_as_stored_and_are_no_rows(harness, constant):
    command = "run", constant, "--suite", "community", "--limit", 2, "--no-report"
    corrected, stored = harness(*command).out.split("community, as stored")
    assert "Quoted" not in corrected and "given the one-hot question" in stored
    assert stored.index("Constant") < stored.index("Quoted") < stored.index("Relation Network")
    assert cells(stored, "Method")[0][1:] == ["Unary", "Binary", "Ternary"]
    assert cells(stored, "Relation Network")[0][1:] == ["99", "89", "–"]
    assert cells(stored, "Transformer")[0][1:] == ["97.75 ± 0.83", "76.00 ± 1.41", "57.25 ± 1.30"]

    [row] = harness(*command, "--format", "json").rows
    figures = {"non_relational_as_stored": 0.99, "relational_as_stored": 0.89}
    assert row["protocol"] == "community" and row["quoted"][0]["figures"] == figures
    table = pd.read_csv(io.StringIO(harness(*command, "--format", "csv").out))
    assert table.label.tolist() == ["Constant"] and json.loads(table.quoted[0]) == row["quoted"]


def test_a_users_figures_follow_a_path_a_tag_and_a_metric(harness, tiles, sighted):
    tiles("data", 6, change=lambda n: {"family": ["Big one", "small"][n % 2]})
    columns = "Overall,same set,Family: big one,acuracy\n"
    file = quoting(f"{HEADER}{columns}data,Old,Doe,51.5,7 +/- 2,12%,3\nstandard,Else,Doe,9\n")
    outcome = harness("run", sighted, "--suite", "data", "--metric", "same-set", "--quoted", file)
    assert cells(outcome.out, "Old") == [["Old [1]", "51.5", "7 ± 2"], ["Old [1]", "12", "–"]]
    assert "[1] Doe." in outcome.out and "Else" not in outcome.out
    assert "line 2: acuracy is not quoted" in outcome.err
    assert "line 3: standard is not quoted" in outcome.err
    assert "Old [1]" in Path("runs/report/index.html").read_text(encoding="utf-8")
    assert "Old [1]" not in report().read_text(encoding="utf-8")


def test_a_name_means_the_suite_with_just_those_settings(constant):
    file = quoting(f"{HEADER}accuracy\nspeckle,Usual,Doe,5\nspeckle:severity=0.5,Mild,Doe,6\n")
    table = run(constant, suite=["speckle", "speckle:severity=0.5"], limit=1, quoted=file)
    assert [[quote["model"] for quote in own] for own in table.quoted] == [["Usual"], ["Mild"]]


def test_figures_on_corrected_labels_say_so(constant):
    run(constant, suite="community", limit=1)
    file = quoting(f"{HEADER}labels,binary\ncommunity,A,Doe,,5\ncommunity,B,Doe,corrected,6\n")
    own = [quote["figures"] for quote in results(quoted=[file]).quoted[0][-2:]]
    assert own == [{"relational_as_stored": 0.05}, {"relational": 0.06}]


@pytest.mark.parametrize(
    ("stem", "size", "quoted"), [("val", 3, [0.977]), ("val", 2, []), ("valA", 3, [])]
)
def test_only_a_whole_official_split_is_clevrs_protocol(monkeypatch, stem, size, quoted):
    monkeypatch.setitem(clevr._OFFICIAL, "val", (1, 3))
    asked = {"image_filename": "CLEVR_val_000000.png", "question": "Any cubes?", "answer": "yes"}
    Path("data").mkdir()
    Path(f"data/CLEVR_{stem}_questions.json").write_text(json.dumps({"questions": [asked] * size}))
    Path("said.csv").write_text("question_id,answer\n0,yes")
    [own] = score("said.csv", suite="data", allow_missing=True).quoted
    assert [quote["figures"]["accuracy"] for quote in own if quote["model"] == "FiLM"] == quoted


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("suite,model,accuracy\nstandard,A,5", "no header row with the columns suite and model"),
        (f"{HEADER}accuracy\nstandard,A,,5", "line 2: the source is empty"),
        (f"{HEADER}accuracy\nstandard,A,Doe,", "A has no figure"),
        (f"{HEADER}accuracy\nstandard,A,Doe,0.89", "look like fractions"),
        (f"{HEADER}accuracy\nstandard,A,Doe,about 9", "'about 9', not a percentage"),
        (f"{HEADER}year,accuracy\nstandard,A,Doe,2017,5", "the year is '2017'"),
        (f"{HEADER}binary,relational\nstandard,A,Doe,5,6", "two columns give"),
        (f"{HEADER}labels,accuracy\nstandard,A,Doe,ours,5", "stored or corrected"),
    ],
)
def test_a_bad_file_is_refused_before_any_work(constant, text, message):
    with pytest.raises(InputError, match=message):
        run(constant, quoted=quoting(text))
    assert not Path("runs/results").exists()


def test_a_table_with_seeds_and_quotes_fits_a_latex_page_unshrunk(harness, constant):
    options = "--suite", "community", "--limit", 2, "--seeds", 2, "--format", "latex", "--no-report"
    tables = harness("run", constant, *options).out.split("\n\n")
    assert r"Transformer {[}2] & 97.75 $\pm$ 0.83" in tables[1]
    document = [r"\documentclass{article}\usepackage{booktabs}\begin{document}", *tables[:2]]
    Path("paper.tex").write_text("\n".join([*document, r"\end{document}"]), encoding="utf-8")
    program = shutil.which("pdflatex") or pytest.skip("pdflatex is not installed")
    log = subprocess.check_output([program, "-halt-on-error", "paper.tex"], input=b"")
    assert b"Overfull" not in log
