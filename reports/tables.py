"""What the tables of results show, and how each figure is written."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from .formats import MISSING, Table, records
from .results import MEASURES

Line = Mapping[str, Any]
Cell = Callable[[Line], str | None]


def lay_out(
    caption: str, lines: Sequence[Line], columns: Mapping[str, Cell], notes: Sequence[str] = ()
) -> Table:
    """A column with nothing in it is left out."""
    filled = {header: [cell(line) for line in lines] for header, cell in columns.items()}
    filled = {header: cells for header, cells in filled.items() if any(cells)}
    rows = [[cell or MISSING for cell in row] for row in zip(*filled.values(), strict=True)]
    return Table(caption, list(filled), rows, notes)


def show(key: str, style: Callable[[Any], str] = str) -> Cell:
    return lambda line: None if line.get(key) is None else style(line[key])


def percent(fraction: float) -> str:
    """Only a perfect score is written as 100.00."""
    return f"{min(100 * fraction, 99.99) if fraction < 1 else 100:.2f}"


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return f"{1000 * seconds:.3g} ms"
    if seconds < 100:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def result_tables(frame: pd.DataFrame) -> list[Table]:
    """For each suite: accuracy, by depth too if it has depths, cost, and any comparison."""
    tests: dict[tuple[str, str, int], list[Line]] = {}
    for line in records(frame):
        tests.setdefault((line["suite"], line["suite_version"], line["images"]), []).append(line)
    makers = (_accuracy_table, _depth_table, _cost_table, _comparison_table)
    tables = (make(lines) for lines in tests.values() for make in makers)
    return [table for table in tables if len(table.headers) > 1]


def suite_title(line: Line) -> str:
    return line["suite"] + " (an earlier version of it)" * line["outdated"]


def _name(line: Line) -> str:
    return line["label"] + "†" * bool(line["oracle"])


def _accuracy_table(lines: Sequence[Line]) -> Table:
    def accuracy(name: str) -> Cell:
        def cell(line: Line) -> str | None:
            if line[name] is None:
                return None
            spread = "" if line[f"{name}_std"] is None else f" ± {100 * line[f'{name}_std']:.2f}"
            low, high = percent(line[f"{name}_low"]), percent(line[f"{name}_high"])
            return f"{percent(line[name])}{spread} [{low}, {high}]"

        return cell

    def quoted(line: Line) -> str | None:
        figures = line["paper_relational"], line["paper_non_relational"]
        return None if figures[0] is None else " / ".join(f"{100 * f:.0f}" for f in figures)

    first, notes = lines[0], []
    if not first["comparable"]:
        notes.append(
            "Not comparable with published figures: this is not the whole, fixed test split."
        )
    if seeds := sorted({line["seeds"] for line in lines} - {1}):
        notes.append(
            f"± is the standard deviation over {' or '.join(map(str, seeds))} seeds. "
            "Their intervals include that spread."
        )
    if any(quoted(line) for line in lines):
        notes.append(
            "Paper: relational / non-relational, quoted from its Table 1 and not measured here."
        )
    if any(quoted(line) and line["learns_from"] == "answers" for line in lines):
        notes.append(
            "Our networks were trained differently from the paper's, whose figures rest on other "
            "sizes, another optimizer and 9,800 fixed scenes, so the two are not like for like."
        )
    if any(line["scene_accuracy"] is not None for line in lines):
        notes.append("Scene: the whole scene is recovered. ESS: mean effective sample size.")
    if any(line["oracle"] for line in lines):
        notes.append("† An oracle: it is given true latents.")
    for line in lines:
        if line["ceiling"]:
            error = (
                f"± {100 * line['monte_carlo_error']:.2f} "
                if line.get("monte_carlo_error") is not None
                else ""
            )
            notes.append(
                f"Estimated ceiling: {percent(line['accuracy'])} {error}overall "
                f"({line['label']}, with its Monte Carlo error)."
            )
        if share := line.get("unconverged"):
            notes.append(
                f"{line['label']}: chains disagree (R-hat above 1.1) on {share:.2%} of images."
            )
        if share := line.get("zero_weight"):
            notes.append(
                f"{line['label']}: every particle had zero weight on {share:.2%} of images."
            )
        if share := line.get("moved"):
            notes.append(
                f"{line['label']}: no particle explained {share:.2%} of images, "
                "so it made Gibbs moves."
            )
        if share := line["unlearnt"]:
            notes.append(f"{line['label']}: {share:.2%} have an answer that it never learnt.")
        if count := line["train_overlap"]:
            notes.append(
                f"{line['label']}: {count:,} questions of the train split are also tested, and "
                "were left out of training."
            )
        if line.get("no_baseline"):
            notes.append(
                f"{line['label']}: not compared, since {line['no_baseline']} has no result here."
            )
        if share := line["unanswered"]:
            notes.append(
                f"{line['label']}: {share:.2%} had no readable answer, and count as wrong."
            )
    if count := first["unscored"]:
        notes.append(f"Left out, as ties or unlabelled: {count:,}.")
    if first.get("accuracy_as_stored") is not None:
        notes.append(
            "As stored: against the file's own labels. The rest use labels from exact geometry."
        )
    plain = first["relational"] is None or first["non_relational"] is None or first["unclassified"]
    plain = plain or first["severity"] is not None  # the ceiling is one of overall accuracy
    plain = plain or first["by_depth"]
    shown = list(MEASURES)[0 if plain else 1 :]
    columns = {"Method": _name} | {MEASURES[name]: accuracy(name) for name in shown}
    columns |= {f"{MEASURES[k]}, as stored": show(f"{k}_as_stored", percent) for k in shown}
    return lay_out(
        f"Accuracy (%) on {suite_title(first)}: {first['questions']:,} questions about "
        f"{first['images']:,} images, with 95% intervals clustered by image.",
        lines,
        columns
        | {
            "Both of a pair": show("pair_accuracy", percent),
            "Paper (quoted)": quoted,
            "Scene": show("scene_accuracy", percent),
            "ESS": show("ess", "{:.1f}".format),
        },
        notes,
    )


def _depth_table(lines: Sequence[Line]) -> Table:
    flat = [{**line, **line["by_depth"]} for line in lines if line["by_depth"]]
    depths = {f"Depth {depth}": show(depth, percent) for depth in lines[0]["by_depth"] or ()}
    caption = "Accuracy (%) by depth: the hops on a program's longest chain."
    return lay_out(caption, flat, {"Method": _name} | depths)


def _cost_table(lines: Sequence[Line]) -> Table:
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
        "Method": _name,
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


def _comparison_table(lines: Sequence[Line]) -> Table:
    def difference(name: str) -> Cell:
        return show(f"{name}_difference", lambda d: f"{100 * d:+.2f}".replace("-", "−"))

    lines = [line for line in lines if line.get("baseline")]
    columns: dict[str, Cell] = {"Method": _name}
    for name, title in MEASURES.items():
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
