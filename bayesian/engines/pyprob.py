"""The paper's method as the paper ran it: in pyprob (Baydin et al., 2019), a trace at a time.

Departure: the rejection loop is written as a masked choice. As a literal loop, pyprob weights
it wrongly.
"""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn

from ...datasets.errors import require_extra
from ...datasets.examples import Examples
from ...datasets.task import Task
from ...harness.contract.method import Batch
from ...harness.contract.prediction import Posterior
from ...harness.contract.recipe import Recipe, Trained
from ...harness.contract.vocabulary import Vocabulary
from ...harness.system import machine
from ..methods import Bayesian, CompiledScenes
from ..proposals.compilation import RECIPES, Design
from ..scenes.importance import Inference, merge, normalise


class PyprobCompilation(Recipe):
    """pyprob's own network and loss, on our trainer and stream."""

    learns_from = "latents"

    def create(self, task: Task, vocabulary: Vocabulary) -> nn.Module:
        from .pyprob_model import stock_network

        scene = task.sample(torch.zeros(1, dtype=torch.int64))
        network: Any = stock_network(task.world, task.render(scene), task.world.encode(scene))
        network.world = task.world
        return network

    def loss(self, trained: Trained, examples: Examples) -> Tensor:
        from .pyprob_model import SceneModel

        network: Any = trained.network
        placements = network.world.encode(examples.latents)
        _, loss = network._loss(SceneModel(network.world).replay(examples.images, placements))
        return loss


class BayesianPyprob(Bayesian):
    """The Bayesian method, with scenes inferred by real pyprob."""

    slow = True
    devices = ("cpu",)
    all_distinct: ClassVar[Mapping[str, Any]] = {}
    budgets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        **Bayesian.budgets,
        "paper": {"examples": 400_000, "proposal": "pyprob"},
    }

    proposal: Literal["auto", "pyprob"] | Design = "auto"  # pyright: ignore

    moves: Literal[0] = 0  # pyright: ignore
    sampler: Literal["importance"] = "importance"  # pyright: ignore

    def check(self) -> None:
        require_extra("pyprob", "pyprob")
        self.task.require("world")
        super().check()

    def extra_checks(self) -> Mapping[str, Callable[[], object]]:
        """None, since the sampler that they would check is not the one that runs."""
        return {}

    def ignored_parameters(self) -> Mapping[str, str]:
        unused = self.proposal == "pyprob" and self.temperature is not None
        return {
            **super().ignored_parameters(),
            **({"temperature": "with proposal=pyprob"} if unused else {}),
        }

    def recipes(self) -> Mapping[str, Recipe]:
        if self.proposal != "pyprob":
            return super().recipes()
        own = PyprobCompilation(examples=self.examples, scenes=self.scenes, **RECIPES["paper"])
        return {**super(CompiledScenes, self).recipes(), "proposal": own}

    def images_per_batch(self) -> int:
        return 1

    def infer_scenes(self, batch: Batch) -> Inference:
        from .pyprob_model import OurProposal, SceneModel

        world, drawn = self.task.world, []
        model = SceneModel(world, self.image_kernel)
        ours = None if self.proposal == "pyprob" else self.propose(batch)
        for n, (image, seed) in enumerate(zip(batch.images, batch.seeds.tolist(), strict=True)):
            network = OurProposal(ours, n, world) if ours else self.trained["proposal"].network
            with machine.seeded(self.device, seed):
                drawn.append(model.weighted(image, network, self.particles))
        placements, log_weights = (torch.stack(part) for part in zip(*drawn, strict=True))
        first, image_of, copies = merge(placements)
        weights, diagnostics = normalise(log_weights[image_of, first], image_of, copies, len(drawn))
        scenes = world.decode(placements[image_of, first])
        return Inference(Posterior(scenes, image_of, weights), diagnostics)
