"""What a training run sees, and for how long: so many examples, or so many epochs."""

import math
from collections.abc import Iterator

import torch

from ...datasets.examples import Examples
from ...datasets.suites.suite import Suite
from ...datasets.suites.training import Epochs
from ..contract.recipe import Recipe

CURVE_POINTS = 24


class Course:
    """A budget of examples, drawn with replacement."""

    def __init__(self, recipe: Recipe, suite: Suite, seed: int, device: torch.device) -> None:
        self.recipe = recipe
        self.view = recipe.image_view(suite.task)
        self.stream = suite.training(seed, device, recipe.scenes)
        self.examples = 0 if recipe.epochs == 0 else recipe.examples
        # If every batch is full. Where images have fewer questions, it takes more.
        self.steps = max(1, self.examples // (recipe.batch_images * max(1, recipe.mix().questions)))

    def batches(self, first: int) -> Iterator[Examples]:
        return self.stream.batches(self.recipe.batch_images, self.recipe.mix(), first, self.view)

    def marks(self) -> list[int]:
        """The numbers of examples at which to validate."""
        # Denser at the start, where most happens, and never so dense as to rival the training.
        points = min(CURVE_POINTS, 1 + self.steps // 100)
        return [math.ceil(self.examples * ((n + 1) / points) ** 2) for n in range(points)]

    def fit(self, examples: Examples, seen: int) -> Examples:
        """The last two batches share what is left, since a tiny one would spoil batch norm."""
        left = self.examples - seen
        size = len(examples)
        if left == size or left >= 1.5 * size or left <= 0:
            return examples
        return examples.first(min(size, max(2, left if left < size else left // 2)))

    def scheduled(self, step: int, seen: int) -> int:
        """How many of `steps` are done, so that a schedule ends when the budget does."""
        return min(self.steps, self.steps * seen // self.examples)


class InEpochs(Course):
    """Shuffled passes over a train split, each with every question once."""

    def __init__(self, recipe: Recipe, suite: Suite, seed: int, device: torch.device) -> None:
        super().__init__(recipe, suite, seed, device)
        self.epochs = Epochs(
            self.stream.fixed(suite.mix), recipe.batch_images, recipe.mix().questions
        )
        self.examples = (recipe.epochs or 0) * self.epochs.questions
        self.steps = (recipe.epochs or 0) * self.epochs.steps

    def batches(self, first: int) -> Iterator[Examples]:
        return self.epochs.batches(first, self.view)

    def marks(self) -> list[int]:
        return list(range(self.epochs.questions, self.examples + 1, self.epochs.questions))

    def fit(self, examples: Examples, seen: int) -> Examples:
        return examples

    def scheduled(self, step: int, seen: int) -> int:
        return min(self.steps, step)


def course_of(recipe: Recipe, suite: Suite, seed: int, device: torch.device) -> Course:
    return (InEpochs if recipe.epochs else Course)(recipe, suite, seed, device)
