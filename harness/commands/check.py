"""`check`: find in seconds the mistakes that would spoil an hour's run."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from ...datasets.errors import InputError
from ...datasets.examples import Examples
from ...datasets.images.views import OWN, USUAL
from ...datasets.suites.suite import Suite
from ...reports.tables.cells import lay_out, show
from ...reports.tables.formats import Table, records
from ..contract.method import Method
from ..contract.network import Network, require_logits, unpacked
from ..contract.prediction import Prediction
from ..contract.recipe import Recipe
from ..plugins.explanations import explain
from ..plugins.failures import explained
from ..running import evaluation, outputs, trials
from ..running.equipping import equip, verify
from ..running.opening import open_suite
from ..running.store import Store
from ..running.trials import MethodLike
from ..system import machine
from ..system.isolation import isolated, no_exit
from ..training.trainer import Trainer
from ..training.weights import Weights, find_shipped

IMAGES, STEPS, TOLERANCE = 6, 60, 1e-3


@isolated()
def check(
    method: MethodLike,
    *,
    suite: str = "standard",
    params: Mapping[str, Any] | None = None,
    device: str = "auto",
    out: str | Path = "runs",
) -> pd.DataFrame:
    """A row for each check: whether it `passed`, and if not, `advice` on what to change."""
    opened = open_suite(suite, Store.at(out))
    offered = machine.choose_device(device)
    validation = opened.validation(IMAGES) or opened
    lines = []
    for trial in trials.sweep([trials.choose(method)], params or {}, "standard"):
        on = trial.device(offered)
        with trial.method(validation.task) as built, machine.computing(on, 1, seed=0):
            with explained(trial.label):
                verify(trial, built, validation, opened)
            for name, test in _Examination(built, validation, opened, on).checks().items():
                advice = _advice(test)
                lines.append((trial.label, name, advice is None, advice))
                if advice is not None:
                    break  # later checks would only fail for the same reason
    return pd.DataFrame(lines, columns=["method", "check", "passed", "advice"])


def check_tables(frame: pd.DataFrame) -> list[Table]:
    columns = {
        "Method": show("method"),
        "Check": show("check"),
        "Result": show("passed", lambda passed: "passed" if passed else "FAILED"),
    }
    lines = records(frame)
    return [lay_out("", lines, columns, [line["advice"] for line in lines if line["advice"]])]


def _advice(test: Callable[[], object]) -> str | None:
    try:
        with no_exit():
            test()
    except Exception as error:
        return explain(error)
    return None


class _Examination:
    def __init__(
        self, method: Method, suite: Suite, train_suite: Suite, device: torch.device
    ) -> None:
        self.method, self.device = method, device
        self.suite, self.train_suite = suite, train_suite
        self.weights: dict[str, Weights] = {}

    def checks(self) -> Mapping[str, Callable[[], object]]:
        return ({"the loss falls": self.learns} if self.method.recipes() else {}) | {
            "answers have the right shape and sum to 1": self.answers,
            "the same batch gets the same answers": self.repeats,
            "batch size changes nothing": self.ignores_batching,
            "order changes nothing": self.ignores_order,
            **self.method.extra_checks(),
        }

    def learns(self) -> None:
        for name, recipe in self.method.recipes().items():
            teacher = self.train_suite.teacher(recipe.learns_from)
            briefly_trained = self._train(recipe, teacher)
            shipped = find_shipped(recipe, teacher.name, seed=0)
            self.weights[name] = Weights.read(shipped) if shipped else briefly_trained

    def _train(self, recipe: Recipe, teacher: Suite) -> Weights:
        trainer = Trainer(recipe, teacher, 0, self.device)
        stream = teacher.training(1, self.device, None).batches(16, recipe.mix(), view=trainer.view)
        held_out = list(itertools.islice(stream, 3))

        @torch.no_grad()
        def loss() -> float:
            trainer.network.train()  # running statistics lag behind after so few steps
            with machine.seeded(self.device, 0):
                return sum(recipe.loss(trainer.trained, batch).item() for batch in held_out) / 3

        if isinstance(recipe, Network):
            trainer.network.register_forward_hook(_refuse_probabilities)
        before = loss()
        while trainer.step < STEPS and not trainer.finished:
            trainer.advance()
        after = loss()
        if not (math.isfinite(after) and after < before - 0.01 * abs(before)):
            raise InputError(
                f"In {trainer.step} steps the loss went from {before:.3g} to {after:.3g}. Look "
                "for a detach() or no_grad() that cuts the gradient, or try another learning_rate."
            )
        return trainer.weights()

    def answers(self) -> None:
        equip(self.method, self.weights, self.train_suite, 0, self.device)
        self.first = self._ask(0, IMAGES)

    def repeats(self) -> None:
        self._compare(
            self._ask(0, IMAGES),
            "Two calls on one batch disagree. If dropout is left on, use nn.Dropout or pass "
            "training=self.training, and call eval() on any module that you build outside build(). "
            "If the method samples, seed it from batch.seeds.",
        )

    def ignores_batching(self) -> None:
        asked = self.suite.questions.about(slice(0, IMAGES)).image_of.unique().tolist()
        self._compare(
            np.concatenate([self._ask(n, n + 1) for n in asked]),
            "An answer depends on the other images in its batch. If batch norm is in training "
            "mode, call eval() and keep track_running_stats on; otherwise look for a mean or a "
            "softmax over the batch's axis, or one generator that is seeded for a whole batch.",
        )

    def ignores_order(self) -> None:
        self._compare(
            self._ask(0, IMAGES, backwards=True)[::-1],
            "An answer depends on its place in the batch. Look for an RNN without "
            "batch_first=True, or for state that is kept from one question to the next.",
        )

    @torch.no_grad()
    def _ask(self, start: int, stop: int, backwards: bool = False) -> np.ndarray:
        """Each question's text or probabilities."""
        view = self.method.image_view(self.suite.task)
        view = USUAL if view == OWN and len(self.suite.source.sizes) > 1 else view
        examples = self.suite.examples(slice(start, stop), self.device, view)
        seeds = evaluation.image_seeds(0, start, len(examples.images))
        if backwards:
            examples = _reverse(examples)
            seeds = seeds.flip(0)
        said = Prediction.of(self.method.answer(evaluation.show(self.method, examples, seeds)))
        if "text" in (table := outputs.columns(said, examples, self.suite)):
            return table["text"]
        return torch.as_tensor(said.answers).double().cpu().numpy()

    def _compare(self, other: np.ndarray, advice: str) -> None:
        texts = other.dtype == object
        same = other == self.first if texts else abs(other - self.first) <= TOLERANCE
        if not same.all():
            raise InputError(advice)


def _refuse_probabilities(module: object, inputs: object, output: Any) -> None:
    require_logits(unpacked(output)[0])


def _reverse(examples: Examples) -> Examples:
    questions = examples.questions
    last = len(examples.images) - 1
    rows = torch.arange(last, -1, -1, device=examples.images.device)
    backwards = questions.where(torch.arange(len(questions)).flip(0))
    backwards = replace(backwards, image_of=last - backwards.image_of)
    return Examples(examples.images[rows], examples.scenes and examples.scenes[rows], backwards)
