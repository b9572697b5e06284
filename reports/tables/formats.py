"""Tables as Markdown, LaTeX, CSV and JSON. Whatever a user wrote stays text in each."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import pandas as pd
from tabulate import tabulate

MISSING = "–"
QUOTED = "Quoted, not measured here"


@dataclass(frozen=True)
class Table:
    """Plain text, ready to show."""

    caption: str
    headers: Sequence[str]
    cells: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    headings: Mapping[int, str] = field(default_factory=dict)  # each stands above that row
    quoted: Sequence[Sequence[str]] = ()  # rows of other people's figures, which come last

    def rows(self) -> Iterator[tuple[str | None, Sequence[str]]]:
        """Measured and quoted, each with any heading that stands above it."""
        headings = {**self.headings, len(self.cells): QUOTED}
        return ((headings.get(n), row) for n, row in enumerate([*self.cells, *self.quoted]))

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold figures, and so are aligned on the right."""
        figure = re.compile(rf"{MISSING}|[<+−]? ?\d[^a-zA-Z]*(\w|ms|min|MB)?[‡*]?")
        columns = range(len(self.headers))
        return [all(figure.fullmatch(row[n]) for row in self.cells) for n in columns]


def render(
    frame: pd.DataFrame, tables: Callable[[pd.DataFrame], Sequence[Table]], format: str
) -> str:
    """JSON and CSV hold the whole frame; Markdown and LaTeX, the tables made from it."""
    if format == "json":
        return json.dumps(records(frame), indent=2, allow_nan=False)
    if format == "csv":
        return csv(frame)
    return "\n\n".join(map({"markdown": markdown, "latex": latex}[format], tables(frame)))


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Plain values, with None wherever there is no figure."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list):
            return [plain(item) for item in value]
        missing = value is pd.NA or (isinstance(value, float) and not math.isfinite(value))
        return None if missing else value

    return plain(frame.to_dict("records"))


def csv(frame: pd.DataFrame) -> str:
    def cell(value: Any) -> Any:
        if isinstance(value, dict | list):
            return json.dumps(value)
        # A spreadsheet would run it as a formula; the apostrophe is its own mark for text.
        if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
            return f"'{value}"
        return value

    rows = [[cell(value) for value in line.values()] for line in records(frame)]
    safe = pd.DataFrame(rows, columns=[cell(name) for name in frame.columns], dtype=object)
    return safe.to_csv(index=False, lineterminator="\n").removesuffix("\n")


def markdown(table: Table) -> str:
    def escape(text: str) -> str:
        special = r"[\\|*`]|<(?=[^ ])|&(?=#?\w+;)|\](?=\()|(?<!\w)_|_(?!\w)"
        return re.sub(special, r"\\\g<0>", " ".join(text.split()))

    rows, blank = [], [""] * len(table.headers)
    for heading, row in table.rows():
        if heading:
            rows += [blank] * bool(rows) + [[f"**{escape(heading)}**", *blank[1:]]]
        rows.append([escape(cell) for cell in row])
    body = tabulate(
        rows,
        [escape(header) for header in table.headers],
        tablefmt="pipe",
        colalign=["right" if numeric else "left" for numeric in table.numeric]
        if table.cells
        else None,
        disable_numparse=True,
    )
    notes = "\n".join(f"- {escape(note)}" for note in table.notes)
    return "\n\n".join(filter(None, [escape(table.caption), body, notes]))


LETTERS_IN_A_LINE = 84  # of a table in LaTeX's `article`
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # after \\ it would begin an optional argument
        "*": "{*}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "−": "$-$",
        "–": "--",
        "†": r"$^\dagger$",
        "‡": r"$^\ddagger$",
    }
)


def _stacked(row: Sequence[str]) -> list[Sequence[str]]:
    """A narrower row: any interval goes on a line of its own, under its figure."""
    parts = [re.split(r" (?=\[[\d.]+, [\d.]+\]$)", cell) for cell in row]
    return list(zip_longest(*parts, fillvalue=""))


def latex(table: Table) -> str:
    """Needs only booktabs. Where graphicx is loaded, a wide table shrinks to the line."""

    def escape(text: str) -> str:
        # pdfLaTeX stops at a letter outside Latin-1, so such a one is written as its code point.
        text = " ".join(text.split()).translate(_LATEX)
        return re.sub(r"[^\x20-\x7e\xc0-\xff]", lambda m: f"(U+{ord(m[0]):04X})", text)

    def line(cells: Sequence[str]) -> str:
        return "    " + " & ".join(map(escape, cells)) + r" \\"

    rows = [table.headers, *table.cells, *table.quoted]
    wide = sum(max(map(len, column)) for column in zip(*rows, strict=True)) > LETTERS_IN_A_LINE
    body = []
    for heading, row in table.rows():
        if heading:
            body += [r"    \midrule"] * bool(body)
            body.append(rf"    \multicolumn{{{len(row)}}}{{l}}{{\emph{{{escape(heading)}}}}} \\")
        body += map(line, _stacked(row) if wide else [row])
    columns = "".join("r" if numeric else "l" for numeric in table.numeric)
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}; with graphicx too, it shrinks to fit the line.",
            r"\begin{table}",
            r"  \centering\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"  \caption{{{escape(' '.join([table.caption, *table.notes]))}}}",
            r"  \providecommand{\resizebox}[3]{#3}",
            r"  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"  \begin{{tabular}}{{{columns}}}",
            r"    \toprule",
            line(table.headers),
            r"    \midrule",
            *body,
            r"    \bottomrule",
            r"  \end{tabular}}",
            r"\end{table}",
        ]
    )
