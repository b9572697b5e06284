"""The tables and the plot of `harness bench`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

from .record import labelled
from .tables.cells import Cell, Line, duration, lay_out, percent, show
from .tables.formats import Table, records

if TYPE_CHECKING:
    from .figures.sheets import Drawing


def _rate(key: str) -> Cell:
    """To three figures, which is as many as a timing has."""
    return show(key, lambda rate: f"{float(f'{rate:.3g}'):,.0f}" if rate >= 100 else f"{rate:.3g}")


_SPREAD = show("spread", "{:.0%}".format)
_MEMORY = show("peak_memory_mb", "{:,.0f} MB".format)


def _conditions(lines: Sequence[Line]) -> list[str]:
    machines = {
        f"{line['hardware']} ({line['device']}), threads: {line['threads']:.0f}; "
        + ", ".join(f"{name} {version}" for name, version in line["versions"].items())
        + "."
        for line in lines
        if line.get("versions")
    }
    notes = ["Medians after a warm-up. Spread is the interquartile range."]
    if any(line.get("peak_memory_mb") for line in lines):
        notes.append("Memory is the whole process's or, on a GPU, that of its tensors there.")
    return [*notes, *sorted(machines)]


def renderer_tables(frame: pd.DataFrame) -> list[Table]:
    lines = records(frame)
    columns = {
        "Renderer": show("renderer"),
        "Device": show("device"),
        "Batch": show("batch", "{:,}".format),
        "Images/s": _rate("images_per_second"),
        "Spread": _SPREAD,
    }
    if "speedup" not in frame:
        return [lay_out("The world's own renderer.", lines, columns, _conditions(lines))]
    columns |= {
        f"× {lines[0]['renderer']}": show("speedup", "{:.1f}".format),
        "Limit": _rate("fill_images_per_second"),
    }
    notes = ["Limit: images a second for merely filling the same buffer.", *_conditions(lines)]
    return [lay_out("Renderers, each with the exact pixels of the first.", lines, columns, notes)]


def particle_tables(frame: pd.DataFrame) -> list[Table]:
    lines = records(frame)
    columns = {
        "Method": _series,
        "Images": show("images", "{:,}".format),
        "Particles": show("particles", "{:,}".format),
        "Distinct": show("distinct_particles", "{:,.1f}".format),
        "Traces/s": _rate("traces_per_second"),
        "Spread": _SPREAD,
        "Answers": show("accuracy", percent),
        "Scene": show("scene_accuracy", percent),
        "ESS": show("ess", "{:,.1f}".format),
        "Peak memory": _MEMORY,
    }
    notes = ["Distinct particles and ESS are means over images. Copies are rendered only once."]
    if any(line["all_distinct"] for line in lines):
        notes.append(
            "All distinct: the worst case for speed, with a proposal flattened on purpose."
        )
    caption = "From pixels and text to answers."
    return [lay_out(caption, lines, columns, notes + _conditions(lines))]


def _series(line: Line) -> str:
    """A row's name, without its particle count."""
    if line["all_distinct"]:
        return f"{line['method']} on {line['suite']}, all distinct"
    return f"{labelled(line['method'], line['remarks'], without='particles')} on {line['suite']}"


def particle_figure(frame: pd.DataFrame) -> "Drawing":
    from .figures.sheets import Sheet, log_x, short, styled

    panels = {
        "traces_per_second": "Traces a second",
        "accuracy": "Answer accuracy (%)",
        "scene_accuracy": "Scene accuracy (%)",
        "ess": "Effective sample size",
    }
    series = frame.assign(series=[_series(line) for line in records(frame)])
    with styled():
        sheet = Sheet(list(series["series"]), len(panels))
        for axes, (key, title) in zip(sheet.axes, panels.items(), strict=True):
            for label, points in series.groupby("series", sort=False):
                if key == "traces_per_second" or not points["all_distinct"].any():
                    values = points[key].astype(float) * (100 if "%" in title else 1)
                    sheet.plot(axes, str(label), points["particles"], values, markersize=5)
            axes.set(title=title, yscale="linear" if "%" in title else "log")
            axes.yaxis.set_major_formatter(short)
            log_x(axes, "Particles")
        return sheet.finish("particles", "What particles cost, and what they buy.")


def method_tables(frame: pd.DataFrame) -> list[Table]:
    lines = records(frame)
    columns = {
        "Method": show("label"),
        "Training examples/s": _rate("train_examples_per_second"),
        "Questions/s": _rate("questions_per_second"),
        "Spread": _SPREAD,
        "One image": show("latency_seconds", duration),
        "Parameters": show("parameters", "{:,.0f}".format),
        "Peak memory": _MEMORY,
    }
    notes = [f"{line['label']} failed: {line['error']}" for line in lines if line["error"]]
    notes.append("One image: the time to answer all its questions.")
    return [lay_out("Speed and size of each method.", lines, columns, notes + _conditions(lines))]
