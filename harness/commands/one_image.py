"""What `ask` and `posterior` share: showing a method one image of the user's own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...datasets import streams
from ...datasets.errors import InputError, Unsupported
from ...datasets.images.codec import resampled
from ...datasets.images.given import ImageLike, open_image
from ...datasets.images.views import USUAL, View, scaled
from ...datasets.scenes import Scenes
from ...datasets.suites.suite import Suite
from ...datasets.task import Task
from ..contract.method import Batch, Oracle
from ..contract.prediction import Prediction
from ..plugins.discovery import default
from ..plugins.failures import explained
from ..running import evaluation, trials
from ..running.equipping import equip
from ..running.jobs import obtain_weights
from ..running.opening import SuiteLike, open_suite
from ..running.store import Store
from ..running.trials import MethodLike, Trial
from ..system import machine

SIMULATED = 128


class NoData(Suite):
    """For an image that is of no suite: there is no simulator, and nothing to learn from."""

    def __init__(self, pixels: Tensor, answers: tuple[str, ...]) -> None:
        size = pixels.shape[0], pixels.shape[1]
        self.task = Task(None, None, answers, size, free_wording=True, photographs=True)

    def require(self, view: View) -> None:
        """The image is at hand, in any form."""

    def teacher(self, learns_from: str) -> Suite:
        raise Unsupported("it must be trained, and there is no data to train it on.")


def suite_of(suite: SuiteLike | None, store: Store) -> Suite:
    return default("ask-suite")() if suite is None else open_suite(suite, store)


def pixels_of(image: ImageLike, task: Task) -> Tensor:
    """At the size of the task's own images."""
    pixels = open_image(image)
    pixels = task.known_world.framed(pixels[None])[0] if task.known_world else pixels
    return resampled(pixels, task.image_size)


def is_default(method: MethodLike | None) -> bool:
    return method is None or method == trials.choose(default("ask-method"))[0].name


def trial_of(method: MethodLike | None, settings: Mapping[str, Any], task: Task) -> Trial:
    judge = default("ask-method")
    presets = judge.settings_for_ask(task) if is_default(method) else {}
    trial = trials.only(method or judge, {**presets, **settings}, "standard", "A single image")
    if issubclass(trial.plugin.cls, Oracle):
        raise InputError(
            f"{trial.label} is an oracle: it needs latents, which your own image does not have."
        )
    return trial


def consult(
    trial: Trial, suite: Suite, pixels: Tensor, texts: Sequence[str], store: Store
) -> Prediction:
    device = trial.device(pixels.device)
    image_of = torch.zeros(len(texts), dtype=torch.int64)
    with explained(trial.label):
        weights = obtain_weights(trial, suite, device, store)
        with (
            trial.method(suite.task) as built,
            machine.computing(device, machine.cores(), 0),
            torch.no_grad(),
        ):
            equip(built, weights, suite, 0, device)
            view = built.image_view(suite.task)
            images = pixels[None].clone()
            images = scaled(images, suite.task.image_size) if view == USUAL else images
            batch = Batch(view.of(images), list(texts), image_of, evaluation.image_seeds(0, 0, 1))
            return Prediction.of(built.answer(batch.to(device)))


def misfit(task: Task, observed: Tensor, scene: Scenes) -> str | None:
    """Averaging over a window forgives JPEG's noise, but not a missing object or a wrong shape.

    Where the world's own images differ more than that from their rendering, so may this one.
    """

    def errors(images: Tensor, scenes: Scenes) -> Tensor:
        sums = images.cpu().int() - task.render(scenes).cpu()
        for _ in range(2):  # down, and then across
            sums = torch.nn.functional.pad(sums, (0, 0, 0, 0, 1, 0)).cumsum(1, dtype=torch.int32)
            sums = (sums[:, window:] - sums[:, :-window]).transpose(1, 2)
        return sums.abs().amax(-1) / (255 * window**2)

    side, tolerated = task.simulator.tolerance
    window = min(side, *observed.shape[:2])
    worst = errors(observed[None], scene)[0]
    if worst.max() <= tolerated:
        return None
    for keys in streams.fold(0, torch.arange(SIMULATED)).split(16):
        simulated = task.sample(keys)
        if worst.max() <= errors(task.observe(simulated, keys), simulated).max():
            return None
    y, x = np.array(divmod(int(worst.argmax()), worst.shape[1])) + window // 2
    return (
        "no scene of the world explains this image; the best "
        f"differs most near x={x}, y={y} of {observed.shape[1]}×{len(observed)}"
    )
