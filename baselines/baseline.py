"""What the built-in networks share: how they see an image, and a recipe for photographs."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import torch
from annotated_types import Interval, MultipleOf
from torch import Tensor, nn

from ..datasets.errors import require_extra
from ..datasets.images.features import GRID, Features
from ..datasets.images.views import View
from ..datasets.sort_of_clevr.noise import Speckle
from ..datasets.task import Task
from ..harness.contract.network import Network
from ..harness.contract.vocabulary import PADDING, UNKNOWN, Vocabulary
from .layers.cells import CELL, SIZE, Grid

FEATURES = "facebook/dinov2-small"
# For a few thousand real questions, which a network would otherwise learn by heart.
PHOTOGRAPHS: Mapping[str, Any] = {
    "epochs": 12,
    "keep_best": "accuracy",
    "batch_images": 16,
    "questions_per_image": 8,
    "dropout": 0.2,
    "smoothing": 0.3,
}


class BuiltIn(Network):
    # Of every linear layer's inputs. Words are made unknown half as often.
    dropout: Annotated[float, Interval(ge=0, lt=1)] | None = None
    smoothing: Annotated[float, Interval(ge=0, lt=1)] | None = None  # of the targets

    @classmethod
    def defaults_for(cls, task: Task, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        real = task.photographs or settings.get("features")
        return {**(PHOTOGRAPHS if real else {}), **super().defaults_for(task, settings)}

    def create(self, task: Task, vocabulary: Vocabulary) -> nn.Module:
        return self.with_dropout(self.build(vocabulary))

    def with_dropout(self, network: nn.Module) -> nn.Module:
        for module in network.modules() if self.dropout else ():
            if isinstance(module, nn.Linear) and module.in_features >= 64:
                module.register_forward_pre_hook(self._drop_inputs)
            elif (
                isinstance(module, nn.Embedding | nn.EmbeddingBag) and module.padding_idx == PADDING
            ):
                module.register_forward_pre_hook(self._drop_words)
        return network

    def _cross_entropy(self, logits: Tensor, targets: Tensor) -> Tensor:
        return nn.functional.cross_entropy(logits, targets, label_smoothing=self.smoothing or 0)

    def _drop_inputs(self, module: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        """The same ones in every cell or word, which takes far fewer random numbers."""
        [x] = inputs
        if not module.training:
            return x
        kept = x.new_ones(len(x), *[1] * (x.ndim - 2), x.shape[-1])
        return x * nn.functional.dropout(kept, self.dropout or 0)

    def _drop_words(self, module: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        """Which also teaches it what to make of a word that it has never seen."""
        [words] = inputs
        if not module.training:
            return words
        dropped = torch.rand(words.shape, device=words.device) < (self.dropout or 0) / 2
        return words.masked_fill(dropped & (words != PADDING), UNKNOWN)


class Baseline(BuiltIn):
    """A network that looks at a square of pixels, or at a pretrained model's features."""

    # The square's side. None is 75.
    size: Annotated[int, Interval(ge=CELL * 2, le=CELL * 15), MultipleOf(CELL)] | None = None
    features: str | None = None  # a Hugging Face image model, by name or folder
    first_layer: Literal["matched"] | None = None  # filters that see through noise, for patches

    @classmethod
    def defaults_for(cls, task: Task, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        least = task.known_world.least_side if task.known_world else 0
        own: dict[str, Any] = {"size": CELL * math.ceil(least / CELL)} if least > SIZE else {}
        own |= {"features": FEATURES} if task.photographs else {}
        own |= {"first_layer": "matched"} if isinstance(task.noise, Speckle) else {}
        return {**super().defaults_for(task, settings), **own}

    def check(self) -> None:
        if self.features:
            require_extra("transformers", "hf")

    def ignored_parameters(self) -> Mapping[str, str]:
        unused = ("size", "first_layer") if self.features else ()
        return dict.fromkeys(unused, "with features; set features=none for pixels")

    @property
    def grid(self) -> Grid:
        if self.features:
            return Grid(GRID, pretrained=True)
        return Grid((self.size or SIZE) // CELL, matched=self.first_layer is not None)

    def image_view(self, task: Task) -> View:
        if self.features:
            return Features(model=self.features)
        return View.at_most(self.size or SIZE, task.image_size)
