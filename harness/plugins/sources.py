"""Which source a class depends on, so that editing it outdates stored weights and results."""

import ast
import hashlib
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Callable, Iterable
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path

from ..system.files import digest, file_digest

ROOT = Path(__file__).parents[2]  # where the five folders are
PACKAGE = __name__.partition(".")[0]
_FRAMEWORK = ("harness", "datasets")
_LIBRARIES = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]


@cache
def is_library(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in _LIBRARIES)


@cache
def framework_digest() -> str:
    return digest(
        sorted(file_digest(f) for part in _FRAMEWORK for f in (ROOT / part).rglob("*.py"))
    )


def training_digest(*classes: type) -> str:
    """Of the framework's part in training: the trainer, a recipe's bases, and the data's source."""
    bases = [base.__module__ for cls in classes for base in cls.__mro__]
    return _framework_part(
        frozenset([f"{PACKAGE}.harness.training.trainer", *filter(is_framework, bases)])
    )


@cache
def _framework_part(modules: frozenset[str]) -> str:
    # A package's own file only lists names, and would bring in every command.
    files = _imported_files(modules, lambda name: is_framework(name) and name.count(".") > 1)
    return digest(sorted(map(file_digest, files)))


def source_files(cls: type) -> set[Path]:
    """The files of a class and its bases, and all that they import, even inside functions.

    The search stops at the framework and at installed libraries other than the class's own.
    """
    own = {PACKAGE, cls.__module__.partition(".")[0]}

    def wanted(name: str) -> bool:
        top = name.partition(".")[0]
        return not is_framework(name) and (top in own or not _is_installed(top))

    return _imported_files([base.__module__ for base in cls.__mro__], wanted)


def is_framework(module: str) -> bool:
    top, _, rest = module.partition(".")
    return top == PACKAGE and rest.partition(".")[0] in ("", *_FRAMEWORK)


def _imported_files(modules: Iterable[str], wanted: Callable[[str], bool]) -> set[Path]:
    waiting = list(modules)
    seen = set()
    files = set()
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        if not wanted(name) or (path := _locate(name)) is None:
            continue
        files.add(path)
        package = name if path.stem == "__init__" else name.rpartition(".")[0]
        if path.suffix == ".py":
            waiting += _imports(path.read_bytes(), package)
    return files


def source_digest(cls: type) -> str:
    """By content alone, so that the same code has the same digest on another machine."""
    parts = sorted(map(file_digest, source_files(cls)))
    if any(
        _locate(base.__module__) is None for base in cls.__mro__ if base.__module__ != "builtins"
    ):
        import cloudpickle  # a class typed into a notebook has code, but no file

        parts.append(hashlib.sha256(cloudpickle.dumps(cls)).hexdigest())
    return digest([cls.__qualname__, parts])


def _is_installed(package: str) -> bool:
    if package in sys.stdlib_module_names and package in sys.modules:
        return True
    path = _locate(package)
    return path is not None and is_library(path)


def _locate(name: str) -> Path | None:
    """A module's file, without running it."""
    if name in sys.modules:
        origin = getattr(sys.modules[name], "__file__", None)
    else:
        # From the innermost package that is loaded: an editable install maps those one by one.
        first, *parts = name.split(".")
        while parts and first in sys.modules:
            first += f".{parts.pop(0)}"
        try:
            spec = importlib.util.find_spec(first)
        except (ImportError, ValueError):
            return None
        for part in parts:
            folders = spec and spec.submodule_search_locations
            spec = PathFinder.find_spec(part, list(folders)) if folders else None
        origin = spec and spec.origin
    return Path(origin) if origin and Path(origin).is_file() else None


@cache
def _imports(source: bytes, package: str) -> set[str]:
    """Every module that the source may import, with the packages that hold it."""
    found = set()
    for name in _names(source):
        if package or not name.startswith("."):
            parts = importlib.util.resolve_name(name, package).split(".")
            found.update(".".join(parts[: n + 1]) for n in range(len(parts)))
    return found


def _names(source: bytes) -> list[str]:
    names = []
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names=aliases):
                names += [alias.name for alias in aliases]
            case ast.ImportFrom(module=module, level=level, names=aliases):
                prefix = "." * level + (f"{module}." if module else "")
                names += [prefix + alias.name for alias in aliases]
            case ast.Call(
                func=ast.Name(id="import_module") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(value=str(name)), *_],
            ):
                names.append(name)
    return names
