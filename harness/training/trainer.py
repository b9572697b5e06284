"""The one training loop, for every network and proposal."""

import dataclasses
import io
import math
import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from ...datasets import fields
from ...datasets.errors import unknown
from ...datasets.examples import Examples
from ...datasets.suites.suite import Suite
from ..contract import parameters
from ..contract.method import Method
from ..contract.recipe import Recipe, Trained
from ..contract.vocabulary import Vocabulary
from ..system import machine
from ..system.files import replacing
from ..system.progress import progress, say
from ..system.timing import Stopwatch
from . import checkpoints
from .course import course_of
from .curves import logging_to
from .features import precompute
from .updates import Updates
from .weights import Weights, vocabulary_in

LOG_SECONDS, CHECKPOINT_SECONDS = 0.5, 5.0
VALIDATION_IMAGES, DECIDING_IMAGES = 256, 1000  # for a curve, and for choosing weights


class Trainer:
    """One training run, advanced a step at a time. Use it inside `machine.computing`."""

    def __init__(self, recipe: Recipe, suite: Suite, seed: int, device: torch.device) -> None:
        self.recipe, self.suite, self.seed, self.device = recipe, suite, seed, device
        self.step = self.seen = 0
        self.curve: list[dict[str, float]] = []
        self.best: dict[str, Any] = {}
        self.stopwatch = Stopwatch(device)
        taught = suite.validated() if recipe.keep_best else suite
        self.validation = taught.validation(
            DECIDING_IMAGES if recipe.keep_best else VALIDATION_IMAGES
        )
        self.course = course_of(recipe, taught, seed, device)
        self.view = self.course.view
        for split in filter(None, [suite.splits.get("train"), self.validation]):
            precompute(self.view, split.source, range(split.images), device)

        if isinstance(recipe, Method):
            recipe.device = device
        vocabulary = vocabulary_in(recipe.start_from) or vocabulary_of(suite)
        self.network = recipe.create(suite.task, vocabulary)
        if recipe.start_from:
            checkpoints.load_into(self.network, recipe.start_from)
        self.network.to(device)
        self.trained = Trained(self.network, vocabulary)
        self.batches = self.course.batches(0)
        with torch.no_grad():  # lazy layers learn their sizes, and kernels load, before the clock
            self.network.eval()
            recipe.loss(self.trained, next(self.course.batches(0)))
        self.updates = Updates(self.network, recipe, self.course)

    @property
    def finished(self) -> bool:
        return self.seen >= self.course.examples

    def advance(self) -> torch.Tensor:
        """One optimisation step, which does not wait for the device. Returns its loss."""
        if not self.network.training:
            self.network.train()
        examples = self.course.fit(next(self.batches), self.seen)
        loss = self.recipe.loss(self.trained, examples)
        loss.backward()
        self.updates.step(self.step, self.seen, len(examples))
        self.step += 1
        self.seen += len(examples)
        return loss.detach()

    def rehearse(self) -> Weights:
        """Do once all that a run does, on the least data. That spoils this one."""
        if not self.finished:
            self._advance_to(0)
            self.validation = self.validation and self.validation.validation(2)
            self.updates.validated(self.validate())
            checkpoints.require_loadable(self._state())
        return self.weights()

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        """Scores on validation data. This leaves training exactly as it would have been."""
        if self.validation is None:
            return {}
        self.network.eval()
        values = defaultdict(list)
        with machine.seeded(self.device, self.seed):
            batches = self.validation.batches(32, self.device, view=self.view)
            answers = len(self.validation.answers)
            for _, examples in (part for batch in batches for part in batch.parts(answers)):
                if not (scores := self.recipe.scores(self.trained, examples)):
                    scores = {"loss": self.recipe.loss(self.trained, self._learnable(examples))}
                for name, value in scores.items():
                    values[name].append(value.flatten().float())
        means = {name: torch.cat(parts).mean().item() for name, parts in values.items()}
        if (wanted := self.recipe.keep_best) and wanted not in means:
            raise unknown("score for keep_best", wanted, means)
        return {name: mean for name, mean in means.items() if math.isfinite(mean)}

    def run(
        self, title: str, checkpoint: Path | None = None, curves: Path | None = None
    ) -> Weights:
        """Train to the end, carrying on from `checkpoint` if it exists and keeping it current."""
        if checkpoint is not None and checkpoint.exists():
            self._resume(checkpoint)
        marks = self.course.marks()
        saved = time.monotonic()
        remark = ""
        with (
            progress(f"Training {title}", self.course.examples, self.seen) as update,
            logging_to(curves, self.seen) as log,
        ):
            while not self.finished:
                mark = min(mark for mark in marks if mark > self.seen)
                loss = self._advance_to(mark)
                log(self.seen, {"training/loss": loss, "training/rate": self.updates.learning_rate})
                if self.seen >= mark:
                    scores = self.validate()
                    self._note(loss, scores)
                    log(self.seen, {f"validation/{name}": value for name, value in scores.items()})
                    remark = " ".join(f"{name} {value:.3f}" for name, value in scores.items())
                if checkpoint is not None and time.monotonic() - saved > CHECKPOINT_SECONDS:
                    with replacing(checkpoint) as partial:
                        partial.write_bytes(self._state())
                    saved = time.monotonic()
                update(self.seen, remark)
        return self.weights()

    def _note(self, loss: float, scores: Mapping[str, float]) -> None:
        point = {"examples": self.seen, "seconds": self.stopwatch.seconds, "training_loss": loss}
        self.curve.append(point | dict(scores))
        self.updates.validated(scores)
        if (name := self.recipe.keep_best) and name in scores:
            merit = -scores[name] if name == "loss" else scores[name]
            if merit >= self.best.get("merit", -math.inf):
                self.best = {"merit": merit, "examples": self.seen, "tensors": self._tensors()}

    def _advance_to(self, mark: int) -> float:
        """Or until it is time to log. Only then does it wait for the device, to read the losses."""
        losses = []
        due = time.monotonic() + min(LOG_SECONDS, CHECKPOINT_SECONDS)
        with self.stopwatch:
            while not losses or (self.seen < mark and time.monotonic() < due):
                losses.append(self.advance())
        values = torch.stack(losses).flatten().tolist()
        for step, loss in enumerate(values, start=self.step - len(values) + 1):
            if not math.isfinite(loss):
                raise FloatingPointError(
                    f"the loss is {loss} at step {step}; try a lower learning_rate"
                )
        return values[-1]

    def weights(self) -> Weights:
        record = {
            "recipe": parameters.as_json(fields.values(self.recipe)),
            "suite": self.suite.name,
            "seed": self.seed,
            "learns_from": self.recipe.learns_from,
            "examples": self.seen,
            "seconds": self.stopwatch.seconds,
            "curve": self.curve,
            "vocabulary": dataclasses.asdict(self.trained.vocabulary),
            "machine": machine.describe(self.device),
        }
        record |= {"kept_at": self.best["examples"]} if self.best else {}
        return Weights(self.best.get("tensors") or self._tensors(), record)

    def _tensors(self) -> dict[str, torch.Tensor]:
        return {
            name: tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
            for name, tensor in self.network.state_dict().items()
        }

    def _learnable(self, examples: Examples) -> Examples:
        """Without the questions whose answer training never has, or that have none."""
        answers = examples.questions.answers
        known = (answers >= 0) & (answers < len(self.trained.vocabulary.answers))
        return dataclasses.replace(examples, questions=examples.questions.where(known))

    def _state(self) -> bytes:
        state: dict[str, Any] = {
            "progress": (self.step, self.seen, self.stopwatch.seconds, self.curve, self.best),
            "parts": [part.state_dict() for part in (self.network, *self.updates.parts)],
            "random": machine.random_states(self.device),
        }
        torch.save(state, buffer := io.BytesIO())  # to a file, torch hides why a write fails
        return buffer.getvalue()

    def _resume(self, checkpoint: Path) -> None:
        try:
            state = checkpoints.load(checkpoint)
        except checkpoints.DAMAGE:
            say(f"The checkpoint {checkpoint} is damaged; training from the start.")
            return
        self.step, self.seen, self.stopwatch.seconds, self.curve, self.best = state["progress"]
        for part, saved in zip((self.network, *self.updates.parts), state["parts"], strict=True):
            part.load_state_dict(saved)
        machine.restore_random(self.device, state["random"])
        self.batches = self.course.batches(self.step)
        steps = math.ceil(self.step * self.course.examples / self.seen)
        say(f"Resuming at step {self.step:,} of {steps:,}.")


def vocabulary_of(suite: Suite) -> Vocabulary:
    return Vocabulary.of(suite.training_texts(), suite.task.answers)
