"""A recipe says how one network is trained, apart from how it is later used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from annotated_types import Interval
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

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
    schedule_every: ClassVar[Literal["step", "epoch"]] = "step"

    examples: Count = 1  # questions if it learns from answers, otherwise traces
    batch_images: Count = 16
    optimizer: Literal["muon", "adam"] = "muon"
    learning_rate: Positive = 0.004
    scenes: Count | None = None  # train on only so many fixed scenes, instead of fresh ones
    # Passes over a train split, in place of `examples`. With 0, `start_from` is only evaluated.
    epochs: Annotated[int, Interval(ge=0, le=100_000)] | None = None
    keep_best: str | None = None  # a validation score: keep the weights that did best, not the last
    start_from: Path | None = None  # a checkpoint that was trained elsewhere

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

    def build_optimizer(self, network: nn.Module) -> Optimizer | Sequence[Optimizer] | None:
        """An optimizer of one's own, in place of the one that `optimizer` names."""
        return None

    def build_schedule(self, optimizer: Optimizer, length: int) -> LRScheduler | None:
        """A schedule of one's own. It is stepped `length` times: see `schedule_every`."""
        return None
