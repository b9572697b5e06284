"""Turning a plug-in's exception into one useful line."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ...datasets.errors import InputError, Unsupported
from ..system.files import WriteError
from ..system.isolation import Exited, no_exit
from .clashes import clash
from .sources import ROOT, is_library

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


def explain(error: BaseException) -> str:
    """What went wrong, and the last line of the user's own code that it passed through."""
    if isinstance(error, InputError):
        return str(error)
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if (file := Path(frame.filename)).is_file()
        if not is_library(file) and not file.is_relative_to(ROOT / "harness")
    ]
    where = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    name = "" if isinstance(error, Exited) else f"{type(error).__name__}: "
    advice = clash(error, (Path(frame.filename) for frame in frames))
    return f"{name}{error}{where}" + (f". {advice}" if advice else "")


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
