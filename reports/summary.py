"""From predictions to figures: one line of a data frame for each row of results."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from . import diagnostics, statistics
from .comparison import compare
from .diagnostics import mean_score
from .results import MEASURES, Row

_LEADING = ["label", "suite", "seeds", "questions", *MEASURES, "scene_accuracy", "nll", "ece"]
_COUNTS = ["train_examples", "train_size", "train_overlap"]


def summarise(rows: Sequence[Row], baseline: str | None = None) -> pd.DataFrame:
    by_age = sorted(rows, key=lambda row: max(result.record.used for result in row.results))
    latest = {row.record.suite: row.record.version for row in by_age}
    # Two meanings of one metric must not share a column, so only the latest is shown.
    meanings = {(r.test, name): m for r in by_age for name, m in r.record.metrics.items()}
    lines = []
    for row in rows:
        metrics = {
            name: m for name, m in row.record.metrics.items() if m == meanings[row.test, name]
        }
        measures = list(dict.fromkeys([*MEASURES, *metrics, *row.measures_as_stored]))
        line = _description(row) | _measures(row, measures)
        line["metrics"] = {name: metric.note for name, metric in metrics.items()}
        line["outdated"] = row.record.version != latest[row.record.suite]
        line["protocol"] = row.record.protocol
        lines.append(line)
    if baseline is not None:
        lines = [line | more for line, more in zip(lines, compare(rows, baseline), strict=True)]
    frame = pd.DataFrame(lines)
    frame = frame.reindex(columns=[*_LEADING, *(name for name in frame if name not in _LEADING)])
    return frame.astype(dict.fromkeys(_COUNTS, "Int64")) if lines else frame


def _description(row: Row) -> dict[str, Any]:
    record = row.record
    networks = [network for result in row.results for network in result.record.weights.values()]
    origins = set(map(_origin, networks))
    paper = record.paper if record.in_paper else None
    return {
        "label": row.label,
        "method": record.method,
        "remarks": dict(row.remarks),
        "params": record.params,
        "suite": record.suite,
        "suite_title": record.suite_title,
        "suite_name": record.suite_name,
        "suite_version": hashlib.sha256(repr(record.version).encode()).hexdigest()[:16],
        "seeds": len(row.results),
        "images": record.images,
        "questions": len(row.questions),
        "unclassified": int((row.questions["kind"] == "other").sum()),
        "unscored": int((~row.covered_by()).sum()),
        "learns_from": " and ".join(sorted({n["learns_from"] for n in networks})) or None,
        "train_suite": ", ".join(record.train_suites) or None,
        "train_size": record.train_size,
        "train_overlap": record.train_overlap,
        "weights": " and ".join(sorted(origins)) or None,
        "oracle": " and ".join(record.oracle) or None,
        "paper_relational": paper and paper.relational,
        "paper_non_relational": paper and paper.non_relational,
        "ceiling": record.ceiling,
        "reported_by": record.reported_by,
        "severity": record.severity,
        "comparable": record.comparable,
        "device": record.device,
        "hardware": record.machine.get("hardware"),
        "threads": record.machine.get("threads"),
        "stored": any(result.stored for result in row.results),
    }


def _origin(network: dict[str, Any]) -> str:
    if network.get("recipe", {}).get("start_from"):
        return "trained on from a checkpoint" if network["examples"] else "from a checkpoint"
    return "shipped" if network["shipped"] else "trained here"


def _measures(row: Row, measures: Sequence[str]) -> dict[str, Any]:
    """Each figure's mean over the seeds, each measure's interval, and the breakdowns."""
    seeds = [_figures(row, n, measures) for n in range(len(row.results))]
    line: dict[str, Any] = {}
    for name in list(seeds[0])[1:]:
        values = [seed[name] for seed in seeds if seed.get(name) is not None]
        line[name] = float(np.mean(values)) if values else None
    line["train_examples"] = line["train_examples"] and round(line["train_examples"])
    for name in measures:
        low = high = spread = None
        if line[name] is not None:
            low, high = statistics.interval(*row.by_image(name, row.covered_by(name)))
            spread = np.std([seed[name] for seed in seeds], ddof=1) if len(seeds) > 1 else None
        line |= {f"{name}_low": low, f"{name}_high": high, f"{name}_std": spread}
    line |= {"by_color": {}, "by_depth": None}
    line |= {f"by_{tag}": _accuracy_by(row, tag) for tag in row.record.tags}
    return line | {"per_seed": seeds}


def _figures(row: Row, seed: int, measures: Sequence[str]) -> dict[str, Any]:
    record, frame = row.results[seed].record, row.results[seed].predictions
    figures: dict[str, Any] = {"seed": record.seed}
    figures |= {name: mean_score(row.scores(name)[seed][row.covered_by(name)]) for name in measures}
    figures["unanswered"] = mean_score(frame["answer"].isna().to_numpy()[row.covered_by()])
    figures["pair_accuracy"] = diagnostics.pair_accuracy(frame) if record.paired else None
    read = frame.get("layout_correct")
    figures["layout_accuracy"] = None if read is None else float(read.mean())
    figures["uncommon_accuracy"] = diagnostics.uncommon_accuracy(frame)
    figures |= {"consistency": None, "off_prior_accuracy": None, **record.figures}
    figures |= diagnostics.image_means(frame) | diagnostics.probability_scores(frame)
    if (variance := figures.pop("monte_carlo_variance", None)) is not None:
        figures["monte_carlo_error"] = (variance / record.images) ** 0.5
    for cost in ("examples", "seconds"):
        spent = [network[cost] for network in record.weights.values()]
        figures[f"train_{cost}"] = sum(spent) if spent else None
    return figures | {"eval_seconds": record.eval_seconds}


def _accuracy_by(row: Row, tag: str) -> dict[str, float]:
    values = row.questions[tag].astype("category").cat
    counted = row.covered_by() & (values.codes.to_numpy() >= 0)
    codes = values.codes.to_numpy()[counted]
    right, asked = np.bincount(codes, row.scores().mean(0)[counted]), np.bincount(codes)
    return {
        str(values.categories[n]): float(right[n] / asked[n]) for n in asked.nonzero()[0].tolist()
    }
