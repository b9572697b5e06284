"""The sizes of the two published set-ups, which `design` selects in place of ours."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple

from torch import nn

from ..datasets.language.phrases import Phrases
from ..datasets.task import Task
from ..harness.contract.network import Network
from .baseline import Baseline
from .layers.blocks import mlp


class PublishedNetwork(Baseline):
    budgets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        **Network.budgets,
        "paper": {**Network.budgets["paper"], "design": "santoro"},
    }

    # Fewer and larger steps, which are far quicker, but too few for a short run.
    long_run: ClassVar[Mapping[str, Any]]

    design: Literal["tuned", "santoro", "community"] = "tuned"

    @classmethod
    def defaults_for(cls, task: Task, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        recipe = {*cls.long_run, "design", "optimizer", "relational_share", "epochs"}
        own_recipe = settings.keys() & recipe
        # On `programs` they cost 0.6 points and save little, since drawing questions takes longer.
        phrased = isinstance(task.known_grammar, Phrases)
        long = settings.get("examples", cls.examples) >= Network.examples
        usual = dict(super().defaults_for(task, settings))
        if settings.get("design", "tuned") != "tuned":
            usual.pop("first_layer", None)
        larger = long and not (own_recipe or phrased or usual.get("epochs"))
        return {**usual, **(cls.long_run if larger else {})}

    def ignored_parameters(self) -> Mapping[str, str]:
        unused = {} if self.design == "tuned" else {"first_layer": "in a published design"}
        return {**super().ignored_parameters(), **unused}


class Sizes(NamedTuple):
    channels: tuple[int, ...]  # of the four convolutions
    g: tuple[int, ...]
    f: tuple[int, ...]
    dropout: float

    def head(self, inputs: int, answers: int) -> nn.Module:
        """f, and the layer that gives logits."""
        return nn.Sequential(
            mlp(inputs, *self.f), nn.Dropout(self.dropout), nn.Linear(self.f[-1], answers)
        )


SIZES = {
    # Santoro et al., "A simple neural network module for relational reasoning", supplement.
    "santoro": Sizes((32, 64, 128, 256), (2000,) * 4, (2000, 1000, 500, 100), 0.0),
    # The re-implementation in kimhc6028/relational-networks.
    "community": Sizes((24,) * 4, (256,) * 4, (256, 256), 0.5),
}
