"""The work of one `run`: what must be trained, what evaluated, and what has failed."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...reports.results import Result
from ..plugins.failures import Failure
from ..system.files import WriteError, replacing
from ..system.progress import say
from .equipping import learns_from, verify
from .jobs import Evaluation, Training, plan_training
from .scheduling import Scheduler
from .store import Store, read_result, read_results, renew
from .trials import Trial


@dataclass
class Plan:
    store: Store
    scheduler: Scheduler
    retrain: bool
    tensorboard: bool = False
    evaluations: list[Evaluation] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    stored: bool = True  # until a write fails

    def add(self, template: Evaluation, seeds: int, remark: str | None) -> Trial:
        """Returns the trial under its row's label, with the remark if the method is trained."""
        train_suite = template.train_suite
        trial = replace(template.trial, taught=train_suite.task) if remark else template.trial
        with trial.method(template.suite.task) as method:
            verify(trial, method, template.suite, train_suite)
            if remark and learns_from(method):
                trial = trial.noting("--train-on", remark)
            for seed in range(seeds):
                trainings = plan_training(
                    trial, method, train_suite, seed, template.device, self.store, self.retrain
                )
                evaluation = replace(template, trial=trial, seed=seed, trainings=trainings)
                evaluation.record  # noqa: B018  (what is wrong with it is reported before the work)
                self.evaluations.append(evaluation)
        return trial

    def train(self) -> None:
        """Methods that ask for the same recipe name the same file, which is trained once."""
        needed: dict[Path, Training] = {}
        for evaluation in self.evaluations:
            for training in evaluation.trainings.values():
                if training.needed and needed.setdefault(training.path, training) is training:
                    say(training.announcement)
        curves = self.store.folder / "tensorboard" if self.tensorboard else None
        jobs = [replace(training, curves=curves) for training in needed.values()]
        outcomes = dict(zip(needed, self.scheduler.run(jobs), strict=True))
        for evaluation in self.evaluations[:]:
            for training in evaluation.trainings.values():
                if failure := outcomes.get(training.path):
                    self.fail(evaluation.title, failure)
                    self.evaluations.remove(evaluation)
                    break

    def evaluate(self) -> list[Result]:
        found: dict[Path, Result | None] = dict.fromkeys(e.path for e in self.evaluations)
        found |= {} if self.retrain else read_results(list(found))
        missing = {e.path: e for e in reversed(self.evaluations) if found[e.path] is None}
        jobs = list(reversed(missing.values()))
        for job, failure in zip(jobs, self.scheduler.run(jobs), strict=True):
            found[job.path] = failure.result if failure else read_result(job.path)
            if failure:
                self.fail(job.title, failure)
        results = []
        for e in self.evaluations:
            if (result := found[e.path]) is not None:
                record = result.record.having(remarks=e.record.remarks, target=e.record.target)
                if e.path not in missing:
                    try:
                        renew(e.path, result, record, others=found.keys())
                    except WriteError as error:
                        self.fail(e.title, Failure.of(error))
                results.append(Result(record, result.predictions, stored=e.path not in missing))
        return results

    def fail(self, title: str, failure: Failure) -> None:
        if failure.details is None:  # the disk's fault is told once, however many jobs meet it
            self.failures += [failure.message] * self.stored
            self.stored = False
            return
        message = f"{title} failed: {failure.message}"
        with suppress(WriteError):
            with replacing(log := self.store.log_path(title)) as partial:
                partial.write_text(failure.details, encoding="utf-8", errors="replace")
            message += f" Details: {log}"
        self.failures.append(message)
