"""The plug-in contract: what a method is shown, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import torch
from annotated_types import Interval
from torch import Tensor

from ...datasets.language.programs import Program
from ...datasets.scenes import Scenes
from ...datasets.task import Task
from .parameters import Parameterised
from .recipe import Recipe, Trained


@dataclass(frozen=True)
class Batch:
    """Images, and questions about them. Tensors are on the method's device."""

    images: Tensor  # [images, height, width, 3] uint8 RGB
    questions: Sequence[str]
    image_of: Tensor  # [questions] int64: the image that each question is about
    seeds: Tensor  # [images] int64: draw from these, and batching will change no answer

    def to(self, device: torch.device) -> "Batch":
        image_of, seeds = self.image_of.to(device), self.seeds.to(device)
        return Batch(self.images.to(device), self.questions, image_of, seeds)


@dataclass(frozen=True)
class OracleBatch(Batch):
    """A batch with the latents that an oracle has declared, and None for the others."""

    scenes: Scenes | None
    programs: Sequence[Program] | None  # [questions]


@dataclass(frozen=True)
class Posterior:
    """Weighted particles: a few distinct scenes for each image of a batch."""

    scenes: Scenes  # [particles]
    image_of: Tensor  # [particles] int64
    weights: Tensor  # [particles] float64: each image's sum to 1

    @classmethod
    def certain(cls, scenes: Scenes) -> Self:
        image_of = torch.arange(len(scenes), device=scenes.shapes.device)
        return cls(scenes, image_of, torch.ones_like(image_of, dtype=torch.float64))

    def most_probable(self) -> Scenes:
        """[images]: each image's heaviest particle."""
        heaviest_first = self.weights.argsort(descending=True, stable=True)
        order = heaviest_first[self.image_of[heaviest_first].argsort(stable=True)]
        counts = self.image_of.bincount()
        return self.scenes[order[counts.cumsum(0) - counts]]


@dataclass(frozen=True)
class Readings:
    """The posterior over programs for a batch of questions, as its entries that are not zero."""

    programs: Sequence[Program]
    question_of: Tensor  # [readings] int64
    program_of: Tensor  # [readings] int64: an index into `programs`
    weights: Tensor  # [readings] float64: each question's sum to 1
    declined: dict[int, str] = field(default_factory=dict)  # these questions have no reading

    @classmethod
    def weighted(cls, each: Sequence[Mapping[Program, float] | str], device: torch.device) -> Self:
        """From each question's programs and their probabilities, or the reason for declining it."""
        numbers: dict[Program, int] = {}
        declined = {n: why for n, why in enumerate(each) if isinstance(why, str)}
        read = [
            (n, numbers.setdefault(program, len(numbers)), weight)
            for n, own in enumerate(each)
            if not isinstance(own, str)
            for program, weight in own.items()
        ]
        question_of, program_of, weights = torch.from_numpy(np.reshape(read, (-1, 3))).to(device).T
        return cls(list(numbers), question_of.long(), program_of.long(), weights.double(), declined)

    def most_probable(self, question: int) -> Program:
        weights = self.weights.where(self.question_of == question, -1)
        return self.programs[int(self.program_of[weights.argmax()])]


# [questions, answers] probabilities, or a text for each question (None declines it).
Answers = Tensor | np.ndarray | Sequence[str | None]


@dataclass(frozen=True)
class Prediction:
    answers: Answers
    columns: Sequence[str] | None = None  # what probabilities stand for, if not `task.answers`
    declined: Mapping[int, str] = field(default_factory=dict)  # question's row: the reason
    posterior: Posterior | None = None
    readings: Readings | None = None
    diagnostics: Mapping[str, Tensor] = field(default_factory=dict)  # each is [images]
    attention: Tensor | None = None  # [questions, height, width], at any resolution
    features: Mapping[str, Tensor] = field(default_factory=dict)  # each is [questions, values]

    @classmethod
    def of(cls, output: "Answers | Prediction") -> "Prediction":
        return output if isinstance(output, Prediction) else cls(output)


class PaperRow(NamedTuple):
    """A method's place in the paper's Table 1, and the accuracies printed there."""

    position: int
    relational: float
    non_relational: float


class Method(Parameterised, root=True):
    """Subclass this and write `answer`. Annotated attributes become the method's parameters."""

    budgets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # parameters that a budget presets
    slow: ClassVar[bool] = False  # either of these keeps a method out of `run --all`
    downloads: ClassVar[bool] = False
    ceiling: ClassVar[bool] = False  # whether its score estimates the best that is possible
    devices: ClassVar[tuple[str, ...]] = ("cpu", "cuda")  # on any other, it runs on the CPU
    # Settings under which hardly two particles are alike: `bench particles` times that case too.
    all_distinct: ClassVar[Mapping[str, Any]] = {}
    paper: ClassVar[PaperRow | None] = None  # not inherited

    task: Task  # set before any of the functions below is called
    device: torch.device  # set, like `trained`, before `prepare`
    trained: Mapping[str, Trained]

    def check(self) -> None:
        """Before any long work: raise `InputError` for a bad setting, `Unsupported` for a task."""

    def ignored_parameters(self) -> Mapping[str, str]:
        """Parameters that have no effect as things are set, and when. Setting one is refused."""
        return {}

    def recipes(self) -> Mapping[str, Recipe]:
        """The networks to load or train. Each arrives in `self.trained` under the same name."""
        return {}

    def prepare(self) -> None:
        """Load whatever else `answer` needs. This is not timed."""

    def images_per_batch(self) -> int:
        """A matter of speed and memory only: it must change no answer."""
        return 50

    def answer(self, batch: Batch) -> Answers | Prediction:
        raise NotImplementedError(f"{type(self).__name__} must define answer(self, batch)")


class Oracle(Method):
    """A method that is shown latents. Its batches are `OracleBatch`es, and tables mark it."""

    shown: ClassVar[tuple[Literal["scenes", "programs"], ...]] = ()


class Fitted(Method):
    """A method that takes in its training questions all at once, anew in every run."""

    examples: Annotated[int, Interval(ge=1, le=2_000_000)] = 235_200  # 9,800 scenes' worth

    if TYPE_CHECKING:  # what `fit`'s answers index: with --train-on, not always the task's
        answers: ClassVar[Sequence[str]]

    def fit(self, batch: Batch, answers: Tensor) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define fit(self, batch, answers)")
