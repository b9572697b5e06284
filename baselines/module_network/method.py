"""Andreas, Rohrbach, Darrell and Klein, "Neural Module Networks" (2016).

Each question gets its own network, assembled from modules in the shape of its program. A module's
parameters are tied across every place and question that uses it, and are learnt from answers alone.
Departures: layouts come from the suite's grammar, not from a dependency parser; `relate` is a
learnt matrix between cells, not an MLP on the attention map; and `or` and `compare` are added.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, cast

import torch
from torch import Tensor, nn

from ...datasets import fields
from ...datasets.errors import Unsupported
from ...datasets.examples import Examples
from ...datasets.images.views import View
from ...datasets.language.grammar import UNEXPLAINED, Templates
from ...datasets.language.programs import Program
from ...datasets.task import Task
from ...harness.contract.method import Batch, Oracle, OracleBatch
from ...harness.contract.network import Network, ink
from ...harness.contract.prediction import Prediction
from ...harness.contract.recipe import Recipe, Trained
from ...harness.contract.vocabulary import Vocabulary
from ..layers.cells import SIZE
from .layouts import DRAWS, Policy, reinforce
from .modules import Modules


class ModuleNetwork(Network):
    """A network of shared modules, laid out by the program that the text most probably means."""

    layouts: Literal["learnt"] | None = None  # from answers alone, in place of the grammar's

    def check(self) -> None:
        self.task.require("world", "grammar")
        grammar = self.task.grammar
        if self.task.free_wording:
            raise Unsupported("it lays out only the grammar's own wordings.")
        if self.layouts and {*self.task.answers} != {"yes", "no"}:
            raise Unsupported("its policy lays out only questions of yes or no, as in SHAPES.")
        if isinstance(grammar, Templates) and "ternary" in grammar.kinds:
            raise Unsupported("it has no module that relates three objects.")

    def image_view(self, task: Task) -> View:
        return View.at_most(SIZE, task.image_size)

    def create(self, task: Task, vocabulary: Vocabulary) -> nn.Module:
        """In training, `task` is the one trained on, whose grammar may not be `self.task`'s."""
        policy = self.layouts and Policy(task.schema, vocabulary)
        return Modules(task, len(vocabulary.answers), policy)

    def loss(self, trained: Trained, examples: Examples) -> Tensor:
        if (policy := cast(Modules, trained.network).policy) is None:
            return super().loss(trained, examples)
        questions = examples.questions
        drawn = policy(questions.texts, DRAWS)
        image_of, answers = (
            x.repeat_interleave(DRAWS) for x in (questions.image_of, questions.answers)
        )
        logits, _ = trained.network(ink(examples.images), drawn.layouts, image_of)
        losses = nn.functional.cross_entropy(logits, answers, reduction="none")
        return losses.mean() + reinforce(drawn, -losses)

    def answer(self, batch: Batch) -> Prediction:
        layouts = cast(Modules, self.trained["network"].network).lay_out(batch.questions)
        declined = {n: UNEXPLAINED for n, layout in enumerate(layouts) if layout is None}
        learnt = layouts if self.layouts else ()
        return replace(self._assembled(batch, layouts), declined=declined, layouts=learnt)

    def _assembled(self, batch: Batch, layouts: Sequence[Program | None]) -> Prediction:
        trained = self.trained["network"]
        logits, extras = trained.network(ink(batch.images), layouts, batch.image_of)
        return Prediction(logits.softmax(-1), trained.vocabulary.answers, **extras)

    def _question_input(self, trained: Trained, texts: Sequence[str], device: torch.device) -> Any:
        return cast(Modules, trained.network).lay_out(texts)


class TrueLayouts(ModuleNetwork, Oracle):
    """The module network, given each question's true program as its layout."""

    shown = ("programs",)

    def recipes(self) -> Mapping[str, Recipe]:
        return {"network": ModuleNetwork(**fields.values(self))}

    def answer(self, batch: Batch) -> Prediction:
        return self._assembled(batch, cast(OracleBatch, batch).programs or ())
