"""What every Bayesian method shares. Each says how it infers the scene, and how the program."""

from collections.abc import Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Literal

from annotated_types import Interval

from ..harness.contract import Batch, Method, Prediction, Readings
from ..harness.recipes import Recipe
from .answers import marginalise
from .autoencoder import Autoencoding
from .english import understand
from .importance import Inference, SceneProposal, importance_sample
from .likelihoods import Kernel, Likelihood, make_kernel
from .questions import WordVectorKernel
from .vectors import read_vectors, train_vectors

MAX_PARTICLES = 200_000
Width = Annotated[float, Interval(ge=1e-9, le=1e9)]


class Solver(Method):
    def check(self) -> None:
        self.task.require("world", "grammar")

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
            readings=readings,
            diagnostics=diagnostics,
        )


class SampledScenes(Solver):
    """Importance sampling, from the proposal that a subclass gives."""

    particles: Annotated[int, Interval(ge=1, le=MAX_PARTICLES)] = 100
    likelihood: Kernel = "auto"
    width: Width | None = None  # None: the one chosen for this kernel on validation data

    def propose(self, batch: Batch) -> SceneProposal:
        raise NotImplementedError

    def recipes(self) -> Mapping[str, Recipe]:
        return {"vae": Autoencoding()} if self.likelihood == "vae" else {}

    def images_per_batch(self) -> int:
        return max(1, min(250, 50_000 // self.particles))

    @cached_property
    def image_kernel(self) -> Likelihood:
        vae = self.trained.get("vae")
        return make_kernel(self.likelihood, self.task, self.width, vae and vae.network)

    def infer_scenes(self, batch: Batch) -> Inference:
        world, proposal, kernel = self.task.world, self.propose(batch), self.image_kernel
        return importance_sample(world, batch.images, proposal, kernel, batch.seeds, self.particles)


class InferredPrograms(Solver):
    # auto is English where the wording is free, and otherwise the paper's word vectors.
    language: Literal["auto", "word2vec", "english"] = "auto"
    vectors: Path | None = None  # None trains Word2Vec on the templates
    question_width: Width = 1e-4
    question_samples: Annotated[int, Interval(ge=1, le=10_000)] | None = None  # None enumerates

    def check(self) -> None:
        super().check()
        if self.vectors is not None:
            self._question_kernel()

    def prepare(self) -> None:
        super().prepare()
        english = self.task.free_wording and self.vectors is None
        english = english if self.language == "auto" else self.language == "english"
        self.question_kernel = None if english else self._question_kernel()
        task = self.task
        self.understand = cache(lambda text: understand(text, task.world.colors, task.grammar))

    def infer_programs(self, batch: Batch) -> Readings:
        if self.question_kernel is None:
            return Readings.certain([*map(self.understand, batch.questions)], self.device)
        seeds = batch.seeds[batch.image_of]
        return self.question_kernel.infer(batch.questions, seeds, self.question_samples)

    def _question_kernel(self) -> WordVectorKernel:
        grammar = self.task.grammar
        vectors = (
            read_vectors(self.vectors) if self.vectors else train_vectors(self.task.taught_grammar)
        )
        return WordVectorKernel(grammar, vectors, self.question_width)
