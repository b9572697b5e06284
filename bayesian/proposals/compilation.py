"""Inference compilation (Le, Baydin and Wood, 2017): training a proposal on simulated traces."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, cast

import torch
from torch import Tensor, nn

from ...datasets.examples import Examples
from ...datasets.sort_of_clevr.world import SortOfClevr
from ...datasets.task import Task
from ...datasets.worlds import World
from ...harness.contract.parameters import Count
from ...harness.contract.recipe import Recipe, Trained
from ...harness.contract.vocabulary import Vocabulary
from .convolutional import ProposalNetwork
from .matched_filters import TemplateNetwork
from .paper import PaperNetwork
from .patches import PatchNetwork

Design = Literal["tuned", "templates", "patches", "paper"]
NETWORKS: Mapping[Design, Callable[[Task], nn.Module]] = {
    "tuned": lambda task: ProposalNetwork(SortOfClevr.of(task)),
    "templates": lambda task: TemplateNetwork(SortOfClevr.of(task)),
    "patches": lambda task: PatchNetwork(task.world),
    "paper": lambda task: PaperNetwork(task.world),
}
RECIPES: Mapping[Design, Mapping[str, Any]] = {
    "tuned": {},
    "templates": {"learning_rate": 0.02},
    "patches": {},
    "paper": {"batch_images": 10, "optimizer": "adam", "learning_rate": 1e-4},
}


class Compilation(Recipe):
    """Minimises E[−log q(scene | image)] over fresh traces of the simulator."""

    learns_from = "latents"

    examples: Count = 48_000
    batch_images: Count = 32
    network: Design = "tuned"

    def create(self, task: Task, vocabulary: Vocabulary) -> nn.Module:
        return NETWORKS[self.network](task)

    def loss(self, trained: Trained, examples: Examples) -> Tensor:
        return -log_q_of_truth(trained, examples).mean()

    def scores(self, trained: Trained, examples: Examples) -> Mapping[str, Tensor]:
        return scene_scores(trained, examples)


def log_q_of_truth(trained: Trained, examples: Examples) -> Tensor:
    """[images, objects]."""
    placements = cast(World, trained.network.world).encode(examples.latents)
    image_of = torch.arange(len(placements), device=placements.device)
    return trained.network(examples.images).log_prob(placements, image_of)


def scene_scores(trained: Trained, examples: Examples) -> Mapping[str, Tensor]:
    """The chance that a single sample is the true scene."""
    return {"scene": log_q_of_truth(trained, examples).sum(1).exp()}
