"""Turning a plug-in's exception into one useful line."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..datasets.errors import InputError, Unsupported
from .sources import is_library


@dataclass(frozen=True)
class Failure:
    message: str
    details: str  # for the log

    @classmethod
    def of(cls, error: BaseException) -> Self:
        return cls(explain(error), "".join(traceback.format_exception(error)))


def explain(error: BaseException) -> str:
    """What went wrong, and the last line of the user's own code that it passed through."""
    if isinstance(error, InputError):
        return str(error)
    package = Path(__file__).parent
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if (file := Path(frame.filename)).is_file()
        if not is_library(file) and file.parent != package
    ]
    where = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{where}"


@contextmanager
def explained(name: str) -> Iterator[None]:
    """For commands that run one plug-in, and so have no other rows to save."""
    try:
        yield
    except Unsupported as reason:
        raise Unsupported(f"{name} cannot run: {reason}") from None
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{name} failed: {explain(error)}") from error
