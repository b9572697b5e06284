"""A recipe says how one network is trained, apart from how it is later used."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

from torch import Tensor, nn

from ...datasets.examples import Examples, Mix
from ...datasets.images.views import USUAL, View
from ...datasets.task import Task
from .parameters import Count, Parameterised, Positive
from .vocabulary import Vocabulary


@dataclass(frozen=True)
class Trained:
    network: nn.Module
    vocabulary: Vocabulary


class Recipe(Parameterised):
    """Equal recipes share one trained network, whichever methods ask for them."""

    learns_from: ClassVar[Literal["answers", "latents", "images"]]

    examples: Count = 1  # questions if it learns from answers, otherwise traces
    batch_images: Count = 16
    optimizer: Literal["muon", "adam"] = "muon"
    learning_rate: Positive = 0.004
    scenes: Count | None = None  # train on only so many fixed scenes, instead of fresh ones

    def mix(self) -> Mix:
        """The questions asked about each training scene."""
        return Mix(questions=0, relational=0)

    def image_view(self, task: Task) -> View:
        """The form of the images that it trains on."""
        return USUAL

    def create(self, task: Task, vocabulary: Vocabulary) -> nn.Module:
        raise NotImplementedError

    def loss(self, trained: Trained, examples: Examples) -> Tensor:
        raise NotImplementedError

    def scores(self, trained: Trained, examples: Examples) -> Mapping[str, Tensor]:
        """For the validation curve: any values to average, such as which answers were right."""
        return {}

    @property
    def training_steps(self) -> int:
        """If every batch is full. Where images have fewer questions, it takes more."""
        return max(1, self.examples // (self.batch_images * max(1, self.mix().questions)))
