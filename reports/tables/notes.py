"""What a reader must be told under a table of accuracies."""

from collections.abc import Iterator, Sequence

from .cells import Line, percent

CORRECTED = "Corrected: against labels worked out from each scene's exact geometry."
STORED = "As stored: against the data set's own labels, faults and all, as papers score it."

# By output key. Each is told of any row that has a figure for it, other than 0.
_ABOUT_A_ROW = {
    "unconverged": "chains disagree (R-hat above 1.1) on {:.2%} of images",
    "zero_weight": "every particle had zero weight on {:.2%} of images",
    "moved": "no particle explained {:.2%} of images, so it made Gibbs moves",
    "unlearnt": "{:.2%} have an answer that it never learnt",
    "train_overlap": "{:,} train questions are also tested, and were left out of training",
    "no_baseline": "not compared, since {} has no result here",
    "unanswered": "{:.2%} had no readable answer, and count as wrong",
}


def about_scores(lines: Sequence[Line]) -> Iterator[str]:
    """What holds whichever labels are scored against."""
    if not lines[0]["comparable"]:
        yield "Not comparable with published figures: this is not the whole, fixed test split."
    if seeds := sorted({line["seeds"] for line in lines} - {1}):
        counts = " or ".join(map(str, seeds))
        yield f"± is the standard deviation over {counts} seeds; their intervals include it."
    if lines[0]["ternary"] is not None:
        yield "Unary questions are the non-relational ones, and binary ones the relational."
    if any(line["oracle"] for line in lines):
        yield "† An oracle: it is given true latents."


def about_headline(lines: Sequence[Line]) -> Iterator[str]:
    """What only a suite's first table has."""
    first = lines[0]
    quoted = [line for line in lines if line["paper_relational"] is not None]
    metrics = {name: note for line in lines for name, note in line["metrics"].items() if note}
    yield from (f"{name}: {note}." for name, note in metrics.items())
    if quoted:
        yield "Paper: relational / non-relational, quoted from its Table 1 and not measured here."
    if any(line["learns_from"] == "answers" for line in quoted):
        yield (
            "Our networks were trained differently from the paper's, whose figures rest on other "
            "sizes, another optimizer and 9,800 fixed scenes, so the two are not like for like."
        )
    if any(line["scene_accuracy"] is not None for line in lines):
        yield "Scene: the whole scene is recovered. ESS: mean effective sample size."
    if any(line["off_prior_accuracy"] is not None for line in lines):
        yield "Off the prior: where the answer is not its type of question's commonest in training."
    if first["unscored"]:
        yield f"Left out, as ties or unlabelled: {first['unscored']:,}."
    for line in lines:
        yield from _about_row(line)


def _about_row(line: Line) -> Iterator[str]:
    if line["ceiling"]:
        error = line.get("monte_carlo_error")
        spread = "" if error is None else f"± {100 * error:.2f} "
        yield (
            f"Estimated ceiling: {percent(line['accuracy'])} {spread}overall "
            f"({line['label']}, with its Monte Carlo error)."
        )
    if (read := line["layout_accuracy"]) is not None:
        yield f"{line['label']}: its layout is the true one for {percent(read)}% of the questions."
    for key, note in _ABOUT_A_ROW.items():
        if line.get(key):
            yield f"{line['label']}: {note.format(line[key])}."
