import csv
import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from sortofclevr.harness import InputError, predictions, report, run
from sortofclevr.reports.tables.cells import percent

NAME, ANSWER = "a_b & <i>50%", "=1+1</script><img src=x>"
QUOTED = '="><i>\\bad{ $_'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    (out / "odd.py").write_text(
        "from sortofclevr.harness import Method\n"
        f"class Odd(Method):\n  name = {NAME!r}\n  note: str = ''\n"
        f"  def answer(self, batch): return [{ANSWER!r}] * len(batch.questions)\n"
        "class Odder(Odd):\n  name = '[=$x^2$ | \\\\input{x} ~#λ*'\n"
        "class Oddest(Odd):\n  name = '@SUM(A1)'\n",
        encoding="utf-8",
    )
    methods = [f"{out}/odd.py:{name}" for name in ("Odd", "Odder", "Oddest")]
    run(*methods, "cnn-lstm", "bayesian", limit=30, out=out)
    quote = {"suite": "standard", "model": QUOTED, "source": ANSWER, "remark": NAME, "binary": 71}
    (out / "theirs.json").write_text(json.dumps([quote]), encoding="utf-8")
    return report(out, baseline="cnn-lstm", quoted=out / "theirs.json").parent


def need(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def test_the_page_needs_no_other_file(folder):
    page = (folder / "index.html").read_text(encoding="utf-8")
    assert "<i>" not in page and "<img src=x>" not in page
    assert {source[:5] for source in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:"}
    for name in ("learning-curves", "accuracy-against-time"):
        assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (folder / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def browse(folder, script):
    """The page as it stands after the script has run in it."""
    page = Path("page.html").resolve()
    page.write_bytes((folder / "index.html").read_bytes() + f"<script>{script}</script>".encode())
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
    flags += ["--disable-component-update", "--disable-sync", "--disable-quic"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [need("chromium"), *flags, f"--user-data-dir={page.parent}/profile", "--dump-dom"]
    return subprocess.check_output([*command, page.as_uri()], text=True, timeout=120)


def test_the_chart_ranks_and_the_tables_sort_in_a_browser(folder):
    script = """
      const all = (selector, within = document) => [...within.querySelectorAll(selector)];
      const texts = (selector, within) => all(selector, within).map((cell) => cell.textContent);
      function sorted(title) {
        const header = all("thead th").find((cell) => cell.textContent === title);
        header.click();
        return texts("td:first-child", header.closest("table"));
      }
      const chart = () => texts(".ranking:not([hidden]) .name");
      const seen = { opening: chart(), down: sorted("Relational"), up: sorted("Relational") };
      all(".tabs button")[0].click();
      const amounts = ["90 ms‡", "2.0 min", "7,200,000", "−0.25", "< 0.001"].map(amount);
      document.body.textContent = JSON.stringify({ ...seen, overall: chart(), amounts });
    """
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", browse(folder, script))[1]))
    assert seen["opening"][:3] == ["bayesian", "cnn-lstm", f"{QUOTED} (quoted)"]
    assert len(seen["overall"]) == len(seen["opening"]) - 1
    assert seen["down"][:2] == ["bayesian", "cnn-lstm"]
    assert seen["up"][-3:] == ["cnn-lstm", "bayesian", f"{QUOTED} [1]"]
    assert seen["amounts"] == pytest.approx([0.09, 120, 7_200_000, -0.25, 0.0005])


def test_blind_methods_have_no_say_in_which_questions_are_easy(folder):
    said = predictions(folder.parent).query("label in ('bayesian', 'cnn-lstm')")
    easy = said.groupby("question_id").correct.all().sum()
    page = re.sub("<.*?>", " ", (folder / "index.html").read_text(encoding="utf-8"))
    assert easy > 500 and re.search(rf" all +600 +{easy} \(", page)


def test_the_gallery_filters_in_a_browser_and_shows_text_as_text(folder):
    script = """
      document.querySelector(".family").value = "count";
      document.querySelector(".method").value = "2";
      document.querySelector("section").dispatchEvent(new Event("change"));
    """
    shown = browse(folder, script)
    cards = re.findall(r"<article.*?</article>", shown)
    assert len(cards) >= 8
    for card in cards:
        assert "how many" in card.lower() and 'src="data:image/png' in card
        assert html.escape(NAME) in card and html.escape(ANSWER) in card


@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_the_latex_compiles_and_keeps_names(folder, packages):
    table = (folder / "table.tex").read_text(encoding="utf-8")
    assert r"a\_b \& \textless{}i\textgreater{}50\%" in table and r"\toprule" in table
    assert r"\emph{Quoted, not measured here}" in table and r"\textbackslash{}bad\{ \$\_" in table
    document = (
        rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}"
        + f"\n{table}"
        + r"\end{document}"
    )
    Path("paper.tex").write_text(document, encoding="utf-8")
    done = subprocess.run(
        [need("pdflatex"), "-halt-on-error", "paper.tex"],
        capture_output=True,
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode == 0, done.stdout[-800:]
    assert "graphicx" not in packages or b"Overfull" not in done.stdout


def test_no_cell_of_a_csv_file_is_a_formula(folder):
    cells = set()
    for name in ("table.csv", "gallery.csv"):
        with (folder / name).open(encoding="utf-8", newline="") as file:
            cells |= {cell for row in csv.reader(file) for cell in row}
    assert {NAME, f"'{ANSWER}", "'@SUM(A1)"} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))]


def test_the_report_is_rewritten_only_when_results_change(constant):
    run(constant, limit=2)
    written = report().stat().st_mtime_ns
    run(constant, limit=2)
    assert report().stat().st_mtime_ns == written
    run(constant, limit=3)
    assert report().read_text(encoding="utf-8").count("<section") == 2
    assert not Path("runs/report/gallery.csv").exists()


def test_a_near_miss_is_never_rounded_up_to_perfect():
    assert [percent(x) for x in (1, 39_999 / 40_000, 0.5)] == ["100.00", "99.99", "50.00"]


def test_a_file_that_the_report_did_not_write_is_never_replaced(constant):
    run(constant, limit=2)
    Path("paper").mkdir()
    Path("paper/table.tex").write_text("mine")
    with pytest.raises(InputError, match=r"overwrite table\.tex"):
        report(out="paper")
    edited = report().with_name("table.md")
    edited.write_text("mine")
    run(constant, limit=3)
    with pytest.raises(InputError, match=r"overwrite table\.md"):
        report()
    assert edited.read_text() == Path("paper/table.tex").read_text() == "mine"
    assert not Path("paper/index.html").exists()


def test_two_versions_of_a_data_set_never_share_a_table(tiles, sighted, constant):
    tiles("data", 6)
    run(constant, suite="data")
    tiles("data", 6, change=lambda n: {"answer": "red"})
    run(sighted, suite="data")
    tables = report().with_name("table.md").read_text(encoding="utf-8").split("Accuracy (%)")[1:]
    found = [("earlier version" in text, "Constant" in text, "Sighted" in text) for text in tables]
    assert found == [(True, True, False), (False, False, True)]
