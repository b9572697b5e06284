"""Stochastic variational inference on Pyro: the paper's section 4.3.1.

Departures: the fitted guide is then used as an importance proposal, which can only help it; and
for a single image the guide's logits are fitted directly, without a network.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, cast

import torch
from torch import Tensor, nn

from ...datasets.devices import CPU
from ...datasets.errors import Unsupported, require_extra
from ...datasets.examples import Examples
from ...datasets.sort_of_clevr.world import SortOfClevr
from ...datasets.task import Task
from ...harness.contract.method import Batch
from ...harness.contract.parameters import Count, Positive
from ...harness.contract.recipe import Recipe, Trained
from ...harness.contract.vocabulary import Vocabulary
from ...harness.system import machine
from ...harness.training.weights import Weights, find_shipped
from ..proposals.compilation import scene_scores
from ..proposals.factorised import Factorised
from ..proposals.paper import PaperNetwork
from ..scenes.autoencoder import Autoencoding
from ..scenes.likelihoods import Kernel, make_kernel
from ..solver import InferredPrograms, SampledScenes


class Amortisation(Recipe):
    """The paper's recipe: batches of 64 images, 20 particles each, and Adam at 0.001."""

    learns_from = "images"

    batch_images: Count = 64
    optimizer: Literal["muon", "adam"] = "adam"
    learning_rate: Positive = 0.001
    likelihood: Kernel
    width: float | None
    gradient_particles: int
    rao_blackwell: bool
    baseline: bool

    def create(self, task: Task, vocabulary: Vocabulary) -> nn.Module:
        from .pyro_model import Objective

        vae = None
        if self.likelihood == "vae":
            shipped = find_shipped(Autoencoding(), "standard", seed=0)
            assert shipped is not None
            vae = Weights.read(shipped).restore(Autoencoding(), task, CPU).network
        kernel = make_kernel(self.likelihood, task, self.width, vae)
        objective = Objective(
            task.world, kernel, self.gradient_particles, self.rao_blackwell, self.baseline
        )
        network: Any = PaperNetwork(task.world)
        network.objective, network.vae = objective, vae  # as a submodule, it follows to the device
        network.register_buffer("averages", torch.full((len(objective.sites),), torch.nan).double())
        return network

    def loss(self, trained: Trained, examples: Examples) -> Tensor:
        """Pyro finds the gradient itself, so the trainer gets a loss with nothing behind it."""
        network: Any = trained.network
        loss = network.objective.backward(
            network(examples.images), examples.images, network.averages
        )
        return torch.tensor(loss, requires_grad=True)

    def scores(self, trained: Trained, examples: Examples) -> Mapping[str, Tensor]:
        return scene_scores(trained, examples)


class BayesianSvi(InferredPrograms, SampledScenes):
    """The Bayesian method, with scenes inferred by score-function variational inference."""

    slow = True
    budgets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"quick": {"examples": 32_000}}

    likelihood: Kernel = "pixels"
    amortised: bool = True
    rao_blackwell: bool = True
    baseline: bool = True
    gradient_particles: Count = 20
    examples: Count = 192_000  # images that the amortised guide trains on
    steps: Count = 400  # of fitting one image's guide

    def check(self) -> None:
        require_extra("pyro", "svi")
        super().check()
        if self.likelihood == "vae" and self.amortised and self.task.world != SortOfClevr():
            raise Unsupported("its guide trains with the shipped VAE, which is of another world.")

    def ignored_parameters(self) -> Mapping[str, str]:
        unused = "steps" if self.amortised else "examples"
        return {**super().ignored_parameters(), unused: f"with amortised={self.amortised}"}

    def recipes(self) -> Mapping[str, Recipe]:
        names = "examples", "likelihood", "width", "gradient_particles", "rao_blackwell", "baseline"
        guide = Amortisation(**{name: getattr(self, name) for name in names})
        return {**super().recipes(), **({"guide": guide} if self.amortised else {})}

    def images_per_batch(self) -> int:
        return super().images_per_batch() if self.amortised else 1

    def propose(self, batch: Batch) -> Factorised:
        if self.amortised:
            return cast(Factorised, self.trained["guide"].network(batch.images))
        pairs = zip(batch.images, batch.seeds.tolist(), strict=True)
        return Factorised.from_logits(
            torch.cat([self._fit(*pair) for pair in pairs]), self.task.world
        )

    @torch.enable_grad()
    def _fit(self, image: Tensor, seed: int) -> Tensor:
        from .pyro_model import Objective

        world = self.task.world
        objective = Objective(
            world, self.image_kernel, self.gradient_particles, self.rao_blackwell, self.baseline
        )
        logits = torch.zeros(
            1, world.objects, sum(world.axes), device=self.device, requires_grad=True
        )
        averages = logits.new_full((len(objective.sites),), torch.nan, dtype=torch.float64)
        optimizer = torch.optim.Adam([logits], lr=0.04, fused=True)
        with machine.seeded(self.device, seed):
            for _ in range(self.steps):
                objective.backward(Factorised.from_logits(logits, world), image[None], averages)
                optimizer.step()
                optimizer.zero_grad()
        return logits.detach()
