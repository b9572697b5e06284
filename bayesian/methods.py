"""Singh, Naderiparizi and Cohan, "A Bayesian approach to Visual Question Answering".

Departures: the proposal is convolutional (see `proposals/`), the image kernel is on pixels, and
the posterior over questions is exact instead of sampled.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, cast

from annotated_types import Interval

from ..datasets.clevr.world import Clevr
from ..datasets.errors import InputError
from ..datasets.images.views import BLIND, OWN, View, scaled
from ..datasets.sort_of_clevr.world import SortOfClevr
from ..datasets.task import Task
from ..harness.contract import parameters
from ..harness.contract.method import Batch, Oracle, OracleBatch, PaperRow
from ..harness.contract.parameters import Count
from ..harness.contract.prediction import Posterior, Readings
from ..harness.contract.recipe import Recipe
from ..harness.plugins.parts import Part
from .clevr.compilation import ClevrCompilation
from .clevr.inference import MOST_PARTICLES, infer
from .parts import Proposal
from .parts.adapters import OwnCompilation, OwnProposal
from .proposals.compilation import RECIPES, Compilation, Design
from .scenes.gibbs import require_small
from .scenes.importance import Inference, PriorProposal, SceneProposal
from .scenes.moves import move, repair
from .solver import InferredPrograms, SampledScenes


class CompiledScenes(SampledScenes):
    budgets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "quick": {"examples": 16_000},
        "paper": {"examples": 400_000, "proposal": "paper", "moves": 0},
    }
    all_distinct: ClassVar[Mapping[str, Any]] = {"temperature": 1e6, "width": 1e3, "moves": 0}

    proposal: Literal["auto"] | Design | Part[Proposal] = "auto"  # see `design`
    # Flattens the proposal. None is 2 for the tuned network, whose rare mistakes are confident.
    temperature: Annotated[float, Interval(ge=0.01, le=1e6)] | None = None
    examples: Count = Compilation.examples  # traces that the proposal trains on
    scenes: Count | None = None
    # Gibbs sweeps after resampling. None: one under noise, and on clean images `repair`'s; but
    # none with a part of the user's own, whose faults they would hide.
    moves: Annotated[int, Interval(ge=0, le=1000)] | None = None

    @property
    def design(self) -> Design | Part[Proposal]:
        if self.proposal != "auto":
            return self.proposal
        if not isinstance(self.task.world, SortOfClevr):
            return "patches"
        return "templates" if self.task.noise else "tuned"

    @cached_property
    def untrained(self) -> OwnProposal | None:
        """The user's own proposal, as it is made."""
        if isinstance(self.proposal, Part):
            return OwnProposal(self.proposal, self.task.world).eval()
        return None

    @property
    def learns(self) -> bool:
        return self.untrained is None or self.untrained.learns

    @property
    def has_own_part(self) -> bool:
        return any(isinstance(p, Part) for p in (self.proposal, self.likelihood, self.sampler))

    def check(self) -> None:
        super().check()
        if self.untrained is not None:
            self.untrained.rehearse(self.task)
        if self.moves and isinstance(self.likelihood, Part):
            raise InputError(
                "Moves follow the suite's exact likelihood, and would undo yours. Leave moves out."
            )
        if self.moves or self.design in ("tuned", "templates"):
            SortOfClevr.of(self.task)
        if self.moves:
            require_small(SortOfClevr.of(self.task))

    def ignored_parameters(self) -> Mapping[str, str]:
        names = () if self.learns else ("examples", "scenes")
        unused = dict.fromkeys(names, "with a proposal that has no parameters")
        return {**super().ignored_parameters(), **unused}

    def recipes(self) -> Mapping[str, Recipe]:
        own = {"proposal": self._compilation()} if self.learns else {}
        return {**own, **super().recipes()}

    def _compilation(self) -> Recipe:
        design = self.design
        given = {"network": design, "examples": self.examples, "scenes": self.scenes}
        if not isinstance(design, Part):
            return Compilation(**given, **RECIPES[design])
        if fixed := sorted(given.keys() & design.plugin.cls.recipe.keys()):
            raise InputError(f"The recipe of {design} cannot have {fixed[0]}, which is for --set.")
        return parameters.create(OwnCompilation, {**design.plugin.cls.recipe, **given}, design)

    def images_per_batch(self) -> int:
        """Fewer where the proposal has a logit for every placement."""
        return min(super().images_per_batch(), 250 if self.design in ("tuned", "paper") else 32)

    def propose(self, batch: Batch) -> SceneProposal:
        temperature = self.temperature or (2.0 if self.design == "tuned" else 1.0)
        if self.untrained is not None and not self.learns:
            return self.untrained.to(self.device)(batch.images, temperature)
        return self.trained["proposal"].network(batch.images, temperature)

    def infer_scenes(self, batch: Batch) -> Inference:
        weighted = super().infer_scenes(batch)
        if self.moves is None and self.has_own_part:
            return weighted
        if self.moves is None and not self.task.noise:
            return repair(self.task, batch, weighted, self.particles)
        sweeps = 1 if self.moves is None else self.moves
        return move(self.task, batch, weighted, self.particles, sweeps) if sweeps else weighted


class AnyScenes(CompiledScenes):
    """CLEVR's too, which are no list of discrete choices and so have a proposal of their own."""

    @classmethod
    def defaults_for(cls, task: Task, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        on_clevr = isinstance(task.known_world, Clevr)
        return {"examples": ClevrCompilation.examples} if on_clevr else {}

    @property
    def on_clevr(self) -> bool:
        return isinstance(self.task.known_world, Clevr) and self.proposal == "auto"

    def check(self) -> None:
        if not self.on_clevr:
            return super().check()
        if self.particles > MOST_PARTICLES:
            raise InputError(f"On CLEVR, particles must be at most {MOST_PARTICLES:,}.")

    def ignored_parameters(self) -> Mapping[str, str]:
        unused = {
            "moves": self.moves,
            "likelihood": self.likelihood != "auto",
            "sampler": self.sampler != "importance",
        }
        here = {name: "on CLEVR" for name, given in unused.items() if given and self.on_clevr}
        return {**super().ignored_parameters(), **here}

    def extra_checks(self) -> Mapping[str, Callable[[], object]]:
        return {} if self.on_clevr else super().extra_checks()

    def recipes(self) -> Mapping[str, Recipe]:
        if not self.on_clevr:
            return super().recipes()
        return {"proposal": ClevrCompilation(examples=self.examples, scenes=self.scenes)}

    def image_view(self, task: Task) -> View:
        return OWN if self.on_clevr else super().image_view(task)

    def images_per_batch(self) -> int:
        return 8 if self.on_clevr else super().images_per_batch()

    def infer_scenes(self, batch: Batch) -> Inference:
        if not self.on_clevr:
            return super().infer_scenes(batch)
        images = scaled(self.task.simulator.framed(batch.images), self.task.image_size)
        seen = self.trained["proposal"].network(images)
        return infer(images, seen, self.particles, self.temperature, self.width)


class Bayesian(InferredPrograms, AnyScenes):
    """Inference compilation for the scene, ABC for the question, and a symbolic solver."""

    paper = PaperRow(3, 1.0, 1.0)

    @classmethod
    def settings_for_ask(cls, task: Task) -> Mapping[str, Any]:
        """To allow for compression, as CLEVR's likelihood does already."""
        return (
            {} if isinstance(task.known_world, Clevr) else {"particles": 5000, "temperature": 3.0}
        )


class TrueQuestion(AnyScenes, Oracle):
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

    def image_view(self, task: Task) -> View:
        return BLIND

    def infer_scenes(self, batch: Batch) -> Inference:
        scenes = cast(OracleBatch, batch).scenes
        assert scenes is not None
        return Inference(Posterior.certain(scenes), {})


class FromPrior(InferredPrograms, SampledScenes):
    """Importance sampling from the prior, which shows why compilation is needed."""

    def propose(self, batch: Batch) -> SceneProposal:
        return PriorProposal(self.task.world)
