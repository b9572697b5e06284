"""Making a method ready to answer."""

from collections.abc import Mapping
from typing import Any

import torch

from ..datasets.errors import Unsupported
from ..datasets.examples import Mix
from ..datasets.suites import Suite
from .contract import Fitted, Method, Oracle
from .evaluation import image_seeds, show
from .networks import Network
from .timing import Stopwatch
from .weights import Weights


def verify(method: Method, suite: Suite) -> None:
    """Raise `Unsupported` if the suite lacks what an oracle is shown, then ask the method."""
    for latent in method.shown if isinstance(method, Oracle) else ():
        method.task.require("world" if latent == "scenes" else "grammar")
        if latent == "scenes" and suite.scenes is None:
            raise Unsupported("it needs each image's scene, and these have none.")
    method.check()


def equip(
    method: Method, weights: Mapping[str, Weights], suite: Suite, seed: int, device: torch.device
) -> dict[str, Any]:
    """Make a method ready to answer. Returns the record of fitting it, if it is `Fitted`."""
    recipes = method.recipes()
    method.device = device
    method.trained = {n: w.restore(recipes[n], method.task, device) for n, w in weights.items()}
    method.prepare()
    if not isinstance(method, Fitted):
        return {}
    teacher = suite.teacher("answers")
    mix = Mix(Network.questions_per_image, Network.relational_share)
    stream = teacher.training(seed, device, None)
    with (stopwatch := Stopwatch(device)):
        examples = stream.first(-(-method.examples // mix.questions), mix)
        vars(method)["answers"] = teacher.task.answers
        seeds = image_seeds(seed, 0, len(examples.images))
        method.fit(show(method, examples, seeds), examples.questions.answers)
    record = {"learns_from": "answers", "examples": len(examples.questions), "curve": []}
    return {"fit": record | {"seconds": stopwatch.seconds, "shipped": False, "digest": None}}
