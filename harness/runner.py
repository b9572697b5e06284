"""`run`: check everything, train what is missing, evaluate what is not stored, summarise."""

import itertools
import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..datasets.errors import InputError, Unsupported
from ..reports.results import Result, group
from ..reports.summary import summarise
from . import machine, trials
from .equipping import verify
from .failures import Failure
from .files import replacing, require_writable
from .jobs import Evaluation, Training, plan_training
from .parameters import require_range
from .progress import say
from .scheduling import Local, Scheduler, Slurm
from .store import Store, read_result, renew
from .suites import SuiteLike, open_suite, open_suites, require_labels, suite_text
from .trials import MethodLike, Trial

MAX_SEEDS, MAX_JOBS = 100, 256


class MethodsFailed(RuntimeError):
    """Some methods failed. `results` has the rows of the others."""

    def __init__(self, failures: Sequence[str], results: pd.DataFrame) -> None:
        super().__init__("\n".join(failures))
        self.results = results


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
    device: str = "auto",
    threads: int | None = None,
    jobs: int = 1,
    slurm: str | Path | None = None,
    batch_size: int | None = None,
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
    store = Store.at(out)
    suites = [require_labels(test) for test in open_suites(suite, store, data_seed)]
    train_suite = open_suite(train_on, store) if train_on else None

    with redirect_stdout(sys.stderr):
        routine = [(plugin, {}) for plugin in trials.routine()] if all else []
        named = [trials.choose(method) for method in methods]
        reference = [] if baseline is None else [trials.choose(baseline)]
        chosen = trials.sweep(routine + named + reference, params or {}, budget)
        if train_suite is not None:
            chosen = [trial.noting(f"trained on {suite_text(train_suite)}") for trial in chosen]
        against = _baseline_label(chosen, *reference)
        required = {plugin.target for plugin, _ in named + reference}

        scheduler: Scheduler
        if slurm is None:
            scheduler = Local(machine.choose_device(device), threads, jobs)
        else:
            scheduler = Slurm(Path(slurm), store.folder / "slurm", device, threads)
        require_writable(store.folder)
        plan = _Plan(store, scheduler, retrain)
        for test, trial in itertools.product(suites, chosen):
            template = Evaluation(
                trial, test, train_suite or test, min(limit or test.images, test.images), 0,
                trial.device(scheduler.device).type, {}, store, batch_size,
            )  # fmt: skip
            try:
                plan.add(template, seeds)
            except Unsupported as reason:
                if trial.plugin.target in required:
                    raise Unsupported(
                        f"{trial.label} cannot run on {suite_text(test)}: {reason}"
                    ) from None
                say(f"Leaving out {trial.label} on {suite_text(test)}: {reason}")
            except InputError:
                raise
            except Exception as error:
                plan.fail(trial.label, Failure.of(error))
        plan.train()
        table = summarise(group(plan.evaluate()), against)
    if plan.failures:
        raise MethodsFailed(plan.failures, table)
    return table


def _baseline_label(chosen: Sequence[Trial], *reference: tuple[Any, dict[str, Any]]) -> str | None:
    if not reference:
        return None
    [(plugin, own)] = reference
    matches = [
        trial.label
        for trial in chosen
        if trial.plugin.target == plugin.target and own.items() <= trial.settings.items()
    ]
    if len(matches) > 1 and plugin.name not in matches:
        raise InputError(f"The baseline must be one row, but it could be {' or '.join(matches)}.")
    return matches[0] if len(matches) == 1 else plugin.name


@dataclass
class _Plan:
    store: Store
    scheduler: Scheduler
    retrain: bool
    evaluations: list[Evaluation] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def add(self, template: Evaluation, seeds: int) -> None:
        trial = template.trial
        with trial.method(template.suite.task) as method:
            verify(method, template.suite)
            for seed in range(seeds):
                trainings = plan_training(
                    trial,
                    method,
                    template.train_suite,
                    seed,
                    template.device,
                    self.store,
                    self.retrain,
                )
                evaluation = replace(template, seed=seed, trainings=trainings)
                evaluation.setup  # noqa: B018  (what is wrong with it is reported before the work)
                self.evaluations.append(evaluation)

    def train(self) -> None:
        """Methods that ask for the same recipe name the same file, which is trained once."""
        needed: dict[Path, Training] = {}
        for evaluation in self.evaluations:
            for training in evaluation.trainings.values():
                if training.needed and needed.setdefault(training.path, training) is training:
                    say(training.announcement)
        outcomes = dict(zip(needed, self.scheduler.run(list(needed.values())), strict=True))
        for evaluation in self.evaluations[:]:
            for training in evaluation.trainings.values():
                if failure := outcomes.get(training.path):
                    self.fail(evaluation.title, failure)
                    self.evaluations.remove(evaluation)
                    break

    def evaluate(self) -> list[Result]:
        found = {e.path: None if self.retrain else read_result(e.path) for e in self.evaluations}
        missing = {e.path: e for e in reversed(self.evaluations) if found[e.path] is None}
        jobs = list(reversed(missing.values()))
        for job, failure in zip(jobs, self.scheduler.run(jobs), strict=True):
            if failure:
                self.fail(job.title, failure)
            else:
                found[job.path] = read_result(job.path)
        results = []
        for e in self.evaluations:
            if (result := found[e.path]) is not None:
                names = {"label": e.trial.label, "target": e.trial.plugin.target}
                if e.path not in missing:
                    renew(e.path, result, names, others=found.keys())
                record = result.record | names | {"stored": e.path not in missing}
                results.append(Result(record, result.predictions))
        return results

    def fail(self, title: str, failure: Failure) -> None:
        with replacing(log := self.store.log_path(title)) as partial:
            partial.write_text(failure.details, encoding="utf-8")
        self.failures.append(f"{title} failed: {failure.message} Details: {log}")
