"""Published figures: reading tables of them, and finding the results that each compares with."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ...datasets.errors import InputError
from ...datasets.formats.tables import Record, column_name, read_records
from ...reports.results import AS_STORED, BY_ARITY, MEASURES
from ...reports.tables.cells import Line
from ...reports.tables.formats import records
from ..plugins.sources import ROOT
from ..system.progress import say

Files = str | Path | Sequence[str | Path]
PUBLISHED = ROOT / "datasets" / "published.csv"
_TEXTS = "suite", "protocol", "model", "source", "remark", "labels"  # any other column is a measure
_NUMBER = r"(\d+(?:[.,]\d+)?)\s*%?"
_FIGURE = re.compile(rf"{_NUMBER}(?:\s*(?:±|\+/?-)\s*{_NUMBER})?")
_NO_FIGURE = {None, "-", "–", "—", "n/a", "N/A", "NA"}
_HEADERS = {column_name(title): name for own in (MEASURES, BY_ARITY) for name, title in own.items()}


@dataclass(frozen=True)
class Quote:
    """One row of such a table."""

    file: Path
    place: str  # in the file, such as "line 7"
    suite: str  # a protocol, a suite's name or a path
    model: str
    source: str
    remark: str | None
    corrected: bool  # False: it was scored against the data set's own labels, as is usual
    figures: Mapping[str, str]  # percentages by measure, to the digits that were published

    def is_about(self, line: Line) -> bool:
        """A name means that suite with just those settings. A path means it however it is read."""
        if self.suite.lower() in (line["protocol"], line["suite"].lower()):
            return True
        if self.file == PUBLISHED:
            return False
        path = Path(self.suite).expanduser()
        places = {str((folder / path).resolve()) for folder in (Path.cwd(), self.file.parent)}
        return not places.isdisjoint([line["suite"], line["suite_title"]])

    def keys(self, line: Line) -> dict[str, str]:
        """For each measure that it could give, the key of the figure that compares with it."""
        if not self.corrected and line.get(f"accuracy{AS_STORED}") is not None:
            return {m: m + AS_STORED for m in MEASURES if line[m + AS_STORED] is not None}
        keys = [m for m in (*MEASURES, *line["metrics"]) if line[m] is not None]
        for key, accuracies in line.items():
            if key.startswith("by_") and accuracies:
                keys += (f"{key.removeprefix('by_')}:{value}" for value in accuracies)
        return {_measure(key): key for key in keys}

    def beside(self, line: Line) -> dict[str, Any]:
        """As the output holds it."""
        keys = self.keys(line)
        printed = {keys[name]: text for name, text in self.figures.items() if name in keys}
        return {
            "model": self.model,
            "source": self.source,
            "remark": self.remark,
            "figures": {key: round(_percentage(text) / 100, 12) for key, text in printed.items()},
            "printed": printed,
        }


def read_quotes(files: Files) -> list[Quote]:
    """Those that we ship, then the user's."""
    own = [files] if isinstance(files, str | Path) else files
    return [
        _quote(record, path)
        for path in dict.fromkeys([PUBLISHED, *(Path(file).expanduser() for file in own)])
        for record in read_records(path, [("suite", "protocol"), "model", "source"])
    ]


def with_quotes(table: pd.DataFrame, quotes: Iterable[Quote]) -> pd.DataFrame:
    """Quotes are a cell of each measured row, so that no program can take one for a result."""
    lines = records(table)
    cells: list[list[dict[str, Any]]] = [[] for _ in lines]
    unused: dict[str, str] = {}  # where each fault first shows
    for quote in quotes:
        about = [n for n, line in enumerate(lines) if quote.is_about(line)]
        for n in about:
            if (entry := quote.beside(lines[n]))["figures"]:
                cells[n].append(entry)
        if lines and quote.file != PUBLISHED:
            for reason in _why_unused(quote, [lines[n] for n in about], lines):
                unused.setdefault(reason, f"{quote.file}, {quote.place}")
    # No error, since one file may serve several suites and metrics.
    for reason, place in unused.items():
        say(f"{place}: {reason}.")
    return table.assign(quoted=pd.Series(cells, table.index, object))


def _why_unused(quote: Quote, about: Sequence[Line], every: Sequence[Line]) -> list[str]:
    if not about:
        suites = ", ".join(dict.fromkeys(line["suite"] for line in every))
        return [f"{quote.suite} is not quoted, since these results are on {suites}"]
    known = list(dict.fromkeys(name for line in about for name in quote.keys(line)))
    return [
        f"{name} is not quoted, since the measures here are {', '.join(known)}"
        for name in quote.figures
        if name not in known
    ]


def _quote(record: Record, path: Path) -> Quote:
    def fault(what: str) -> InputError:
        return InputError(f"{path}, {record.place}: {what}.")

    cells = {name: record.text(name, path) for name in record.values if name}
    suite, protocol, model, source, remark, labels = (
        cells.pop(name, None) or cells.pop(f"{name}s", None) for name in _TEXTS
    )
    if not ((suite := suite or protocol) and model and source):
        raise fault(
            f"the {'source' if suite and model else 'model' if suite else 'suite'} is empty"
        )
    if (labels := (labels or "stored").lower()) not in ("stored", "corrected"):
        raise fault(f"the labels are stored or corrected, not {labels!r}")

    figures: dict[str, str] = {}
    given = {name: text for name, text in cells.items() if text and text not in _NO_FIGURE}
    for name, text in given.items():
        found = _FIGURE.fullmatch(text)
        printed = found and " ± ".join(filter(None, found.groups())).replace(",", ".")
        if not printed or _percentage(printed) > 100:
            raise fault(
                f"the {name} is {text!r:.40}, not a percentage such as 89 or 76.0 ± 1.4. Every "
                f"column is a measure, except {', '.join(_TEXTS)}"
            )
        if (measure := _measure(name)) in figures:
            raise fault(f"two columns give the measure {measure}")
        figures[measure] = printed
    if not figures:
        raise fault(f"{model} has no figure. Give one in a column such as accuracy")
    if 0 < max(map(_percentage, figures.values())) <= 1 and "%" not in "".join(given.values()):
        raise fault("its figures look like fractions. Write 89 for 89%, or 0.89% if that is meant")
    return Quote(path, record.place, suite, model, source, remark, labels == "corrected", figures)


def _measure(header: str) -> str:
    """`Binary` is relational, and `Family: Query color` is family:query_color."""
    name = ":".join(map(column_name, re.split(r"_?:_?", header, maxsplit=1)))
    return _HEADERS.get(name, name)


def _percentage(printed: str) -> float:
    return float(printed.partition(" ")[0])
