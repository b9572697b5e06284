"""The plug-in contract: a method, and what it is shown."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple

import torch
from annotated_types import Interval
from torch import Tensor

from ...datasets.images.views import USUAL, View
from ...datasets.language.programs import Program
from ...datasets.scenes import Scenes
from ...datasets.task import Task
from .parameters import Parameterised
from .prediction import Answers, Prediction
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


class PaperRow(NamedTuple):
    """A method's place in the paper's Table 1, and the accuracies printed there."""

    position: int
    relational: float
    non_relational: float


class Method(Parameterised, root=True):
    """Subclass this and write `answer`. Annotated attributes become the method's parameters."""

    budgets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # parameters that a budget presets
    row_remark: ClassVar[str] = ""  # what its row must say beside its name, such as an advantage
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

    @classmethod
    def defaults_for(cls, task: Task, settings: Mapping[str, Any]) -> Mapping[str, Any]:
        """Defaults that depend on the task, or on the settings of the budget and the user."""
        return {}

    @classmethod
    def settings_for_ask(cls, task: Task) -> Mapping[str, Any]:
        """Where it judges users' own images."""
        return {}

    def check(self) -> None:
        """Before any long work: raise `InputError` for a bad setting, `Unsupported` for a task."""

    def ignored_parameters(self) -> Mapping[str, str]:
        """Parameters that have no effect as things are set, and when. Setting one is refused."""
        return {}

    def extra_checks(self) -> Mapping[str, Callable[[], object]]:
        """For `harness check` to run last, by name. One fails by raising, with advice."""
        return {}

    def recipes(self) -> Mapping[str, Recipe]:
        """The networks to load or train. Each arrives in `self.trained` under the same name."""
        return {}

    def prepare(self) -> None:
        """Load whatever else `answer` needs. This is not timed."""

    def image_view(self, task: Task) -> View:
        """The form of its batches' images."""
        return USUAL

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

    needs_examples: ClassVar[bool] = True  # False: if all are also tested, `fit` can take none

    examples: Annotated[int, Interval(ge=1, le=2_000_000)] = 235_200  # 9,800 scenes' worth

    if TYPE_CHECKING:  # what `fit`'s answers index: with --train-on, not always the task's
        answers: ClassVar[Sequence[str]]

    def fit(self, batch: Batch, answers: Tensor) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define fit(self, batch, answers)")
