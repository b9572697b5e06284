"""`run`: check everything, train what is missing, evaluate what is not stored, summarise."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ...datasets.errors import InputError, Unsupported, require_extra
from ...reports.results import group
from ...reports.summary import summarise
from ..contract.parameters import require_range
from ..plugins.discovery import Plugin
from ..plugins.failures import Failure, MethodsFailed
from ..running import trials
from ..running.grading import MetricLike, metrics_for, open_metrics
from ..running.jobs import Evaluation
from ..running.opening import SuiteLike, open_suite, open_suites, require_labels
from ..running.planning import Plan
from ..running.scheduling import Local, Scheduler
from ..running.slurm import Slurm
from ..running.store import Store
from ..running.trials import MethodLike, Trial
from ..system import machine
from ..system.files import require_writable
from ..system.isolation import Exited, isolated
from ..system.progress import say
from .quoting import Files, read_quotes, with_quotes

MAX_SEEDS, MAX_JOBS = 100, 256
Choice = tuple[Plugin, dict[str, Any]]


@isolated()
def run(
    *methods: MethodLike,
    all: bool = False,
    suite: SuiteLike | Sequence[SuiteLike] = "standard",
    params: Mapping[str, Any] | None = None,
    seeds: int = 1,
    limit: int | None = None,
    retrain: bool = False,
    budget: str = "standard",
    train_on: SuiteLike | None = None,
    data_seed: int | None = None,
    baseline: MethodLike | None = None,
    metrics: MetricLike | Sequence[MetricLike] = (),
    quoted: Files = (),
    device: str = "auto",
    threads: int | None = None,
    jobs: int = 1,
    slurm: str | Path | None = None,
    batch_size: int | None = None,
    tensorboard: bool = False,
    out: str | Path = "runs",
) -> pd.DataFrame:
    """Evaluate methods, training them if need be. Returns a row for each method and setting.

    The arguments are the options of `harness run`; `params` is `--set`, with a list to sweep.
    """
    require_range(
        seeds=(seeds, MAX_SEEDS), jobs=(jobs, MAX_JOBS), threads=(threads, machine.MAX_THREADS)
    )
    require_range(limit=(limit, None), batch_size=(batch_size, None))
    if not (methods or all):
        raise InputError("Name a method, or use --all. `harness list` shows them.")
    if slurm is not None and jobs > 1:
        raise InputError(
            "--jobs would be ignored with --slurm. Set array_parallelism there instead."
        )
    if tensorboard:
        require_extra("tensorboard", "tensorboard")
    quotes = read_quotes(quoted)
    store = Store.at(out)
    suites = [require_labels(test) for test in open_suites(suite, store, data_seed)]
    train_suite = open_suite(train_on, store) if train_on else None

    more = open_metrics(metrics)
    scored = [(test, metrics_for(test, more)) for test in suites]

    scheduler: Scheduler
    if slurm is None:
        scheduler = Local(machine.choose_device(device), threads, jobs)
    else:
        scheduler = Slurm(Path(slurm), store.folder / "slurm", device, threads)
    plan = Plan(store, scheduler, retrain, tensorboard)

    routine = [(plugin, {}) for plugin in trials.routine()] if all else []
    named = [choice for method in methods if (choice := _choose(method, plan))]
    reference = [] if baseline is None else [trials.choose(baseline)]
    chosen = trials.sweep(routine + named + reference, params or {}, budget)
    against = _baseline(chosen, *reference)
    required = {plugin.target for plugin, _ in named + reference}

    require_writable(store.folder)
    for (test, used), trial in itertools.product(scored, chosen):
        template = Evaluation(
            trial=trial,
            suite=test,
            train_suite=train_suite.apart_from(test) if train_suite else test,
            images=test.within(limit),
            metrics=used,
            device=trial.device(scheduler.device).type,
            store=store,
            batch_size=batch_size,
        )
        try:
            added = plan.add(template, seeds, train_suite and f"trained on {train_suite.text}")
            against = added if trial == against else against
        except Unsupported as reason:
            if trial.plugin.target in required:
                raise Unsupported(f"{trial.label} cannot run on {test.text}: {reason}") from None
            say(f"Leaving out {trial.label} on {test.text}: {reason}")
        except InputError:
            raise
        except Exception as error:
            plan.fail(trial.label, Failure.of(error))
    trained = any(evaluation.record.train_suites for evaluation in plan.evaluations)
    if train_suite and plan.evaluations and not trained:
        raise InputError("--train-on would be ignored: none of these methods is trained.")
    plan.train()
    table = with_quotes(summarise(group(plan.evaluate()), against and against.label), quotes)
    if plan.failures:
        raise MethodsFailed(plan.failures, table, plan.stored)
    return table


def _choose(method: MethodLike, plan: Plan) -> Choice | None:
    """A file that calls `sys.exit` as it loads fails alone. Any other fault in one is bad input."""
    try:
        return trials.choose(method)
    except InputError as error:
        if not isinstance(error.__cause__, Exited):
            raise
        plan.fail(str(method), Failure.of(error.__cause__))
        return None


def _baseline(chosen: Sequence[Trial], *reference: Choice) -> Trial | None:
    if not reference:
        return None
    [(plugin, own)] = reference
    matches = {
        trial.label: trial
        for trial in chosen
        if trial.plugin.target == plugin.target and own.items() <= trial.settings.items()
    }
    if len(matches) > 1 and plugin.name not in matches:
        raise InputError(f"The baseline must be one row, but it could be {' or '.join(matches)}.")
    return matches.get(plugin.name) or matches.popitem()[1]
