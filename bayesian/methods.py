"""Singh, Naderiparizi and Cohan, "A Bayesian approach to Visual Question Answering".

Departures: the proposal is convolutional (see `proposal`), the image kernel is on pixels, and
the 72 questions are enumerated instead of sampled.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, cast

import torch
from annotated_types import Interval
from torch import Tensor

from ..harness.contract import Batch, Method, Oracle, OracleBatch, PaperRow, Posterior, Prediction
from ..harness.parameters import Count, Positive
from ..harness.recipes import Recipe
from .answers import marginalise
from .importance import Inference, importance_sample
from .likelihoods import PixelKernel
from .proposal import Compilation
from .questions import Readings, WordVectorKernel
from .vectors import read_vectors, train_vectors

MAX_PARTICLES = 200_000
Width = Annotated[float, Interval(ge=1e-9, le=1e9)]


class Solver(Method):
    """Infers the scene and the program apart, then solves. Subclasses say how each is inferred."""

    def infer_scenes(self, batch: Batch) -> Inference:
        raise NotImplementedError

    def infer_programs(self, batch: Batch) -> Readings:
        raise NotImplementedError

    def answer(self, batch: Batch) -> Prediction:
        posterior, diagnostics = self.infer_scenes(batch)
        readings = self.infer_programs(batch)
        return Prediction(
            marginalise(self.task, batch, posterior, readings),
            declined=readings.declined,
            posterior=posterior,
            diagnostics=diagnostics,
        )


class CompiledScenes(Solver):
    budgets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "quick": {"examples": 16_000},
        "paper": {"examples": 400_000},
    }

    particles: Annotated[int, Interval(ge=1, le=MAX_PARTICLES)] = 100
    width: Width = 0.1  # of the pixel kernel
    temperature: Annotated[Positive, Interval(ge=0.01, le=1e6)] = 2.0  # flattens the proposal
    examples: Count = Compilation.examples  # traces that the proposal trains on
    scenes: Count | None = None

    def recipes(self) -> Mapping[str, Recipe]:
        return {"proposal": Compilation(examples=self.examples, scenes=self.scenes)}

    def images_per_batch(self) -> int:
        return max(1, min(250, 50_000 // self.particles))

    def infer_scenes(self, batch: Batch) -> Inference:
        world = self.task.world
        proposal = self.trained["proposal"].network(batch.images, self.temperature)
        kernel = PixelKernel(world, self.width)
        return importance_sample(world, batch.images, proposal, kernel, batch.seeds, self.particles)


class WordVectorPrograms(Solver):
    vectors: Path | None = None  # None trains Word2Vec on the templates
    question_width: Width = 1e-4
    question_samples: Annotated[int, Interval(ge=1, le=10_000)] | None = None  # None enumerates

    def check(self) -> None:
        if self.vectors is not None:
            self._kernel()

    def prepare(self) -> None:
        self.kernel = self._kernel()

    def infer_programs(self, batch: Batch) -> Readings:
        seeds: Tensor = batch.seeds[batch.image_of]
        return self.kernel.infer(batch.questions, seeds, self.question_samples)

    def _kernel(self) -> WordVectorKernel:
        grammar = self.task.grammar
        vectors = read_vectors(self.vectors) if self.vectors else train_vectors(grammar)
        return WordVectorKernel(grammar, vectors, self.question_width)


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
        image_of = torch.arange(len(scenes), device=self.device)
        return Inference(Posterior(scenes, image_of, torch.ones_like(image_of).double()), {})
