"""The command line. Each command is a thin call to a public function."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from .. import harness as api
from ..datasets.errors import InputError
from .progress import say

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(
    help="Benchmark visual question answering on Sort-of-CLEVR. Start with: harness run --all",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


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
SuiteOption = Annotated[str, Option(metavar="NAME[:KEY=V,...]", help="The suite.")]
Suites = Annotated[
    list[str] | None, Option(metavar="NAME[:KEY=V,...]", help="Default: standard. Repeatable.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=V1,V2", help="Set a parameter; a comma list sweeps it."),
]


@app.command("list")
def list_(format: FormatOption = Format.markdown) -> None:
    """Show the installed methods and their parameters."""
    from .catalogue import catalogue_tables

    _print(api.list_methods(), catalogue_tables, format)


@app.command()
def run(
    methods: Annotated[
        list[str] | None, Argument(metavar="METHOD...", help="A name, or file.py:Class.")
    ] = None,
    all: Annotated[bool, Option("--all", help="Table 1, then every other quick method.")] = False,
    suite: Suites = None,
    settings: Settings = None,
    seeds: Annotated[int, Option(help="Train and evaluate this many times.")] = 1,
    limit: Annotated[
        int | None, Option(metavar="IMAGES", help="Use only the first images.")
    ] = None,
    retrain: Annotated[
        bool, Option("--retrain", help="Ignore shipped and stored weights.")
    ] = False,
    budget: Annotated[str, Option(help="quick, standard or paper.")] = "standard",
    train_on: Annotated[
        str | None, Option(metavar="SUITE", help="Train on another suite than the one tested.")
    ] = None,
    data_seed: Annotated[int | None, Option(help="Redraw the test split.")] = None,
    baseline: Baseline = None,
    device: Device = "auto",
    threads: Annotated[
        int | None,
        Option(help="For each job. Default: 1 to train, a share of the cores to evaluate."),
    ] = None,
    jobs: Annotated[int, Option(help="Run this many jobs at once.")] = 1,
    slurm: Annotated[
        Path | None,
        Option(metavar="CONFIG", help="Submit the jobs with these sbatch options (TOML)."),
    ] = None,
    batch_size: Annotated[
        int | None, Option(metavar="IMAGES", help="For evaluation; it changes no answer.")
    ] = None,
    out: Out = Path("runs"),
    report: Annotated[bool, Option(help="Also bring the HTML report up to date.")] = True,
    format: FormatOption = Format.markdown,
) -> None:
    """Evaluate methods, training any that need it, and print the table."""
    from ..reports.tables import result_tables

    failed = None
    try:
        table = api.run(
            *methods or [],
            all=all,
            suite=suite or "standard",
            params=_parse(settings),
            seeds=seeds,
            limit=limit,
            retrain=retrain,
            budget=budget,
            train_on=train_on,
            data_seed=data_seed,
            baseline=baseline,
            device=device,
            threads=threads,
            jobs=jobs,
            slurm=slurm,
            batch_size=batch_size,
            out=out,
        )
    except api.MethodsFailed as error:
        table, failed = error.results, error
    _print(table, result_tables, format)
    if failed:
        say(str(failed))
    if report and len(table):
        against = next(iter(table["baseline"].dropna()), None) if baseline else None
        say(f"Report: {api.report(out, baseline=against)}")
    raise typer.Exit(1 if failed else 0)


@app.command()
def check(
    method: Annotated[str, Argument(metavar="METHOD", help="A name, or file.py:Class.")],
    suite: SuiteOption = "standard",
    settings: Settings = None,
    device: Device = "auto",
    format: FormatOption = Format.markdown,
) -> None:
    """Test a method against the plug-in contract, in seconds."""
    from .checks import check_tables

    table = api.check(method, suite=suite, params=_parse(settings), device=device)
    _print(table, check_tables, format)
    raise typer.Exit(0 if table["passed"].all() else 1)


@app.command()
def report(
    folders: Annotated[
        list[Path] | None, Argument(metavar="DIR...", help="Output folders. Default: runs.")
    ] = None,
    baseline: Baseline = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Default: report, in the first folder.")
    ] = None,
) -> None:
    """Write one HTML page, with tables and figures, from stored results."""
    typer.echo(api.report(*folders or [], baseline=baseline, out=out))


@app.command()
def ask(
    image: Annotated[Path, Argument(metavar="IMAGE", help="A PNG or JPEG file.")],
    questions: Annotated[list[str], Argument(metavar="QUESTION...", help="Each in quotes.")],
    method: Annotated[str | None, Option(help="Default: bayesian.")] = None,
    settings: Settings = None,
    picture: Annotated[
        Path | None, Option(metavar="FILE.png", help="Draw the image beside the objects seen.")
    ] = None,
    device: Device = "auto",
    out: Out = Path("runs"),
    format: FormatOption = Format.markdown,
) -> None:
    """Answer your own questions about your own image."""
    from .asking import answer_tables

    options = {"params": _parse(settings), "picture": picture, "device": device, "out": out}
    _print(api.ask(image, *questions, method=method, **options), answer_tables, format)


bench = typer.Typer(help="Time renderers, particle counts or methods.", no_args_is_help=True)
app.add_typer(bench, name="bench")
Names = Annotated[
    list[str] | None, Argument(metavar="NAME...", help="Names, or file.py:Class. Default: all.")
]
Threads = Annotated[int | None, Option(help="Default: every core.")]
Images = Annotated[int, Option(metavar="IMAGES", help="How many images are timed.")]


@bench.command()
def renderers(
    names: Names = None,
    batch: Annotated[list[int] | None, Option(help="A batch size. Repeatable.")] = None,
    device: Device = "auto",
    threads: int = 1,
    format: FormatOption = Format.markdown,
) -> None:
    """Images per second, after checking each renderer's pixels against OpenCV's."""
    from ..reports.timings import renderer_tables

    table = api.bench_renderers(*names or [], batches=batch, device=device, threads=threads)
    _print(table, renderer_tables, format)


@bench.command()
def particles(
    names: Names = None,
    suite: Suites = None,
    settings: Settings = None,
    limit: Images = 500,
    device: Device = "auto",
    threads: Threads = None,
    out: Out = Path("runs"),
    format: FormatOption = Format.markdown,
) -> None:
    """Speed, accuracy and memory from 1 to 10,000 particles, as a table and a plot."""
    from ..reports.timings import particle_tables

    options = {"params": _parse(settings), "device": device, "threads": threads, "out": out}
    table = api.bench_particles(*names or [], suite=suite or "standard", limit=limit, **options)
    _print(table, particle_tables, format)


@bench.command()
def methods(
    names: Names = None,
    suite: SuiteOption = "standard",
    settings: Settings = None,
    limit: Images = 500,
    device: Device = "auto",
    threads: Threads = None,
    out: Out = Path("runs"),
    format: FormatOption = Format.markdown,
) -> None:
    """Training and evaluation speed, latency, parameters and memory."""
    from ..reports.timings import method_tables

    options = {"params": _parse(settings), "device": device, "threads": threads, "out": out}
    table = api.bench_methods(*names or [], suite=suite, limit=limit, **options)
    _print(table, method_tables, format)
    raise typer.Exit(int(table["error"].notna().any()))


def _parse(settings: list[str] | None) -> dict[str, list[str]]:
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


def _print(frame: "pd.DataFrame", tables: Any, format: Format) -> None:
    from ..reports.formats import render

    typer.echo(render(frame, tables, format))


def main() -> None:
    try:
        app(prog_name="harness")
    except InputError as error:
        say(f"Error: {error}")
        sys.exit(2)
