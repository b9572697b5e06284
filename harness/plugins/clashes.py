"""A user's own package can have this one's name, and Python then finds only one of the two."""

import sys
from collections.abc import Iterable
from pathlib import Path

from .sources import PACKAGE, ROOT


def clash(error: BaseException, files: Iterable[Path]) -> str | None:
    """Advice, if the error came of looking in this package for what is in a namesake.

    `files` are the user's own that the error passed through.
    """
    if _searched(error).partition(".")[0] != PACKAGE:
        return None
    near = [folder for file in files for folder in file.parents]
    for folder in [*near, Path.cwd(), *map(Path, sys.path)]:
        if namesake := _namesake(folder):
            return (
                f"Your {namesake} has the same name as the harness's own package, {PACKAGE}, "
                "which hides it. Rename yours, and change its imports."
            )
    return None


def _searched(error: BaseException) -> str:
    """The name of the module in which something was not found."""
    if isinstance(error, AttributeError):
        return str(getattr(error.obj, "__name__", ""))
    return error.name or "" if isinstance(error, ImportError) else ""


def _namesake(folder: Path) -> Path | None:
    package, module = folder / PACKAGE, folder / f"{PACKAGE}.py"
    if any(package.glob("*.py")) and package.resolve() != ROOT.resolve():
        return package
    return module if module.is_file() else None
