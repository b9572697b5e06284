"""Singh, Naderiparizi and Cohan, "A Bayesian approach to Visual Question Answering".

Departures: the proposal is convolutional (see `proposal`), the image kernel is on pixels, and
the 72 questions are enumerated instead of sampled.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, cast

from annotated_types import Interval

from ..harness.contract import Batch, Oracle, OracleBatch, PaperRow, Posterior, Readings
from ..harness.parameters import Count
from ..harness.recipes import Recipe
from .compilation import PAPER_RECIPE, Compilation
from .importance import Inference, PriorProposal, SceneProposal
from .solver import SampledScenes, WordVectorPrograms


class CompiledScenes(SampledScenes):
    budgets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "quick": {"examples": 16_000},
        "paper": {"examples": 400_000, "proposal": "paper", "temperature": 1.0},
    }
    all_distinct: ClassVar[Mapping[str, Any]] = {"temperature": 1e6, "width": 1e3}

    proposal: Literal["tuned", "paper"] = "tuned"  # the network, and with it the optimizer
    temperature: Annotated[float, Interval(ge=0.01, le=1e6)] = 2.0  # flattens the proposal
    examples: Count = Compilation.examples  # traces that the proposal trains on
    scenes: Count | None = None

    def recipes(self) -> Mapping[str, Recipe]:
        recipe = PAPER_RECIPE if self.proposal == "paper" else {}
        proposal = Compilation(
            network=self.proposal, examples=self.examples, scenes=self.scenes, **recipe
        )
        return {"proposal": proposal, **super().recipes()}

    def propose(self, batch: Batch) -> SceneProposal:
        return self.trained["proposal"].network(batch.images, self.temperature)


class Bayesian(WordVectorPrograms, CompiledScenes):
    """Inference compilation for the scene, ABC for the question, and a symbolic solver."""

    paper = PaperRow(3, 1.0, 1.0)


class TrueQuestion(CompiledScenes, Oracle):
    """The Bayesian method, given each question's true program."""

    paper = PaperRow(4, 1.0, 1.0)
    shown = ("programs",)

    def infer_programs(self, batch: Batch) -> Readings:
        programs = cast(OracleBatch, batch).programs
        assert programs is not None
        return Readings.certain(programs, self.device)


class TrueScene(WordVectorPrograms, Oracle):
    """The Bayesian method, given each image's true scene."""

    paper = PaperRow(5, 1.0, 1.0)
    shown = ("scenes",)

    def infer_scenes(self, batch: Batch) -> Inference:
        scenes = cast(OracleBatch, batch).scenes
        assert scenes is not None
        return Inference(Posterior.certain(scenes), {})


class FromPrior(WordVectorPrograms, SampledScenes):
    """Importance sampling from the prior, which shows why compilation is needed."""

    def propose(self, batch: Batch) -> SceneProposal:
        return PriorProposal(self.task.world)
