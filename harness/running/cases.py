"""The pieces of work that get timed, by `harness bench` and by benchmarks/ alike."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import torch

from ...datasets import streams
from ...datasets.errors import InputError
from ...datasets.images.renderer import Flat, Renderer, canvas
from ...datasets.scenes import Scenes
from ...datasets.suites.suite import Suite
from ...datasets.suites.training import MAX_BYTES
from ...datasets.task import Task
from ..contract.method import Method
from ..contract.recipe import Recipe
from ..plugins.discovery import default, find
from ..system.timing import Timing, measure
from ..training.trainer import Trainer
from . import evaluation

CHECKED_SCENES, VARIED_SCENES = 512, 64


@dataclass(frozen=True)
class Case:
    run: Callable[[], object]
    items: int  # the images, questions or examples that one call gets through
    device: torch.device

    def rate(self) -> tuple[float, Timing]:
        """Items a second."""
        timing = measure(self.run, self.device)
        return self.items / timing.seconds, timing


def rendering(cls: type[Renderer], task: Task, batch: int, device: torch.device) -> Case:
    """Drawing into a reused buffer, once the pixels are known to be right."""
    world = cast(Flat, task.world)
    renderer = cls(world, device)
    scenes = task.sample(streams.fold(0, torch.arange(max(batch, CHECKED_SCENES))))
    out = canvas(world, batch, device)
    for start in range(0, len(scenes) - batch + 1, batch):
        _check(renderer, scenes[start : start + batch], out)
    timed = scenes[:batch].to(device)
    return Case(lambda: renderer.draw(timed, out), batch, device)


def _check(renderer: Renderer, scenes: Scenes, out: torch.Tensor) -> None:
    reference = find(default("reference-renderer"), Renderer, "renderer")
    expected = canvas(renderer.world, len(scenes))
    reference.cls(renderer.world, expected.device).draw(scenes, expected)
    renderer.draw(scenes.to(out.device), out.fill_(7))
    if not torch.equal(drawn := out.cpu(), expected):
        n, y, x, _ = (drawn != expected).nonzero()[0].tolist()
        raise InputError(
            f"{type(renderer).__name__} differs from {reference.name}, so it was not timed: at "
            f"x={x}, y={y} it drew {drawn[n, y, x].tolist()}, not {expected[n, y, x].tolist()}."
        )


def simulating(task: Task, batch: int) -> Case:
    """A world's own renderer, on enough scenes that their differences average out."""
    if 3 * batch * math.prod(task.image_size) > MAX_BYTES:
        raise InputError(f"A batch of {batch:,} such images is more than {MAX_BYTES >> 30} GB.")
    scenes = task.sample(streams.fold(0, torch.arange(batch * math.ceil(VARIED_SCENES / batch))))
    batches = [scenes[start : start + batch] for start in range(0, len(scenes), batch)]
    return Case(lambda: [len(task.render(part)) for part in batches], len(scenes), scenes.device)


def filling(task: Task, batch: int, device: torch.device) -> Case:
    """Merely whitening the buffer, which no renderer can beat."""
    out = canvas(cast(Flat, task.world), batch, device)
    if device.type == "cpu" and torch.get_num_threads() == 1:
        pixels = out.numpy()  # NumPy calls memset, which is faster than torch's loop
        return Case(lambda: pixels.fill(255), batch, device)
    return Case(lambda: out.fill_(255), batch, device)


def answering(method: Method, suite: Suite, images: int) -> Case:
    """From pixels and text to answers, counted in questions."""
    batches = [shown.batch for shown in evaluation.batches(method, suite, images, seed=0)]

    @torch.no_grad()
    def run() -> None:
        for batch in batches:
            method.answer(batch)

    return Case(run, sum(len(batch.questions) for batch in batches), method.device)


def training(recipe: Recipe, suite: Suite, device: torch.device, steps: int = 5) -> Case:
    """Whole steps: drawing the examples, the gradient and the update."""
    trainer = Trainer(recipe, suite.teacher(recipe.learns_from), 0, device)

    def run() -> None:
        # Stay inside the learning rate's schedule, however often this is repeated.
        trainer.step = trainer.seen = 0
        for _ in range(steps):
            trainer.advance()

    run()
    return Case(run, trainer.seen, device)
