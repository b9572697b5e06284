"""What a metric is."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

Said = Sequence[str | None]
References = Sequence[tuple[str, ...]]


class Metric:
    """Subclass this, give it a `name`, and write `__call__`."""

    name: ClassVar[str]  # its key in the output
    raw: ClassVar[bool] = False  # whether it wants replies and references exactly as written
    note: ClassVar[str] = ""  # what tables say about it
    source = ""  # the harness puts a digest of a plug-in's code here

    def lacks(self) -> str | None:
        """What must be installed first, and how. A suite then goes without this metric."""
        return None

    def __call__(self, said: Said, references: References) -> np.ndarray | Sequence[float]:
        """A score from 0 to 1 for each question that has references, or NaN to leave one out.

        What was said is the label that the reply names or else, in the labels' spelling, what it
        states. It is None if the question was declined.
        """
        raise NotImplementedError(f"{type(self).__name__} must define __call__")
