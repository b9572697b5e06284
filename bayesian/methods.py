"""Singh, Naderiparizi and Cohan, "A Bayesian approach to Visual Question Answering".

Departures: the proposal is convolutional (see `proposal`), the image kernel is on pixels, and
the posterior over questions is exact instead of sampled.
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, cast

from annotated_types import Interval

from ..datasets import streams
from ..datasets.sort_of_clevr import SortOfClevr
from ..harness.contract import Batch, Oracle, OracleBatch, PaperRow, Posterior, Readings
from ..harness.parameters import Count
from ..harness.recipes import Recipe
from .compilation import RECIPES, Compilation, Design
from .gibbs import ExactLikelihood
from .importance import Inference, PriorProposal, SceneProposal, resample, unweighted
from .solver import InferredPrograms, SampledScenes

MAX_MOVED = 100  # a move costs as much as weighing a hundred particles


class CompiledScenes(SampledScenes):
    budgets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "quick": {"examples": 16_000},
        "paper": {"examples": 400_000, "proposal": "paper"},
    }
    all_distinct: ClassVar[Mapping[str, Any]] = {"temperature": 1e6, "width": 1e3}

    proposal: Literal["auto"] | Design = "auto"  # see `design`
    # Flattens the proposal. None is 2 for the tuned network, whose rare mistakes are confident.
    temperature: Annotated[float, Interval(ge=0.01, le=1e6)] | None = None
    examples: Count = Compilation.examples  # traces that the proposal trains on
    scenes: Count | None = None
    # Gibbs sweeps after resampling. None is 1 where there is noise, and otherwise 0.
    moves: Annotated[int, Interval(ge=0, le=1000)] | None = None

    @property
    def design(self) -> Design:
        if self.proposal != "auto":
            return self.proposal
        if not isinstance(self.task.world, SortOfClevr):
            return "patches"
        return "templates" if self.task.noise else "tuned"

    def check(self) -> None:
        super().check()
        if self.moves or self.design in ("tuned", "templates"):
            self.task.require("sort_of_clevr")

    def recipes(self) -> Mapping[str, Recipe]:
        sizes = {"examples": self.examples, "scenes": self.scenes, **RECIPES[self.design]}
        return {"proposal": Compilation(network=self.design, **sizes), **super().recipes()}

    def images_per_batch(self) -> int:
        return min(
            super().images_per_batch(), 32 if self.design in ("templates", "patches") else 250
        )

    def propose(self, batch: Batch) -> SceneProposal:
        temperature = self.temperature or (2.0 if self.design == "tuned" else 1.0)
        return self.trained["proposal"].network(batch.images, temperature)

    def infer_scenes(self, batch: Batch) -> Inference:
        """Under noise a few particles take all the weight, and moves spread them out again."""
        weighted, world = super().infer_scenes(batch), self.task.world
        moves = int(self.task.noise is not None) if self.moves is None else self.moves
        if not moves:
            return weighted
        keys, moved = streams.fold(batch.seeds, "moves"), min(self.particles, MAX_MOVED)
        placements = resample(world, weighted.posterior, keys, moved)
        for n in range(moves):
            own = streams.split(streams.fold(keys, n), moved)
            placements = ExactLikelihood.of(self.task).sweep(batch.images, placements, own)
        return Inference(unweighted(world, placements), weighted.diagnostics)


class Bayesian(InferredPrograms, CompiledScenes):
    """Inference compilation for the scene, ABC for the question, and a symbolic solver."""

    paper = PaperRow(3, 1.0, 1.0)


class TrueQuestion(CompiledScenes, Oracle):
    """The Bayesian method, given each question's true program."""

    paper = PaperRow(4, 1.0, 1.0)
    shown = ("programs",)

    def infer_programs(self, batch: Batch) -> Readings:
        programs = cast(OracleBatch, batch).programs
        assert programs is not None
        return Readings.weighted([{program: 1.0} for program in programs], self.device)


class TrueScene(InferredPrograms, Oracle):
    """The Bayesian method, given each image's true scene."""

    paper = PaperRow(5, 1.0, 1.0)
    shown = ("scenes",)

    def infer_scenes(self, batch: Batch) -> Inference:
        scenes = cast(OracleBatch, batch).scenes
        assert scenes is not None
        return Inference(Posterior.certain(scenes), {})


class FromPrior(InferredPrograms, SampledScenes):
    """Importance sampling from the prior, which shows why compilation is needed."""

    def propose(self, batch: Batch) -> SceneProposal:
        return PriorProposal(self.task.world)
