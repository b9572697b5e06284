"""Turning a plug-in's exception into one useful line."""

import traceback
from pathlib import Path

from ..datasets.errors import InputError
from .sources import is_library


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
