"""What every Bayesian method shares. Each says how it infers the scene, and how the program."""

from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Literal

from annotated_types import Interval

from ..datasets import worlds
from ..datasets.language.compositional import compositional_grammar
from ..datasets.language.grammar import Templates
from ..datasets.language.programs import Program
from ..datasets.sort_of_clevr.families import template_grammar
from ..datasets.sort_of_clevr.world import SortOfClevr
from ..harness.contract.method import Batch, Method
from ..harness.contract.prediction import Prediction, Readings
from ..harness.contract.recipe import Recipe
from ..harness.plugins.parts import Part
from .answers import ILL_POSED, UNCLEAR, marginalise, unclear
from .language.vectors import read_vectors, train_vectors
from .language.word2vec import WordVectorKernel
from .parts import Likelihood, Sampler
from .parts.adapters import OwnLikelihood, OwnSampler
from .parts.enumeration import require_exact
from .scenes.autoencoder import Autoencoding
from .scenes.importance import Inference, SceneProposal, SceneSampler, importance_sample
from .scenes.likelihoods import Kernel, make_kernel

MAX_PARTICLES = 200_000
Width = Annotated[float, Interval(ge=1e-9, le=1e9)]


class Solver(Method):
    def check(self) -> None:
        self.task.require("schema", "grammar")

    def infer_scenes(self, batch: Batch) -> Inference:
        raise NotImplementedError

    def infer_programs(self, batch: Batch) -> Readings:
        raise NotImplementedError

    def answer(self, batch: Batch) -> Prediction:
        return self.predict(batch, self.infer_scenes(batch), self.infer_programs(batch))

    def predict(self, batch: Batch, scenes: Inference, readings: Readings) -> Prediction:
        answers, ill_posed = marginalise(self.task, batch, scenes.posterior, readings)
        declined = dict.fromkeys(ill_posed.nonzero()[:, 0].tolist(), ILL_POSED)
        if self.task.free_wording:
            declined = dict.fromkeys(unclear(answers, readings), UNCLEAR) | declined
        return Prediction(
            answers,
            declined=declined | readings.declined,
            posterior=scenes.posterior,
            readings=readings,
            diagnostics=scenes.diagnostics,
        )


class SampledScenes(Solver):
    """Importance sampling or the user's own, from the proposal that a subclass gives."""

    particles: Annotated[int, Interval(ge=1, le=MAX_PARTICLES)] = 100
    sampler: Literal["importance"] | Part[Sampler] = "importance"
    likelihood: Kernel | Part[Likelihood] = "auto"
    width: Width | None = None  # None: the one chosen for this kernel on validation data

    def check(self) -> None:
        super().check()
        self.task.require("world")
        if self.likelihood == "exact":
            SortOfClevr.of(self.task)
        if isinstance(self.likelihood, Part):
            OwnLikelihood(self.likelihood, self.task, self.width).rehearse(self.task)
        if isinstance(self.sampler, Part):
            OwnSampler(self.sampler).rehearse(self.task, self.particles)

    def extra_checks(self) -> Mapping[str, Callable[[], object]]:
        return {"the sampler agrees with exact enumeration": self._compare_sampler}

    def _compare_sampler(self) -> None:
        require_exact(self.sample, self.device)

    def ignored_parameters(self) -> Mapping[str, str]:
        exact = self.likelihood == "exact" or (self.likelihood == "auto" and self.task.noise)
        unused = {"width": "with the exact likelihood"} if exact and self.width else {}
        return {**super().ignored_parameters(), **unused}

    def propose(self, batch: Batch) -> SceneProposal:
        raise NotImplementedError

    def recipes(self) -> Mapping[str, Recipe]:
        return {"vae": Autoencoding()} if self.likelihood == "vae" else {}

    def images_per_batch(self) -> int:
        return max(1, min(250, 50_000 // self.particles))

    @cached_property
    def image_kernel(self) -> worlds.Likelihood:
        if isinstance(self.likelihood, Part):
            return OwnLikelihood(self.likelihood, self.task, self.width)
        vae = self.trained.get("vae")
        return make_kernel(self.likelihood, self.task, self.width, vae and vae.network)

    @property
    def sample(self) -> SceneSampler:
        return importance_sample if self.sampler == "importance" else OwnSampler(self.sampler)

    def infer_scenes(self, batch: Batch) -> Inference:
        world = self.task.world
        proposal = self.propose(batch)
        kernel = self.image_kernel
        return self.sample(world, batch.images, proposal, kernel, batch.seeds, self.particles)


class InferredPrograms(Solver):
    # auto: `english` in free wording; the paper's `word2vec` where it can serve; else `grammar`.
    language: Literal["auto", "word2vec", "grammar", "english"] = "auto"
    vectors: Path | None = None  # None trains Word2Vec on the templates
    question_width: Width = 1e-4
    question_samples: Annotated[int, Interval(ge=1, le=10_000)] | None = None  # None enumerates

    @property
    def reader(self) -> str:
        if self.language != "auto":
            return self.language
        if self.vectors is not None:
            return "word2vec"
        if self.task.free_wording:
            return "english"
        grammar = self.task.grammar
        return "word2vec" if isinstance(grammar, Templates) and grammar.orderless else "grammar"

    def check(self) -> None:
        super().check()
        if self.reader == "word2vec":
            self.task.require("templates")
        if self.reader == "english":
            SortOfClevr.of(self.task)
        if self.vectors is not None and self.reader == "word2vec":
            self._question_kernel()

    def ignored_parameters(self) -> Mapping[str, str]:
        names = ["vectors", "question_width", "question_samples"] * (self.reader != "word2vec")
        unused = {n: f"with language={self.reader}" for n in names if getattr(self, n) is not None}
        return {**super().ignored_parameters(), **unused}

    def prepare(self) -> None:
        super().prepare()
        self.question_kernel = self._question_kernel() if self.reader == "word2vec" else None
        self.read = lru_cache(2**16)(self._read)

    def infer_programs(self, batch: Batch) -> Readings:
        if self.question_kernel is None or not batch.questions:
            return Readings.weighted([*map(self.read, batch.questions)], self.device)
        seeds = batch.seeds[batch.image_of]
        return self.question_kernel.infer(batch.questions, seeds, self.question_samples)

    def _read(self, text: str) -> Mapping[Program, float] | str:
        if self.reader != "english":
            return self.task.grammar.readings(text)
        world = self.task.world
        if question := self.task.grammar.parse(text) or template_grammar(world.colors).parse(text):
            return {question.program: 1.0}
        return compositional_grammar(world.colors, world.shapes).readings(text)

    def _question_kernel(self) -> WordVectorKernel:
        taught = self.task.taught_grammar
        vectors = read_vectors(self.vectors) if self.vectors else train_vectors(taught)
        return WordVectorKernel(self.task.templates, vectors, self.question_width)
