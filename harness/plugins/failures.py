"""What becomes of a plug-in's exception: a failed row among others, or the end of a command."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from ...datasets.errors import InputError, Unsupported
from ..system.files import WriteError
from ..system.isolation import no_exit
from .explanations import explain

if TYPE_CHECKING:
    import pandas as pd

    from ...reports.results import Result


class MethodsFailed(RuntimeError):
    """Some methods failed, or their results could not be `stored`. `results` has all other rows."""

    def __init__(
        self, failures: Sequence[str], results: "pd.DataFrame", stored: bool = True
    ) -> None:
        super().__init__("\n".join(failures))
        self.results, self.stored = results, stored


@dataclass(frozen=True)
class Failure:
    message: str
    details: str | None  # for the log. None: it is the disk that failed, and not the method
    result: "Result | None" = None  # if that was finished, and only could not be stored

    @classmethod
    def of(cls, error: BaseException) -> Self:
        details = "".join(traceback.format_exception(error))
        return cls(explain(error), None if isinstance(error, WriteError) else details)


@contextmanager
def explained(name: str) -> Iterator[None]:
    """For commands that run one plug-in, and so have no other rows to save."""
    try:
        with no_exit():
            yield
    except Unsupported as reason:
        raise Unsupported(f"{name} cannot run: {reason}") from None
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{name} failed: {explain(error)}") from error
