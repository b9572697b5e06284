"""Turning a plug-in's exception into one useful line."""

import traceback
from pathlib import Path

from ...datasets.errors import InputError
from ..system.isolation import Exited
from .clashes import clash
from .sources import ROOT, is_library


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
