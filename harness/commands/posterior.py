"""`posterior`: the scenes that a method thinks the user's own image may show."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ...datasets.errors import InputError
from ...datasets.images.given import ImageLike
from ...datasets.language.schema import Schema
from ..contract.prediction import Posterior
from ..running.opening import SuiteLike
from ..running.store import Store
from ..running.trials import MethodLike
from ..system import machine
from ..system.isolation import isolated
from ..system.progress import say
from .one_image import consult, misfit, pixels_of, suite_of, trial_of


@isolated()
def posterior(
    image: ImageLike,
    *,
    method: MethodLike | None = None,
    suite: SuiteLike | None = None,
    params: Mapping[str, Any] | None = None,
    device: str = "auto",
    out: str | Path = "runs",
) -> pd.DataFrame:
    """A row for each particle and object, heaviest particle first. The arguments are `ask`'s.

    `weight` is the particle's, repeated on each of its rows. Over particles, it sums to 1.
    """
    store = Store.at(out)
    opened = suite_of(suite, store)
    task = opened.task
    pixels = pixels_of(image, task).to(machine.choose_device(device))
    trial = trial_of(method, params or {}, task)

    found = None if trial.learns_answers else consult(trial, opened, pixels, [], store).posterior
    if found is None:
        raise InputError(f"{trial.label} gives no posterior over scenes. Leave `method` out.")
    if task.known_world and (doubt := misfit(task, pixels, found.most_probable())):
        say(f"Do not trust this posterior: {doubt}.")
    return _labelled(found, task.schema)


def _labelled(found: Posterior, schema: Schema) -> pd.DataFrame:
    weights, order = found.weights.cpu().sort(descending=True, stable=True)
    scenes = found.scenes.to("cpu")[order[weights > 0]]
    particle, slot = scenes.present.nonzero().T
    frame = pd.DataFrame([thing for scene in schema.describe(scenes) for thing in scene])
    frame.insert(0, "particle", particle.numpy())
    frame.insert(1, "object", slot.numpy())
    return frame.assign(weight=weights[particle].numpy())
