"""What the tables of results show."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

import pandas as pd

from ..results import AS_STORED, BY_ARITY, MEASURES
from .cells import Cell, Line, duration, lay_out, percent, show
from .formats import Table, records
from .notes import CORRECTED, STORED, about_headline, about_scores
from .quotes import quote_under, quoted_keys

TABLE_1_METHODS = 5


def result_tables(frame: pd.DataFrame) -> list[Table]:
    """For each suite: accuracy, its usual breakdowns, cost, and any comparison."""
    tests: dict[tuple[str, str, int], list[Line]] = {}
    for line in records(frame):
        tests.setdefault((line["suite"], line["suite_version"], line["images"]), []).append(line)
    tables = []
    for lines in tests.values():
        tables += accuracy_tables(lines)
        tables += (breakdown(lines, tag) for tag in reported_tags(lines))
        tables += cost_table(lines), comparison_table(lines)
    return [table for table in tables if len(table.headers) > 1]


def reported_tags(lines: Sequence[Line]) -> list[str]:
    """Those whose breakdowns belong with the headline, which includes any that is quoted."""
    quoted = sorted(key.partition(":")[0] for key in quoted_keys(lines) if ":" in key)
    tags = dict.fromkeys([*lines[0]["reported_by"], *quoted, "depth"])
    return [tag for tag in tags if lines[0].get(f"by_{tag}")]


def suite_title(line: Line) -> str:
    return line["suite"] + " (an earlier version of it)" * line["outdated"]


def row_name(line: Line) -> str:
    return line["label"] + "†" * bool(line["oracle"])


def titles_of(lines: Sequence[Line]) -> dict[str, str]:
    """Of every measure that these rows have."""
    ternary = any(line["ternary"] is not None for line in lines)
    usual = {"accuracy": MEASURES["accuracy"], **BY_ARITY} if ternary else MEASURES
    return usual | {m: m for line in lines for m in line["metrics"] if m not in MEASURES}


def _with_interval(name: str) -> Cell:
    def cell(line: Line) -> str | None:
        if line.get(name) is None:
            return None
        spread = "" if line[f"{name}_std"] is None else f" ± {100 * line[f'{name}_std']:.2f}"
        low, high = percent(line[f"{name}_low"]), percent(line[f"{name}_high"])
        return f"{percent(line[name])}{spread} [{low}, {high}]"

    return cell


def _from_paper(line: Line) -> str | None:
    figures = line["paper_relational"], line["paper_non_relational"]
    return None if figures[0] is None else " / ".join(f"{100 * f:.0f}" for f in figures)


def accuracy_tables(lines: Sequence[Line]) -> list[Table]:
    """Against the labels that count and, where those can overrule a data set's, against its own."""
    first, titles = lines[0], titles_of(lines)
    by_kind = (
        None not in (first["relational"], first["non_relational"]) and not first["unclassified"]
    )
    # The ceiling under noise is one of overall accuracy, and depths cut across the kinds.
    needed = first["severity"] is not None or first["by_depth"]
    if by_kind and not needed and not quoted_keys(lines) & {"accuracy", f"accuracy{AS_STORED}"}:
        del titles["accuracy"]

    def table(ending: str, labels: str, more: dict[str, Cell], notes: Iterable[str]) -> Table:
        keys = {title: name + ending for name, title in titles.items()}
        columns = {title: _with_interval(key) for title, key in keys.items()}
        caption = (
            f"Accuracy (%) on {suite_title(first)}{labels}: {first['questions']:,} questions "
            f"about {first['images']:,} images, with 95% intervals clustered by image."
        )
        notes = [*about_scores(lines), *notes]
        measured = lay_out(caption, lines, {"Method": row_name, **columns, **more}, notes)
        return quote_under(replace(measured, headings=_headings(lines)), lines, keys)

    extras = {
        "Both of a pair": show("pair_accuracy", percent),
        "Off the prior": show("off_prior_accuracy", percent),
        "Paper (quoted)": _from_paper,
        "Scene": show("scene_accuracy", percent),
        "ESS": show("ess", "{:.1f}".format),
    }
    if not has_stored_labels(lines):
        return [table("", "", extras, about_headline(lines))]
    return [
        table("", ", corrected", extras, [CORRECTED, *about_headline(lines)]),
        table(AS_STORED, ", as stored", {}, [STORED]),
    ]


def has_stored_labels(lines: Sequence[Line]) -> bool:
    return any(line.get(f"accuracy{AS_STORED}") is not None for line in lines)


def _headings(lines: Sequence[Line]) -> dict[int, str]:
    """Where the whole of Table 1 comes first, it is set apart from what follows."""
    leading = list(takewhile(lambda line: line["paper_relational"] is not None, lines))
    if len({line["method"] for line in leading}) < TABLE_1_METHODS or len(leading) == len(lines):
        return {}
    return {0: "Table 1's methods", len(leading): "Other methods"}


def breakdown(lines: Sequence[Line], by: str) -> Table:
    flat = [{"": row_name(line), **(line[f"by_{by}"] or {})} for line in lines]
    caption = f"Accuracy (%) by {by.replace('color', 'colour')}."
    prefix = ""
    if by == "depth":
        caption, prefix = "Accuracy (%) by depth: the hops on a program's longest chain.", "Depth "
    values = {prefix + value: value for value in lines[0][f"by_{by}"]}
    columns = {header: show(value, percent) for header, value in values.items()}
    table = lay_out(caption, flat, {"Method": show("")} | columns)
    return quote_under(table, lines, {header: f"{by}:{value}" for header, value in values.items()})


def cost_table(lines: Sequence[Line]) -> Table:
    def source(line: Line) -> str | None:
        own = line["train_suite"] in (None, line["suite_name"])
        return line["learns_from"] and line["learns_from"] + (not own) * f" ({line['train_suite']})"

    def evaluation(line: Line) -> str | None:
        return line["eval_seconds"] and duration(line["eval_seconds"]) + "‡" * line["stored"]

    notes = []
    if any("shipped" in (line["weights"] or "") for line in lines):
        notes.append("The training time of shipped weights was recorded when they were made.")
    if any(line["stored"] for line in lines):
        notes.append("‡ Served from the store: timed in an earlier run, on that many threads.")
    columns = {
        "Method": row_name,
        "Trained on": source,
        "Train split": show("train_size", "{:,}".format),
        "Examples": show("train_examples", "{:,}".format),
        "Weights": show("weights"),
        "Training": show("train_seconds", duration),
        "Device": show("device"),
        "Threads": show("threads"),
        "Evaluation": evaluation,
    }
    return lay_out("Training and evaluation.", lines, columns, notes)


def comparison_table(lines: Sequence[Line]) -> Table:
    def difference(name: str) -> Cell:
        return show(f"{name}_difference", lambda d: f"{100 * d:+.2f}".replace("-", "−"))

    lines = [line for line in lines if line.get("baseline")]
    columns: dict[str, Cell] = {"Method": row_name}
    for name, title in titles_of(lines).items():
        columns[title] = difference(name)
        columns[f"p ({title.lower()})"] = show(
            f"{name}_p", lambda p: "< 0.001" if p < 0.001 else f"{p:.3f}"
        )
    notes = ["Wilcoxon signed-rank test over images, with Holm's correction over all comparisons."]
    seeds = {count for line in lines for count in (line["seeds"], line["baseline_seeds"])}
    if seeds - {1}:
        notes.append("With several seeds, a difference must also stand out from their spread.")
    if 1 in seeds:
        notes.append(
            "With one seed, this compares these two trained models, not the methods: another "
            "seed may rank them otherwise."
        )
    notes += [
        f"{line['label']}: on the first {line['baseline_images']:,.0f} images, which both answered."
        for line in lines
        if line["baseline_images"] < line["images"]
    ]
    baseline = lines[0]["baseline"] if lines else ""
    return lay_out(f"Paired differences from {baseline}, in points.", lines, columns, notes)
