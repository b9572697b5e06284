"""What the commands share: options, and the printing of results."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ...datasets.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


class Format(StrEnum):
    markdown = "markdown"
    latex = "latex"
    csv = "csv"
    json = "json"


FormatOption = Annotated[Format, Option(case_sensitive=False, help="How to print the results.")]
Device = Annotated[str, Option(help="cpu, cuda or cuda:N; auto is CUDA when present.")]
Out = Annotated[Path, Option(metavar="DIR", help="Where results and weights are stored.")]
Baseline = Annotated[
    str | None, Option(metavar="METHOD", help="Add paired differences from this method.")
]
SuiteOption = Annotated[str, Option(metavar="NAME|PATH", help="A suite, a world, or a path.")]
Suites = Annotated[
    list[str] | None, Option(metavar="NAME|PATH", help="Default: standard. Repeatable.")
]
Metrics = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Also score by this: a name, or file.py:Class. Repeatable."),
]
Quoted = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="Published figures to print under the results. Repeatable."),
]
MethodName = Annotated[str, Argument(metavar="METHOD", help="A name, or file.py:Class.")]
Budget = Annotated[str, Option(help="quick, standard or paper.")]
TrainOn = Annotated[
    str | None, Option(metavar="SUITE", help="Train on another suite than the one tested.")
]
Limit = Annotated[int | None, Option(metavar="IMAGES", help="Use only the first images.")]
DataSeed = Annotated[int | None, Option(help="Redraw the test split.")]
Report = Annotated[bool, Option(help="Also bring the HTML report up to date.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=V1,V2", help="Set a parameter; a comma list sweeps it."),
]


def parse(settings: list[str] | None) -> dict[str, list[str]]:
    params: dict[str, list[str]] = {}
    for setting in settings or []:
        key, equals, text = setting.partition("=")
        if not equals:
            raise InputError(f"Write --set as KEY=VALUE or KEY=V1,V2, not {setting!r}.")
        values = [
            value.replace("\0", ",").strip() for value in text.replace("\\,", "\0").split(",")
        ]
        params.setdefault(key.strip(), []).extend(values)
    return params


def emit(frame: "pd.DataFrame", tables: Any, format: Format) -> None:
    from ...reports.tables.formats import render

    typer.echo(render(frame, tables, format))
