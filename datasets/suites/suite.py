"""What every suite is, whether it is simulated or read from files."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from ..examples import Examples, Mix, Questions
from ..images.sources import Images
from ..images.views import OWN, USUAL, View, scaled
from ..language.grammar import Question
from ..metrics.exact import Exact
from ..metrics.metric import Metric
from ..metrics.replies import Reader, SetReader
from ..metrics.sets import listed
from ..scenes import Scenes
from ..task import Task
from .training import TrainingStream

Choices = Mapping[str, tuple[str, ...]]  # by question id: the answers that it offers, as written
Pairs = Sequence[tuple[str, str]]  # the ids of one question about two images


class Suite:
    """Labelled questions about images, and the data that methods may train on for them."""

    title: str  # what `--suite` calls it
    settings: Mapping[str, object]  # those that follow the title
    name: str  # what a recipe calls it
    images: int
    source: Images
    task: Task
    scenes: Scenes | None
    questions: Questions
    comparable: bool  # whether these are the very questions that published figures are measured on

    mix: ClassVar[Mix] = Mix(20, 1 / 2)  # of the questions that are drawn about an image
    metrics: Sequence[Metric] = (Exact(),)  # the first is `accuracy`
    stored: Questions | None = None  # with a file's own labels, which `questions` may overrule
    solved: Questions | None = None  # with labels worked out from a file's scenes and programs
    tags_digest: str | None = None  # of what a file says about its questions, beyond `digest`
    paired: bool = False  # whether images 2k and 2k + 1 are scored together
    pairs: Pairs = ()  # where a file lists them instead
    choices: Choices = MappingProxyType({})  # on a multiple-choice test
    off_prior: np.ndarray | None = None  # [questions] bool: not its type's usual answer in training
    severity: float | None = None  # of the noise that its images are seen through
    in_paper: bool = False  # whether it is the task of the paper's Table 1
    protocol: str | None = None  # what published figures that compare with its own are filed under
    training_size: int | None = None  # in questions. None: a simulator makes them without end
    training_overlap: int = 0  # how many more were left out, since they are also tested

    def teacher(self, learns_from: str) -> "Suite":
        """The suite that a recipe trains on, if it learns from answers, latents or images."""
        raise NotImplementedError

    def training(self, seed: int, device: torch.device, scenes: int | None) -> TrainingStream:
        raise NotImplementedError

    def training_texts(self) -> Sequence[str]:
        """Texts with every word that training can ask, and its longest question."""
        raise NotImplementedError

    def validation(self, images: int) -> "Suite | None":
        """Up to so many images that are neither trained nor tested on, if there are any."""
        raise NotImplementedError

    def validated(self) -> "Suite":
        """To choose weights by: with validation data, held out of its train split if need be."""
        return self

    def parse(self, text: str) -> Question | None:
        """The question of this suite that has these words, if it could ask one."""
        return self.task.grammar.parse(text)

    def apart_from(self, tested: "Suite") -> "Suite":
        """To train on for another suite: without any of that one's questions."""
        return self

    @property
    def text(self) -> str:
        """What opens it again."""
        settings = ",".join(f"{key}={value}" for key, value in self.settings.items())
        return f"{self.title}:{settings}" if settings else self.title

    @property
    def origin(self) -> "Suite | None":
        """The simulated suite that it is, or was exported from."""
        return self

    @property
    def splits(self) -> Mapping[str, "Suite"]:
        """What an export holds."""
        return {"test": self}

    @property
    def dialects(self) -> Sequence["Suite"]:
        """The suites in whose exact wordings a learner can be asked, for this one."""
        return (self,)

    @property
    def answers(self) -> tuple[str, ...]:
        """What the labels index. The task's come first; a method is never told the rest."""
        return self.task.answers

    @property
    def reported_by(self) -> Sequence[str]:
        """The tags whose breakdowns are printed with its results."""
        return self.task.known_world.reported_by if self.task.known_world else ()

    @cached_property
    def reader(self) -> Reader:
        return (SetReader if self.task.answer_sets else Reader)(self.answers, self.task.synonyms)

    def references(self, questions: Questions, raw: bool = False) -> list[tuple[str, ...]]:
        """Each question's right answers, spelt as the labels are or `raw`. A tie has none."""
        if not questions.references:
            alone = [*((answer,) for answer in self.answers), ()]
            return [alone[n] for n in questions.answers.tolist()]
        if raw:
            return list(questions.references)
        written = set().union(*questions.references)
        respelt = {text: new for text in written if (new := self.reader.spell(text)) != text}
        changed = respelt.keys()
        return [
            own if changed.isdisjoint(own) else tuple(map(respelt.get, own, own))
            for own in questions.references
        ]

    def truths(self, questions: Questions) -> np.ndarray:
        """[questions]: the commonest reference or, if they are a set, them all. None for a tie."""
        if not (self.task.answer_sets and questions.references):
            return np.array([*self.answers, None], object)[questions.answers.cpu().numpy()]
        sets = (dict.fromkeys(own) for own in self.references(questions))
        return np.array([listed(own) or None for own in sets], object)

    def offered(self, question_id: str) -> dict[str, str]:
        """A question's choices, if it has any: each as a label is spelt, and as it is written."""
        written = reversed(self.choices.get(question_id, ()))
        return {self.reader.spell(text): text for text in written}

    def within(self, limit: int | None) -> int:
        """How many of its images a limit leaves."""
        return min(limit or self.images, self.images)

    def require(self, view: View) -> None:
        """Raise `Unsupported` if its images cannot be had in that form."""
        self.source.require(view)

    def pictures(self, rows: slice | Tensor, view: View = USUAL) -> Tensor:
        return self.source.load(self._rows(rows), view)

    def thumbnails(self, rows: Sequence[int], side: int = 160) -> list[Tensor]:
        """In their own proportions, and no larger than this."""

        def shrunk(image: Tensor) -> Tensor:
            scale = min(1, side / max(image.shape[1:3]))
            height, width = (max(1, round(scale * length)) for length in image.shape[1:3])
            return scaled(image, (height, width))[0]

        return [shrunk(self.pictures(slice(row, row + 1), OWN)) for row in rows]

    def examples(self, rows: slice, device: torch.device, view: View = USUAL) -> Examples:
        """Copies, so that whoever gets them can change nothing of the suite's."""
        scenes = None if self.scenes is None else self.scenes[self._rows(rows)]
        return Examples(self.pictures(rows, view), scenes, self.questions.about(rows)).to(device)

    def batches(
        self, size: int, device: torch.device, images: int | None = None, view: View = USUAL
    ) -> Iterator[Examples]:
        """The first `images` images, or all of them, in order and at most `size` at a time."""
        images = self.within(images)
        size = 1 if view == OWN and len(self.source.sizes) > 1 else size
        for start in range(0, images, size):
            yield self.examples(slice(start, min(start + size, images)), device, view)

    @cached_property
    def digest(self) -> str:
        questions = self.questions
        stored = [self.stored.answers] if self.stored else []
        arrays = *self.source.content, *stored, questions.image_of, questions.answers
        return digest_of(repr((self.name, self.answers)) + "\n".join(questions.texts), arrays)

    def _rows(self, rows: slice | Tensor) -> Tensor:
        return torch.arange(*rows.indices(self.images)) if isinstance(rows, slice) else rows


def digest_of(text: str, arrays: Iterable[Tensor] = ()) -> str:
    content = hashlib.sha256(text.encode())
    for array in arrays:
        content.update(array.contiguous().numpy().data)
    return content.hexdigest()[:16]
