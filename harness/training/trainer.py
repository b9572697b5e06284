"""The one training loop, for every network and proposal."""

import dataclasses
import io
import math
import pickle
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from ...datasets import fields
from ...datasets.examples import Examples
from ...datasets.suites.suite import Suite
from ..contract import parameters
from ..contract.recipe import Recipe, Trained
from ..contract.vocabulary import Vocabulary
from ..system import machine
from ..system.files import replacing
from ..system.progress import progress, say
from ..system.timing import Stopwatch
from .optimizers import learning_rate, optimizers
from .weights import Weights

LOG_SECONDS, CHECKPOINT_SECONDS = 0.5, 5.0
CURVE_POINTS = 24
VALIDATION_IMAGES = 256


class Trainer:
    """One training run, advanced a step at a time. Use it inside `machine.computing`."""

    def __init__(self, recipe: Recipe, suite: Suite, seed: int, device: torch.device) -> None:
        self.recipe, self.suite, self.seed, self.device = recipe, suite, seed, device
        self.view = recipe.image_view(suite.task)
        self.step = self.seen = 0
        self.curve: list[dict[str, float]] = []
        self.stopwatch = Stopwatch(device)
        self.validation = suite.validation(VALIDATION_IMAGES)

        vocabulary = Vocabulary.of(suite.training_texts(), suite.task.answers)
        self.network = recipe.create(suite.task, vocabulary)
        self.network.to(device)
        self.trained = Trained(self.network, vocabulary)
        self.batches = self._batches()
        with torch.no_grad():  # lazy layers learn their sizes, and kernels load, before the clock
            self.network.eval()
            recipe.loss(self.trained, next(self._batches()))
        self.optimizers = optimizers(self.network, recipe)

    @property
    def finished(self) -> bool:
        return self.seen >= self.recipe.examples

    def advance(self) -> torch.Tensor:
        """One optimisation step, which does not wait for the device. Returns its loss."""
        if not self.network.training:
            self.network.train()
        examples = self._within_budget(next(self.batches))
        loss = self.recipe.loss(self.trained, examples)
        loss.backward()
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate(self.recipe, self.step, self.seen)
            optimizer.step()
            optimizer.zero_grad()
        self.step += 1
        self.seen += len(examples)
        return loss.detach()

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        """Scores on validation data. This leaves training exactly as it would have been."""
        if self.validation is None:
            return {}
        self.network.eval()
        values = defaultdict(list)
        with machine.seeded(self.device, self.seed):
            batches, answers = (
                self.validation.batches(32, self.device, view=self.view),
                self.validation.answers,
            )
            for _, examples in (part for batch in batches for part in batch.parts(len(answers))):
                scores = self.recipe.scores(self.trained, examples)
                scores = scores or {
                    "loss": self.recipe.loss(self.trained, self._learnable(examples))
                }
                for name, value in scores.items():
                    values[name].append(value.flatten().float())
        means = {name: torch.cat(parts).mean().item() for name, parts in values.items()}
        return {name: mean for name, mean in means.items() if math.isfinite(mean)}

    def run(self, title: str, checkpoint: Path | None = None) -> Weights:
        """Train to the end, carrying on from `checkpoint` if it exists and keeping it current."""
        if checkpoint is not None and checkpoint.exists():
            self._resume(checkpoint)
        total, saved, remark = self.recipe.examples, time.monotonic(), ""
        # Denser at the start, where most happens, and never so dense as to rival the training.
        points = min(CURVE_POINTS, 1 + self.recipe.training_steps // 100)
        marks = [math.ceil(total * ((n + 1) / points) ** 2) for n in range(points)]
        with progress(f"Training {title}", total, self.seen) as update:
            while not self.finished:
                mark = min(mark for mark in marks if mark > self.seen)
                loss = self._advance_to(mark)
                if self.seen >= mark:
                    scores = self.validate()
                    remark = " ".join(f"{name} {value:.3f}" for name, value in scores.items())
                    point = {"examples": self.seen, "seconds": self.stopwatch.seconds}
                    self.curve.append(point | {"training_loss": loss} | scores)
                if checkpoint is not None and time.monotonic() - saved > CHECKPOINT_SECONDS:
                    self._save(checkpoint)
                    saved = time.monotonic()
                update(self.seen, remark)
        return self.weights()

    def _advance_to(self, mark: int) -> float:
        """Or until it is time to log. Only then does it wait for the device, to read the losses."""
        losses, due = [], time.monotonic() + min(LOG_SECONDS, CHECKPOINT_SECONDS)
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
        tensors = {
            name: tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
            for name, tensor in self.network.state_dict().items()
        }
        return Weights(tensors, record)

    def _within_budget(self, examples: Examples) -> Examples:
        """The last two batches share what is left, since a tiny one would spoil batch norm."""
        left, size = self.recipe.examples - self.seen, len(examples)
        if left == size or left >= 1.5 * size or left <= 0:
            return examples
        return examples.first(min(size, max(2, left if left < size else left // 2)))

    def _learnable(self, examples: Examples) -> Examples:
        """Without the questions whose answer training never has, or that have none."""
        answers = examples.questions.answers
        known = (answers >= 0) & (answers < len(self.trained.vocabulary.answers))
        return dataclasses.replace(examples, questions=examples.questions.where(known))

    def _batches(self) -> Iterator[Examples]:
        stream = self.suite.training(self.seed, self.device, self.recipe.scenes)
        return stream.batches(self.recipe.batch_images, self.recipe.mix(), self.step, self.view)

    def _save(self, checkpoint: Path) -> None:
        state: dict[str, Any] = {
            "progress": (self.step, self.seen, self.stopwatch.seconds, self.curve),
            "parts": [part.state_dict() for part in (self.network, *self.optimizers)],
            "random": torch.get_rng_state(),
        }
        if self.device.type == "cuda":
            state["cuda_random"] = torch.cuda.get_rng_state(self.device)
        torch.save(state, buffer := io.BytesIO())  # to a file, torch hides why a write fails
        with replacing(checkpoint) as partial:
            partial.write_bytes(buffer.getbuffer())

    def _resume(self, checkpoint: Path) -> None:
        try:
            state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        except (RuntimeError, OSError, EOFError, LookupError, pickle.UnpicklingError):
            say(f"The checkpoint {checkpoint} is damaged; training from the start.")
            return
        self.step, self.seen, self.stopwatch.seconds, self.curve = state["progress"]
        for part, saved in zip((self.network, *self.optimizers), state["parts"], strict=True):
            part.load_state_dict(saved)
        torch.set_rng_state(state["random"])
        if self.device.type == "cuda":
            torch.cuda.set_rng_state(state["cuda_random"], self.device)
        self.batches = self._batches()
        steps = math.ceil(self.step * self.recipe.examples / self.seen)
        say(f"Resuming at step {self.step:,} of {steps:,}.")
