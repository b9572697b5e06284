"""From what was said to a result: each question's scores, and the record. All are made here."""

import re
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from ...datasets.errors import InputError
from ...datasets.examples import UNTAGGED, Questions
from ...datasets.metrics.metric import Metric, References
from ...datasets.suites.suite import Suite
from ...reports.diagnostics import mean_score
from ...reports.record import Measured, Record
from ...reports.results import KINDS, Result
from ..plugins.discovery import Plugin, find
from ..plugins.failures import explained
from ..system.progress import say
from .store import now

MetricLike = str | type[Metric]
# The columns of a result, and the keys of the output, which a tag or a metric cannot be called.
_TAKEN = re.compile(
    r"""question_id|image|question|truth|references|answer|stated|text|correct|confidence
      |truth_probability|squared_probabilities|scene|(scene|layout)_correct|attention|particles
      |(feature|diagnostic|by|train|suite|paper|baseline)_.*|.*_(low|high|std|difference|p|stored)
      |label|method|remarks|params|suite|seeds?|images|questions|metrics|weights|device|threads
      |nll|brier|ece|ess|unanswered|unscored|consistency|stored
      |(scene|layout|pair|uncommon|off_prior)_accuracy""",
    re.VERBOSE,
)


def open_metric(target: MetricLike, owner: Plugin | None = None) -> Metric:
    """`owner` is the plug-in whose file may hold the class."""
    plugin = find(target, Metric, "metric")
    name = getattr(plugin.cls, "name", "")
    if (
        not re.fullmatch(r"[a-z][a-z0-9_]*", name)
        or _TAKEN.fullmatch(name)
        or name in {*KINDS, *UNTAGGED}
    ):
        raise InputError(
            f"The metric {plugin.cls.__name__} needs a name in lower case that the output does "
            f"not use already, not {name!r}."
        )
    with plugin.active(), explained(name):
        metric = plugin.cls()
    if not plugin.built_in:
        metric.source = (
            owner.source(plugin.cls) if owner and isinstance(target, type) else plugin.source()
        )
    return metric


def open_metrics(targets: MetricLike | Sequence[MetricLike]) -> list[Metric]:
    """Those that the user names."""
    metrics = [*map(open_metric, [targets] if isinstance(targets, str | type) else targets)]
    for metric in metrics:
        if lacking := metric.lacks():
            raise InputError(f"The metric {metric.name} needs {lacking}")
    return metrics


def metrics_for(suite: Suite, more: Sequence[Metric]) -> list[Metric]:
    """The suite's, then the user's. One with the same name as an earlier one takes its place."""
    metrics = {metric.name: metric for metric in (*suite.metrics, *more)}
    lacks = {name: what for name, metric in metrics.items() if (what := metric.lacks())}
    if "accuracy" in lacks:
        raise InputError(f"The accuracy of {suite.text} needs {lacks['accuracy']}")
    for what in dict.fromkeys(lacks.values()):
        names = " and ".join(name for name in lacks if lacks[name] == what)
        say(f"Leaving out {names}, for want of {what}")
    return [metric for name, metric in metrics.items() if name not in lacks]


def new_record(suite: Suite, images: int, metrics: Sequence[Metric], **method: Any) -> Record:
    """Before the outcome. `method` has the fields that say who answers."""
    world = suite.task.known_world
    return Record(
        suite=suite.text,
        suite_title=suite.title,
        suite_name=suite.name,
        suite_digest=suite.digest,
        suite_tags=suite.tags_digest,
        images=images,
        metrics={
            m.name: Measured(source=type(m).__name__ + m.source, note=m.note) for m in metrics
        },
        comparable=suite.comparable and images == suite.images,
        paired=suite.paired,
        in_paper=suite.in_paper,
        protocol=suite.protocol,
        reported_by=list(suite.reported_by),
        severity=suite.severity,
        colors=list(world.schema.attributes.get("color", ())) if world else [],
        **method,
    )


def grade(record: Record, suite: Suite, metrics: Sequence[Metric], said: pd.DataFrame) -> Result:
    """What was said about each question, beside the truth. For a tie, `truth` is empty."""
    rows = slice(0, record.images)
    questions = suite.questions.about(rows)
    tags = {name: questions.tag(name) for name in (*UNTAGGED, *questions.tags)}
    known = {
        "question_id": list(questions.ids) or np.arange(len(questions)),
        "image": questions.image_of.numpy(),
        "question": questions.texts,
        "truth": suite.truths(questions),
    }
    references = cache(partial(suite.references, questions))
    if any(len(own) > 1 for own in questions.references):
        known["references"] = references(False)
    scores = {metric.name: _scores(metric, references(metric.raw), said) for metric in metrics}
    if (stored := suite.stored) and stored is not suite.questions and (stored.answers >= 0).any():
        known["truth_as_stored"] = suite.truths(stored.about(rows))
        as_stored = suite.references(stored.about(rows), metrics[0].raw)
        scores["accuracy_as_stored"] = _scores(metrics[0], as_stored, said)

    figures = _diagnose(suite, questions, scores["accuracy"])
    if (world := suite.task.known_world) is not None:
        answers = said["answer"].to_numpy(object)
        figures |= world.diagnose({"image": known["image"], "answer": answers, **tags})
        if suite.scenes is not None:
            known |= world.annotate(suite.scenes[rows], questions.image_of, tags)
    tags = {_free(name, {*known, *scores}): column for name, column in tags.items()}

    correct = {"correct": scores["accuracy"] == 1}
    frame = pd.concat(
        [pd.DataFrame(known | tags | scores | correct), said.drop(columns="stated")], axis=1
    )
    repeating = {"question", "truth", "truth_as_stored", "answer", "text", "scene"}
    repeating |= tags.keys() - {"depth"}
    frame = frame.astype(dict.fromkeys(repeating.intersection(frame), "category"))
    return Result(record.having(tags=list(tags), figures=figures, created=now()), frame, False)


def _diagnose(suite: Suite, questions: Questions, scores: np.ndarray) -> dict[str, float | None]:
    """Those of the VQA Challenge that the suite's files allow."""
    figures = {}
    if suite.off_prior is not None:
        figures["off_prior_accuracy"] = mean_score(scores[suite.off_prior[: len(scores)]])
    if suite.pairs:
        score_of = dict(zip(questions.ids, scores.tolist(), strict=True))
        pairs = np.array([[score_of.get(id_, np.nan) for id_ in pair] for pair in suite.pairs])
        figures["pair_accuracy"] = mean_score(np.floor(pairs).prod(1))
    return figures


def _free(tag: str, taken: set[str]) -> str:
    return f"tag_{tag}" if tag in taken or _TAKEN.fullmatch(tag) else tag


def _scores(metric: Metric, references: References, said: pd.DataFrame) -> np.ndarray:
    """[questions]: NaN where there is no reference."""
    rows = [n for n, own in enumerate(references) if own]
    column = said["text" if metric.raw and "text" in said else "stated"]
    replies = [cell if isinstance(cell, str) else None for cell in column.to_numpy(object)[rows]]
    with explained(f"The metric {metric.name}"):
        given = np.asarray(metric(replies, [references[n] for n in rows]) if rows else [], float)
    if given.shape != (len(rows),) or (given < 0).any() or (given > 1).any():
        raise InputError(
            f"The metric {metric.name} must give a score from 0 to 1 for each question."
        )
    scores = np.full(len(references), np.nan)
    scores[rows] = given
    return scores
