"""Finding plug-ins: by entry point, by `file.py:Class`, or as a class already in hand."""

import importlib
import importlib.util
import sys
import time
import uuid
from collections.abc import Container, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from ...datasets.errors import InputError, unknown
from ..system.isolation import no_exit
from .explanations import explain
from .sources import is_framework, is_library, source_digest, source_files

_STARTED = time.time()


@dataclass
class Plugin[T]:
    name: str
    target: str  # an entry point's name, an absolute `file.py:Class`, or a class's full name
    cls: type[T] = field(init=False)
    folders: list[str] = field(default_factory=list)  # where a file's own imports are found
    modules: dict[str, ModuleType] = field(default_factory=dict)
    _digests: dict[type, str] = field(default_factory=dict)

    @property
    def built_in(self) -> bool:
        return self.cls.__module__.startswith("sortofclevr.")

    @contextmanager
    def active(self) -> Iterator[None]:
        """A file's own modules are importable only in here, so two files can each have a `util`."""
        with no_exit(), self._importable() if self.folders else nullcontext():
            yield

    @contextmanager
    def _importable(self) -> Iterator[None]:
        path = sys.path[:]
        before = dict(sys.modules)
        no_bytecode = sys.dont_write_bytecode
        sys.path[:0] = self.folders
        sys.modules.update(self.modules)
        sys.dont_write_bytecode = True  # a .pyc misses an edit made within the same second
        try:
            yield
        finally:
            self.folders = [folder for folder in sys.path if folder not in path] or self.folders
            sys.path[:], sys.dont_write_bytecode = path, no_bytecode
            for name in sys.modules.keys() - before.keys():
                if _is_users(name, sys.modules[name]):
                    self.modules[name] = sys.modules.pop(name)
            # One plug-in may call another, whose modules must not outstay the call.
            sys.modules.update({name: before[name] for name in self.modules if name in before})

    def source(self, cls: type | None = None) -> str:
        """The digest of the code behind the class, or behind a recipe that it uses."""
        cls = cls or self.cls
        if cls not in self._digests:
            with self.active():
                files = source_files(cls)
                self._digests[cls] = source_digest(cls)
            # If a file was edited after Python imported it, it is not what runs: trust nothing.
            if _edited_since_import(files, fresh=self.modules):
                self._digests[cls] = uuid.uuid4().hex[:16]
        return self._digests[cls]

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self.folders:
            return _load_unchanged, (self.target, self.source())
        return super().__reduce_ex__(protocol)


@cache
def _entry_points() -> dict[str, dict[str, EntryPoint]]:
    """By group and name. Reading them takes as long for one group as for all."""
    every, groups = entry_points(), {}
    for group in (group for group in every.groups if group.startswith("sortofclevr.")):
        # Built-in names come last and so win: an installed package cannot replace a baseline.
        points = sorted(
            every.select(group=group), key=lambda p: p.module.startswith("sortofclevr.")
        )
        groups[group] = {point.name: point for point in points}
    return groups


def registered(kind: str) -> dict[str, EntryPoint]:
    return _entry_points().get(f"sortofclevr.{kind}s", {})


def default(role: str) -> Any:
    """The class that a command uses in some role, where the user names none."""
    return registered("default")[role].load()


def find[T](target: str | type, base: type[T], kind: str, usual: type | None = None) -> Plugin[T]:
    """`usual` is the subclass of `base` that a message should point to."""
    if isinstance(target, type):
        plugin = _name_class(target, kind)
    elif names_file(target):
        plugin = _load_file(target, base)
    elif (name := target) in registered(kind) or (name := target.lower()) in registered(kind):
        plugin = Plugin(name, name)
        with _loading(name):
            plugin.cls = registered(kind)[name].load()
    else:
        raise unknown(kind, target, registered(kind))
    if not (isinstance(plugin.cls, type) and issubclass(plugin.cls, base)):
        raise InputError(f"{plugin.name} must be a subclass of {_public_name(usual or base)}.")
    return plugin


def names_file(target: str) -> bool:
    return ".py:" in target or target.endswith(".py")


def _public_name(base: type) -> str:
    """A method's own base classes are imported from the package that holds their module."""
    module = base.__module__
    package = "sortofclevr.harness" if is_framework(module) else module.rpartition(".")[0]
    return f"{package}.{base.__name__}"


def _name_class(cls: type, kind: str) -> Plugin:
    full = f"{cls.__module__}:{cls.__qualname__}"
    name = next((name for name, p in registered(kind).items() if p.value == full), None)
    plugin = Plugin(name or vars(cls).get("name", cls.__name__), name or full)
    plugin.cls = cls
    return plugin


def _load_file(target: str, base: type) -> Plugin:
    file, name = (target, "") if target.endswith(".py") else target.rsplit(":", 1)
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"There is no file {file}.")
    root = path.parent
    while (root / "__init__.py").exists():
        root = root.parent
    plugin = Plugin(name, f"{path}:{name}", folders=list({str(root): 0, str(path.parent): 0}))
    importlib.invalidate_caches()
    with plugin.active(), _loading(file):
        module = _run_module(path, root)
    classes = [
        key
        for key, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, base)
        if value.__module__ == module.__name__
    ]
    if not name:
        choices = " or ".join(f"{file}:{each}" for each in classes or ["Class"])
        raise InputError(f"Name the class too, as in {choices}.")
    if not hasattr(module, name):
        raise unknown(f"class in {file}", name, classes)
    plugin.cls = getattr(module, name)
    plugin.name = str(getattr(plugin.cls, "__dict__", {}).get("name", name))
    if isinstance(plugin.cls, type):
        plugin.source()  # now, before the user can edit it again
    return plugin


def _run_module(path: Path, root: Path) -> ModuleType:
    if root != path.parent:  # inside a package, where relative imports must work
        return importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts))
    spec = importlib.util.spec_from_file_location(f"_plugin_{path.stem.replace('.', '_')}", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _load_unchanged(target: str, source: str) -> Plugin:
    """How a worker process gets a file's plug-in."""
    plugin = _load_file(target, object)
    if plugin.source() != source:
        raise InputError(f"{target} was edited while its job was waiting. Run it again.")
    return plugin


@contextmanager
def _loading(what: str) -> Iterator[None]:
    try:
        with no_exit():
            yield
    except Exception as error:
        raise InputError(f"Cannot load {what}: {explain(error)}") from error


def _is_users(name: str, module: ModuleType) -> bool:
    """Whether a module is plain Python, and neither installed nor part of this package."""
    attributes = getattr(module, "__dict__", {})
    place = attributes.get("__file__") or next(iter(attributes.get("__path__", ())), "")
    path = Path(place)
    plain = path.is_absolute() and (path.suffix == ".py" or path.is_dir())
    return plain and not is_library(path) and not name.startswith("sortofclevr")


def _edited_since_import(files: set[Path], fresh: Container[str]) -> bool:
    edited = {str(file) for file in files if file.stat().st_mtime > _STARTED}
    modules = [module for name, module in list(sys.modules.items()) if edited and name not in fresh]
    return any(getattr(module, "__dict__", {}).get("__file__") in edited for module in modules)
