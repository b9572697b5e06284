"""The public API. Its names are listed once, in `__init__.pyi`, where type checkers see them too.

Each loads on first use, so that `harness --help` never waits for torch. The `lazy_loader` package
does the same, but not for names from outside this folder.
"""

import ast
from importlib import import_module
from pathlib import Path

_MODULES = {
    alias.name: "." * line.level + (line.module or "")
    for line in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(line, ast.ImportFrom)
    for alias in line.names
}
__all__ = sorted(_MODULES)  # pyright: ignore[reportUnsupportedDunderAll]


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
