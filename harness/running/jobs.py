"""The two kinds of job. Each can be sent to another process, and leaves one file in the store."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import torch

from ...datasets import fields
from ...datasets.metrics.metric import Metric
from ...datasets.suites.suite import Suite
from ...datasets.task import Task
from ...reports.record import Record
from ..contract import parameters
from ..contract.method import Method, Oracle
from ..contract.network import Network
from ..plugins.failures import Failure
from ..plugins.named_files import contents
from ..plugins.sources import framework_digest, training_digest
from ..system import machine
from ..system.files import WriteError, digest, locked, require_writable
from ..system.progress import say
from ..training.trainer import Trainer
from ..training.weights import Weights, find_shipped
from .equipping import equip, learns_from, teacher_of, verify
from .evaluation import evaluate
from .grading import grade, new_record
from .store import Store, write_result
from .trials import Trial


@dataclass(frozen=True)
class Training:
    """One of a trial's networks: where its weights are, and how to make them if they are not."""

    trial: Trial
    recipe: str  # its key in `Method.recipes`
    task: Task  # that the method was built for, and chose the recipe by
    suite: Suite  # that is trained on
    seed: int
    path: Path
    shipped: bool
    retrain: bool
    trains: bool = True  # or else it only takes in a checkpoint
    curves: Path | None = None  # TensorBoard's folder for all runs

    @property
    def title(self) -> str:
        return f"{self.trial.label}, seed {self.seed}"

    @property
    def announcement(self) -> str:
        if not self.trains:
            return f"Will load the checkpoint of {self.title}."
        why = "as asked" if self.retrain else "since no shipped weights have its recipe"
        return f"Will train {self.title}, {why}."

    @property
    def needed(self) -> bool:
        return self.retrain or not self.path.exists()

    def __call__(self, device: torch.device, threads: int | None, share: int) -> None:
        """Uses one thread unless told otherwise, since their number changes the rounding."""
        checkpoint = self.path.with_suffix(".checkpoint")
        device = self.trial.device(device)
        with locked(self.path, f"Waiting for another process that is training {self.title}."):
            if not self.needed:
                return
            untried = self.trial.given or not self.trial.plugin.built_in
            if untried and not checkpoint.exists():
                self._rehearse(device, threads)
            with self._trainer(device, threads) as (_, trainer):
                curves = self.curves and self.curves / self.path.stem
                trainer.run(self.title, checkpoint, curves).write(self.path)
            checkpoint.unlink(missing_ok=True)

    @contextmanager
    def _trainer(
        self, device: torch.device, threads: int | None
    ) -> Iterator[tuple[Method, Trainer]]:
        with (
            self.trial.method(self.task) as method,
            machine.computing(device, threads or 1, self.seed),
        ):
            yield method, Trainer(method.recipes()[self.recipe], self.suite, self.seed, device)

    def _rehearse(self, device: torch.device, threads: int | None) -> None:
        """One step, a checkpoint and a few answers, so that no mistake waits for the end."""
        with self._trainer(device, threads) as (method, trainer):
            weights = {self.recipe: trainer.rehearse()}
            if (
                len(method.recipes()) == 1
                and isinstance(method, Network)
                and not isinstance(method, Oracle)
            ):
                equip(method, weights, self.suite, self.seed, device)
                sample = self.suite.validation(2) or self.suite
                evaluate(
                    method, sample, min(2, sample.images), self.seed, f"{self.title}, untrained"
                )


def plan_training(
    trial: Trial, method: Method, suite: Suite, seed: int, device: str, store: Store, retrain: bool
) -> dict[str, Training]:
    planned = {}
    for name, recipe in method.recipes().items():
        teacher = suite.teacher(recipe.learns_from)
        shipped = None if retrain else find_shipped(recipe, teacher.name, seed)
        if (path := shipped) is None:
            code = trial.plugin.source(type(recipe)), training_digest(type(recipe), type(teacher))
            identity = digest([contents(recipe), teacher.name, seed, device, code])
            path = store.weights_path(type(recipe).__name__, identity)
        planned[name] = Training(
            trial,
            name,
            method.task,
            teacher,
            seed,
            path,
            bool(shipped),
            retrain,
            recipe.epochs != 0,
        )
        if not (shipped or planned[name].needed):
            Weights.read(path)  # damage is reported now, not after hours of other training
    return planned


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    trial: Trial
    suite: Suite
    train_suite: Suite
    images: int
    metrics: Sequence[Metric]
    seed: int = 0
    device: str
    trainings: Mapping[str, Training] = field(default_factory=dict)
    store: Store
    batch_size: int | None

    @property
    def title(self) -> str:
        return f"{self.trial.label}, seed {self.seed}"

    @cached_property
    def record(self) -> Record:
        """All that is known before the work."""
        plugin, train_suite = self.trial.plugin, self.train_suite
        with self.trial.method(self.suite.task) as method:
            settings = contents(method)
            lessons = learns_from(method)
            teachers = [teacher_of(method, train_suite, lesson) for lesson in lessons]
        paper = vars(plugin.cls).get("paper")
        return new_record(
            self.suite,
            self.images,
            self.metrics,
            method=plugin.name,
            remarks=self.trial.remarks,
            target=plugin.target,
            params=parameters.as_json(fields.values(method)),
            contents=settings,
            source=digest([plugin.source(), framework_digest()]),
            device=self.device,
            seed=self.seed,
            oracle=method.shown if isinstance(method, Oracle) else [],
            ceiling=method.ceiling,
            paper=paper and paper._asdict(),
            train_suites=sorted({teacher.name for teacher in teachers}),
            train_size=max((teacher.training_size or 0 for teacher in teachers), default=0) or None,
            train_overlap=train_suite.training_overlap if "answers" in lessons else None,
        )

    @cached_property
    def weights(self) -> dict[str, Weights]:
        return {name: Weights.read(training.path) for name, training in self.trainings.items()}

    @cached_property
    def path(self) -> Path:
        """Known only once the weights exist."""
        weights = {
            name: [w.digest, self.trainings[name].shipped] for name, w in self.weights.items()
        }
        identity = digest([self.record.setup, self.record.suite, self.seed, weights])
        return self.store.result_path(self.trial.plugin.name, identity)

    @property
    def unfinished(self) -> Path:
        """Under the result's identity, so that only work towards this very result is resumed."""
        return self.store.folder / "unfinished" / self.path.name

    def __call__(self, device: torch.device, threads: int | None, share: int) -> Failure | None:
        device = self.trial.device(device)
        with (
            self.trial.method(self.suite.task) as method,
            machine.computing(device, threads or share, self.seed),
        ):
            say(f"Evaluating {self.title} on {self.suite.text}.")
            learnt = equip(method, self.weights, self.train_suite, self.seed, device)
            said, seconds = evaluate(
                method,
                self.suite,
                self.images,
                self.seed,
                self.title,
                self.batch_size,
                self.unfinished,
            )
            used = machine.describe(device)
        for name, weights in self.weights.items():
            origin = {"digest": weights.digest, "shipped": self.trainings[name].shipped}
            learnt[name] = weights.record | origin
        record = self.record.having(weights=learnt, eval_seconds=seconds, machine=used)
        result = grade(record, self.suite, self.metrics, said)
        try:
            write_result(self.path, result)
        except WriteError as error:
            return Failure(str(error), None, result)
        self.unfinished.unlink(missing_ok=True)
        return None


def obtain_weights(
    trial: Trial,
    suite: Suite,
    device: torch.device,
    store: Store,
    untrained: bool = False,
    train_suite: Suite | None = None,
) -> dict[str, Weights]:
    """A trial's weights for seed 0: shipped, stored, or else trained now or left `untrained`."""
    weights = {}
    with trial.method(suite.task) as method:
        verify(trial, method, suite, taught := train_suite or suite)
        planned = plan_training(trial, method, taught, 0, device.type, store, retrain=False)
        for name, training in planned.items():
            if training.needed and untrained:
                say(f"{trial.label} has no weights yet, so random ones stand in.")
                weights[name] = Trainer(method.recipes()[name], training.suite, 0, device).weights()
                continue
            if training.needed:
                require_writable(store.folder)
                say(training.announcement)
                training(device, None, 1)
            weights[name] = Weights.read(training.path)
    return weights
