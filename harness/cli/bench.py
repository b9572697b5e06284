"""`harness bench`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ... import harness as api
from .options import Device, Format, FormatOption, Out, Settings, SuiteOption, Suites, emit, parse

bench = typer.Typer(help="Time renderers, particle counts or methods.", no_args_is_help=True)
Names = Annotated[
    list[str] | None, Argument(metavar="NAME...", help="Names, or file.py:Class. Default: all.")
]
Threads = Annotated[int | None, Option(help="Default: every core.")]
Images = Annotated[int | None, Option(metavar="IMAGES", help="Default: 500, or 100 with noise.")]


@bench.command()
def renderers(
    names: Names = None,
    suite: SuiteOption = "standard",
    batch: Annotated[list[int] | None, Option(help="A batch size. Repeatable.")] = None,
    device: Device = "auto",
    threads: int = 1,
    format: FormatOption = Format.markdown,
) -> None:
    """Images per second, after checking each renderer's pixels against the reference's."""
    from ...reports.timings import renderer_tables

    table = api.bench_renderers(
        *names or [], suite=suite, batches=batch, device=device, threads=threads
    )
    emit(table, renderer_tables, format)


@bench.command()
def particles(
    names: Names = None,
    suite: Suites = None,
    settings: Settings = None,
    limit: Images = None,
    device: Device = "auto",
    threads: Threads = None,
    out: Out = Path("runs"),
    format: FormatOption = Format.markdown,
) -> None:
    """Speed, accuracy and memory from 1 to 10,000 particles, as a table and a plot."""
    from ...reports.timings import particle_tables

    options = {"params": parse(settings), "device": device, "threads": threads, "out": out}
    table = api.bench_particles(*names or [], suite=suite, limit=limit, **options)
    emit(table, particle_tables, format)


@bench.command()
def methods(
    names: Names = None,
    suite: SuiteOption = "standard",
    settings: Settings = None,
    limit: Images = None,
    device: Device = "auto",
    threads: Threads = None,
    out: Out = Path("runs"),
    format: FormatOption = Format.markdown,
) -> None:
    """Training and evaluation speed, latency, parameters and memory."""
    from ...reports.timings import method_tables

    options = {"params": parse(settings), "device": device, "threads": threads, "out": out}
    table = api.bench_methods(*names or [], suite=suite, limit=limit, **options)
    emit(table, method_tables, format)
    raise typer.Exit(int(table["error"].notna().any()))
