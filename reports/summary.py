"""From predictions to figures: one line of a data frame for each row of results."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from . import diagnostics, statistics
from .results import MEASURES, Result, Row

_LEADING = ["label", "suite", "seeds", "questions", *MEASURES, "scene_accuracy", "nll", "ece"]


def summarise(rows: Sequence[Row], baseline: str | None = None) -> pd.DataFrame:
    lines = [_line(row) for row in rows]
    by_age = sorted(rows, key=lambda row: max(r.record.get("used", "") for r in row.results))
    latest = {row.record["suite"]: row.version for row in by_age}
    for line, row in zip(lines, rows, strict=True):
        line["outdated"] = row.version != latest[row.record["suite"]]
    if baseline is not None:
        _compare(lines, rows, baseline)
    frame = pd.DataFrame(lines)
    frame = frame.reindex(columns=[*_LEADING, *(name for name in frame if name not in _LEADING)])
    return (
        frame.astype(dict.fromkeys(["train_examples", "train_size", "train_overlap"], "Int64"))
        if lines
        else frame
    )


def _accuracy_by(row: Row, by: str) -> dict[str, float]:
    values = row.questions[by].astype("category").cat
    counted = row.covered_by("accuracy") & (values.codes.to_numpy() >= 0)
    codes = values.codes.to_numpy()[counted]
    right, asked = np.bincount(codes, row.correct.mean(0)[counted]), np.bincount(codes)
    return {
        str(values.categories[n]): float(right[n] / asked[n]) for n in asked.nonzero()[0].tolist()
    }


def _line(row: Row) -> dict[str, Any]:
    record, seeds = row.record, [_figures(row, n) for n in range(len(row.results))]
    networks = [network for r in row.results for network in r.record["weights"].values()]
    paper = record["paper"] if record["suite_name"] == "standard" else None
    line = {
        "label": row.label,
        "method": record["method"],
        "params": record["params"],
        "suite": record["suite"],
        "suite_name": record["suite_name"],
        "suite_version": row.version,
        "seeds": len(seeds),
        "images": record["images"],
        "questions": len(row.questions),
        "unclassified": int((row.questions["kind"] == "other").sum()),
        "unscored": int((~row.covered_by("accuracy")).sum()),
    }
    for name in list(seeds[0])[1:]:
        values = [seed[name] for seed in seeds if seed.get(name) is not None]
        line[name] = float(np.mean(values)) if values else None
    for name in MEASURES:
        known = line[name] is not None
        ends = statistics.interval(*row.by_image(name)) if known else (None, None)
        spread = np.std([s[name] for s in seeds], ddof=1) if known and len(seeds) > 1 else None
        line |= {f"{name}_low": ends[0], f"{name}_high": ends[1], f"{name}_std": spread}
    origins = {"shipped" if network["shipped"] else "trained here" for network in networks}
    return line | {
        "train_examples": line["train_examples"] and round(line["train_examples"]),
        "learns_from": " and ".join(sorted({n["learns_from"] for n in networks})) or None,
        "train_suite": ", ".join(record["train_suites"]) or None,
        "train_size": record["train_size"],
        "train_overlap": record["train_overlap"],
        "weights": " and ".join(sorted(origins)) or None,
        "oracle": " and ".join(record["oracle"]) or None,
        "paper_relational": paper and paper["relational"],
        "paper_non_relational": paper and paper["non_relational"],
        "ceiling": record["ceiling"],
        "severity": record["severity"],
        "comparable": record["comparable"],
        "device": record["device"],
        "hardware": record["machine"]["hardware"],
        "threads": record["machine"]["threads"],
        "stored": any(result.record.get("stored", True) for result in row.results),
        "by_family": _accuracy_by(row, "family"),
        "by_color": _accuracy_by(row, "color"),
        "by_depth": _accuracy_by(row, "depth") if "depth" in row.questions else None,
        "per_seed": seeds,
    }


def _figures(row: Row, seed: int) -> dict[str, Any]:
    result, correct = row.results[seed], row.correct[seed]
    frame, networks = result.predictions, result.record["weights"].values()
    figures: dict[str, Any] = {"seed": result.record["seed"]}
    for name in MEASURES:
        covered = row.covered_by(name)
        figures[name] = float(correct[covered].mean()) if covered.any() else None
    if "truth_as_stored" in frame:
        agrees = frame["answer"].astype(object) == frame["truth_as_stored"].astype(object)
        for kind in MEASURES:
            covered = ((frame["kind"] == kind) | (kind == "accuracy")) & frame[
                "truth_as_stored"
            ].notna()
            figures[f"{kind}_as_stored"] = float(agrees[covered].mean()) if covered.any() else None
    figures["unlearnt"] = _unlearnt(result)
    figures["unanswered"] = float(frame["answer"][row.covered_by("accuracy")].isna().mean())

    figures["pair_accuracy"] = diagnostics.pair_accuracy(frame) if result.record["paired"] else None
    figures["uncommon_accuracy"] = diagnostics.uncommon_accuracy(frame)
    figures["consistency"] = diagnostics.consistency(frame, result.record["colors"])
    figures |= image_means(frame)
    if (variance := figures.pop("monte_carlo_variance", None)) is not None:
        figures["monte_carlo_error"] = (variance / result.record["images"]) ** 0.5
    return (
        figures
        | _probability_scores(result)
        | {
            "train_examples": sum(network["examples"] for network in networks)
            if networks
            else None,
            "train_seconds": sum(network["seconds"] for network in networks) if networks else None,
            "eval_seconds": result.record["eval_seconds"],
        }
    )


def _unlearnt(result: Result) -> float | None:
    """The share of questions whose answer is not among those that the method chooses from."""
    choices, truth = probabilities(result).columns, result.predictions["truth"].dropna()
    return float(1 - truth.isin(choices).mean()) if len(choices) and len(truth) else None


def image_means(predictions: pd.DataFrame) -> dict[str, float | None]:
    """Scene accuracy and each diagnostic, averaged over images."""
    first = np.flatnonzero(np.diff(predictions["image"].to_numpy(), prepend=-1))
    columns = {"scene_accuracy": "scene_correct", "ess": "diagnostic_ess"}
    columns |= {
        c.removeprefix("diagnostic_"): c for c in predictions.columns if c.startswith("diagnostic_")
    }
    return {
        name: float(predictions[column].to_numpy()[first].mean()) if column in predictions else None
        for name, column in columns.items()
    }


def probabilities(result: Result) -> pd.DataFrame:
    """[questions, answers], with no columns for a method that answers in text."""
    names = {c: c.removeprefix("p_") for c in result.predictions.columns if c.startswith("p_")}
    return result.predictions[list(names)].rename(columns=names)


def _probability_scores(result: Result) -> dict[str, float | None]:
    labelled = result.predictions["truth"].notna()
    table, frame = (
        probabilities(result)[labelled],
        result.predictions.loc[labelled, ["truth", "correct"]],
    )
    if table.empty:
        return dict.fromkeys(["nll", "brier", "ece"])
    values, truth = table.to_numpy(np.float64), frame["truth"].cat
    column = table.columns.get_indexer(truth.categories)[truth.codes]  # −1: not among its answers
    of_truth = np.where(column < 0, 0, values[np.arange(len(values)), column])
    return {**statistics.probability_scores(values, of_truth, frame["correct"].to_numpy())}


def _compare(lines: list[dict[str, Any]], rows: Sequence[Row], baseline: str) -> None:
    """Add paired differences from the baseline, with p-values corrected over all of them."""
    references, tests = [row for row in rows if row.label == baseline], []
    for line, row in zip(lines, rows, strict=True):
        line |= dict.fromkeys(["baseline", "baseline_images", "baseline_seeds", "no_baseline"])
        line |= {f"{name}_{key}": None for name in MEASURES for key in ("difference", "p")}
        if row.label == baseline:
            continue
        if not (same := [other for other in references if other.version == row.version]):
            line["no_baseline"] = baseline
            continue
        reference = max(same, key=lambda other: (other.test == row.test, other.record["images"]))
        images = min(row.record["images"], reference.record["images"])
        line |= {"baseline": baseline, "baseline_images": images}
        line["baseline_seeds"] = len(reference.results)
        for name in MEASURES:
            (ours, asked), (theirs, _) = (r.by_image(name, images) for r in (row, reference))
            if len(asked):
                gap = ours.mean(0).sum() - theirs.mean(0).sum()
                line[f"{name}_difference"] = float(gap / asked.sum())
                tests.append((line, name, statistics.difference_p(ours, theirs, asked)))
    corrected = statistics.holm(np.array([p for _, _, p in tests]))
    for (line, name, _), p in zip(tests, corrected, strict=True):
        line[f"{name}_p"] = float(p)
