"""Each command is a thin call to a public function."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ... import harness as api
from ...datasets.errors import InputError
from ..system.progress import say
from .bench import bench
from .options import (
    Baseline,
    Budget,
    DataSeed,
    Device,
    Format,
    FormatOption,
    Limit,
    MethodName,
    Metrics,
    Out,
    Quoted,
    Report,
    Settings,
    SuiteOption,
    Suites,
    TrainOn,
    emit,
    parse,
)

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(
    help="Benchmark visual question answering. Start with: harness run --all",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"harness {version('sort-of-clevr-harness')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show it and exit.")
    ] = False,
) -> None: ...


@app.command("list")
def list_(format: FormatOption = Format.markdown) -> None:
    """Show the installed methods and their parameters."""
    from ..commands.catalogue import catalogue_tables

    emit(api.list_methods(), catalogue_tables, format)


@app.command()
def run(
    context: typer.Context,
    methods: Annotated[
        list[str] | None, Argument(metavar="METHOD...", help="A name, or file.py:Class.")
    ] = None,
    all: Annotated[bool, Option("--all", help="Table 1, then every other quick method.")] = False,
    suite: Suites = None,
    settings: Settings = None,
    seeds: Annotated[int, Option(help="Train and evaluate this many times.")] = 1,
    limit: Limit = None,
    retrain: Annotated[
        bool, Option("--retrain", help="Ignore shipped and stored weights.")
    ] = False,
    budget: Budget = "standard",
    train_on: TrainOn = None,
    data_seed: DataSeed = None,
    baseline: Baseline = None,
    metric: Metrics = None,
    quoted: Quoted = None,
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
    tensorboard: Annotated[
        bool, Option("--tensorboard", help="Write training curves to tensorboard, in --out.")
    ] = False,
    predictions: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the answers and score nothing, as `predict` does."),
    ] = None,
    out: Out = Path("runs"),
    report: Report = True,
    format: FormatOption = Format.markdown,
) -> None:
    """Evaluate methods, training any that need it, and print the table."""
    if predictions is not None:
        _require_one_answerer(context)
        [method], [test] = methods or [], suite or ["standard"]
        predict(method, predictions, test, settings, limit, budget, train_on, device, out)
        return
    table, failed = _finished(
        lambda: api.run(
            *methods or [],
            all=all,
            suite=suite or "standard",
            params=parse(settings),
            seeds=seeds,
            limit=limit,
            retrain=retrain,
            budget=budget,
            train_on=train_on,
            data_seed=data_seed,
            baseline=baseline,
            metrics=metric or (),
            quoted=quoted or (),
            device=device,
            threads=threads,
            jobs=jobs,
            slurm=slurm,
            batch_size=batch_size,
            tensorboard=tensorboard,
            out=out,
        )
    )
    _conclude(table, failed, format, out if report else None, quoted)


def _require_one_answerer(context: typer.Context) -> None:
    """`run --predictions` takes what `predict` takes. Any other option would be ignored."""
    taken = {"methods", "predictions", "report", *inspect.signature(predict).parameters}
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name not in taken and source and source.name == "COMMANDLINE":
            raise InputError(f"{option.opts[0]} would be ignored with --predictions.")
    if len(context.params["methods"] or ()) != 1 or len(context.params["suite"] or ()) > 1:
        raise InputError("--predictions takes one method and one suite.")


def _finished(
    work: "Callable[[], pd.DataFrame]",
) -> "tuple[pd.DataFrame, api.MethodsFailed | None]":
    try:
        return work(), None
    except api.MethodsFailed as error:
        return error.results, error


def _conclude(
    table: "pd.DataFrame",
    failed: "api.MethodsFailed | None",
    format: Format,
    out: Path | None,
    quoted: list[Path] | None,
) -> None:
    """Print the rows and the failures, then bring the report in `out` up to date."""
    from ...reports.tables.scores import result_tables

    emit(table, result_tables, format)
    if failed:
        say(str(failed))
    if out is not None and len(table) and (failed is None or failed.stored):
        against = next(iter(table["baseline"].dropna()), None) if "baseline" in table else None
        say(f"Report: {api.report(out, baseline=against, quoted=quoted or ())}")
    raise typer.Exit(1 if failed else 0)


@app.command()
def check(
    method: MethodName,
    suite: SuiteOption = "standard",
    settings: Settings = None,
    device: Device = "auto",
    out: Out = Path("runs"),
    format: FormatOption = Format.markdown,
) -> None:
    """Test a method against the plug-in contract, in seconds."""
    from ..commands.check import check_tables

    table = api.check(method, suite=suite, params=parse(settings), device=device, out=out)
    emit(table, check_tables, format)
    raise typer.Exit(0 if table["passed"].all() else 1)


@app.command()
def report(
    folders: Annotated[
        list[Path] | None, Argument(metavar="DIR...", help="Output folders. Default: runs.")
    ] = None,
    baseline: Baseline = None,
    quoted: Quoted = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Default: report, in the first folder.")
    ] = None,
) -> None:
    """Write one HTML page, with tables and figures, from stored results."""
    typer.echo(api.report(*folders or [], baseline=baseline, quoted=quoted or (), out=out))


@app.command()
def ask(
    image: Annotated[Path, Argument(metavar="IMAGE", help="A PNG or JPEG file.")],
    questions: Annotated[list[str], Argument(metavar="QUESTION...", help="Each in quotes.")],
    method: Annotated[str | None, Option(help="Default: the one that infers the scene.")] = None,
    suite: Annotated[
        str | None, Option(metavar="NAME|PATH", help="The image's world, if not the usual one.")
    ] = None,
    settings: Settings = None,
    picture: Annotated[
        Path | None, Option(metavar="FILE.png", help="Draw the image beside the objects seen.")
    ] = None,
    device: Device = "auto",
    out: Out = Path("runs"),
    format: FormatOption = Format.markdown,
) -> None:
    """Answer your own questions about your own image."""
    from ..commands.ask import answer_tables

    options = {"params": parse(settings), "picture": picture, "device": device, "out": out}
    emit(api.ask(image, *questions, method=method, suite=suite, **options), answer_tables, format)


@app.command()
def score(
    context: typer.Context,
    predictions: Annotated[
        Path,
        Argument(
            metavar="PREDICTIONS", help="CSV, JSON Lines or JSON, with question_id and answer."
        ),
    ],
    suite: SuiteOption = "standard",
    name: Annotated[str | None, Option(help="Its name in tables. Default: the file's.")] = None,
    seed: Annotated[int, Option(help="Files with one name and different seeds make one row.")] = 0,
    column: Annotated[str | None, Option(help="The one that holds the predictions.")] = None,
    metric: Metrics = None,
    quoted: Quoted = None,
    limit: Limit = None,
    allow_missing: Annotated[bool, Option("--allow-missing", help="Count them as wrong.")] = False,
    data_seed: DataSeed = None,
    out: Out = Path("runs"),
    report: Report = True,
    format: FormatOption = Format.markdown,
) -> None:
    """Score predictions that were made elsewhere, and store them like any result."""
    from ..running.opening import remembering

    context.with_resource(remembering())
    table, failed = _finished(
        lambda: api.score(
            predictions,
            suite=suite,
            name=name,
            seed=seed,
            column=column,
            metrics=metric or (),
            quoted=quoted or (),
            limit=limit,
            allow_missing=allow_missing,
            data_seed=data_seed,
            out=out,
        )
    )
    _conclude(table, failed, format, out if report else None, quoted)


@app.command()
def predict(
    method: MethodName,
    file: Annotated[Path, Argument(metavar="FILE", help="A new .csv, .json or .jsonl file.")],
    suite: SuiteOption = "standard",
    settings: Settings = None,
    limit: Limit = None,
    budget: Budget = "standard",
    train_on: TrainOn = None,
    device: Device = "auto",
    out: Out = Path("runs"),
) -> None:
    """Write a method's answers to a file, even for a test split that has none to score against."""
    options = {"limit": limit, "budget": budget, "train_on": train_on, "device": device, "out": out}
    api.predict(method, file, suite=suite, params=parse(settings), **options)
    typer.echo(file)


@app.command()
def export(
    suite: Annotated[str, Argument(metavar="SUITE", help="A name or a path.")],
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    format: Annotated[
        str | None,
        Option(help="folder, pickle, clevr or a plug-in. Default: clevr for CLEVR, else folder."),
    ] = None,
    train: Annotated[
        int | None,
        Option(metavar="IMAGES", help="Add a train split. A pickle gets 9,800 unless told."),
    ] = None,
    answers: Annotated[bool, Option(help="Those of the test split.")] = True,
    latents: Annotated[bool, Option(help="Add each scene's objects and each program.")] = False,
    data_seed: DataSeed = None,
    out: Out = Path("runs"),
) -> None:
    """Write a suite as files that other programs read."""
    typer.echo(
        api.export(
            suite,
            folder,
            format=format,
            train=train,
            answers=answers,
            latents=latents,
            data_seed=data_seed,
            out=out,
        )
    )


@app.command()
def audit(
    path: Annotated[Path, Argument(metavar="PATH", help="A data set's file or folder.")],
    out: Out = Path("runs"),
    format: FormatOption = Format.markdown,
) -> None:
    """Find a data set's wrong labels, ties, repeats, shared images and imbalance."""
    from ...reports.audits import audit_tables

    emit(api.audit(path, out=out), audit_tables, format)


app.add_typer(bench, name="bench")
