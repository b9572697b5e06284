"""What a file format is."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from ..errors import InputError
from ..examples import Examples, Questions
from ..images.files import Cache
from ..metrics.metric import Metric
from ..suites.contents import Contents
from ..suites.suite import Suite
from .items import Item, tabulate


@dataclass(frozen=True)
class Export:
    suite: Suite
    splits: Mapping[str, Iterator[Examples]]  # train first, and test last
    answers: bool  # whether to give those of the test split
    latents: bool

    @cached_property
    def lists_answers(self) -> bool:
        """Whether any question has several references."""
        tables = (split.questions for split in self.suite.splits.values())
        return any(len(own) > 1 for questions in tables for own in self.references(questions))

    def references(self, questions: Questions) -> list[tuple[str, ...]]:
        """As written. A set is one text, since a list would be read back as alternatives."""
        if self.suite.task.answer_sets:
            return [(truth,) if truth else () for truth in self.suite.truths(questions)]
        return self.suite.references(questions, raw=True)


class Format:
    """Subclass this, and write `recognises` and `read`."""

    metrics: ClassVar[Sequence[type[Metric] | str]] = ()  # beside accuracy, or in its place
    fallback: ClassVar[bool] = False  # whether it is tried only where no other format recognises
    worded: ClassVar[bool] = True  # False: files hold what a question means, but not its words
    noted: ClassVar[bool] = True  # False: files hold all of a suite, and need no note of its name
    train_images: ClassVar[int] = 0  # that an export gets, unless told

    def recognises(self, path: Path) -> bool:
        """Quickly, without reading much."""
        return False

    def read(self, path: Path) -> Iterable[Item]:
        raise NotImplementedError(f"{type(self).__name__} must define read(self, path)")

    def open(self, path: Path, cache: Cache) -> Contents:
        """For files that hold more than items can, such as pixels, scenes or programs."""
        return tabulate(self.read(path), cache)

    def write(self, folder: Path, export: Export) -> Path:
        """Into an empty folder. Returns what `--suite` is then given."""
        raise InputError(f"The format {type(self).__name__} can be read, but not written.")
