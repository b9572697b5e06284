"""Opening a suite by the text that names it, such as `standard:split=validation` or a path."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

from ..datasets.errors import InputError, unknown
from ..datasets.hard_suites import SUITES
from ..datasets.imported import Imported
from ..datasets.simulated import Simulated
from ..datasets.suites import Standard, Suite
from ..datasets.worlds import World
from . import parameters
from .discovery import find, registered
from .failures import explained
from .files import digest, require_writable
from .progress import say
from .store import Store
from .weights import Weights
from .world_checks import verify_world

SuiteLike = str | Path | type[World]
_DRAWING, _READING = ("split", "images", "seed"), ("split", "labels")
_COMPACT_FORMAT = 1
_FILE = re.compile(r"\.py(:\w+)?$")
_OPENED: dict[str, Simulated] = {}  # by their text


def open_suite(text: SuiteLike, store: Store, data_seed: int | None = None) -> Suite:
    seed = {} if data_seed is None else {"seed": data_seed}
    if isinstance(text, type):
        return _simulate(text, seed)
    name, settings = _parse(str(text))
    if name.lower() in SUITES:
        cls = SUITES[name.lower()]
        return _built_in(parameters.create(cls, settings | seed, f"suite {cls.title}"))
    if name.lower() in registered("world") or _FILE.search(name):
        return _simulate(name, settings | seed)
    path = Path(name).expanduser().resolve()
    if not path.exists():
        raise (
            InputError(f"There is no file or folder {name}.")
            if re.search(r"[./\\]", name)
            else unknown("suite", name, [*SUITES, *registered("world")])
        )
    if data_seed is not None:
        raise InputError(f"--data-seed redraws a built-in suite; it cannot redraw {name}.")
    for key in settings.keys() - set(_READING):
        raise unknown(f"setting of {name}", key, _READING)
    settings = parameters.convert(Imported, settings, name)
    from ..datasets import community, folders, shapes_files

    if not path.is_dir():
        task, splits = community.expand(_compact(path, store), path)
    else:
        task, splits = (shapes_files if shapes_files.holds_shapes(path) else folders).read(path)
    if task.known_world is None:
        say(f"Not every image in {name} is a known scene, so its labels are taken as stored.")
    return Imported(path=str(path), task=task, splits=splits, **settings)


def _simulate(target: str | type[World], settings: dict[str, Any]) -> Simulated:
    """A world plug-in's suite. The settings are the suite's, and any others the world's own."""
    plugin = find(target, World, "world")
    own = {key: settings.pop(key) for key in _DRAWING if key in settings}
    with plugin.active(), explained(plugin.name):
        world = parameters.create(plugin.cls, settings, plugin.name)
        verify_world(world)
    source = "" if plugin.cls.__module__.startswith("sortofclevr.") else plugin.source()
    own = parameters.convert(Simulated, own, plugin.name)
    suite = Simulated(world=world, target=plugin.target, source=source, **own)
    _OPENED[suite_text(suite)] = suite
    return suite


def reopen_suite(text: str, store: Store) -> Suite:
    """The suite that a stored result names. Someone else's result must not get a file run."""
    if text in _OPENED:
        return _OPENED[text]
    if _FILE.search(_parse(text)[0]):
        raise InputError("its world is a Python file, which only --suite runs.")
    return open_suite(text, store)


def open_suites(
    texts: SuiteLike | Sequence[SuiteLike], store: Store, data_seed: int | None = None
) -> list[Suite]:
    several = [texts] if isinstance(texts, str | Path | type) else dict.fromkeys(texts)
    return [open_suite(text, store, data_seed) for text in several]


def describe_test(suite: Suite, images: int) -> dict[str, Any]:
    """The part of a result's record that says which questions were asked."""
    return {
        "suite": suite_text(suite),
        "suite_name": suite.name,
        "severity": getattr(suite, "severity", None),
        "paired": suite.paired,
        "colors": list(suite.task.world.colors) if suite.task.known_world else [],
        "suite_digest": suite.digest,
        "images": images,
        "comparable": suite.comparable and images == suite.images,
    }


def require_labels(suite: Suite) -> Suite:
    if (suite.questions.answers < 0).all():
        raise InputError(f"{suite_text(suite)} has no answers to score against.")
    return suite


def suite_text(suite: Suite) -> str:
    """The inverse of `open_suite`."""
    changed = parameters.changed(suite)
    if isinstance(suite, Imported):
        name, changed = suite.path, {key: changed[key] for key in _READING if key in changed}
    elif isinstance(suite, Simulated):
        name, changed = suite.target, {key: changed[key] for key in _DRAWING if key in changed}
        changed |= parameters.changed(suite.world)
    else:
        name = cast(Standard, suite).title
    settings = ",".join(f"{key}={value}" for key, value in changed.items())
    return f"{name}:{settings}" if settings else name


def _parse(text: str) -> tuple[str, dict[str, object]]:
    name, colon, rest = text.rpartition(":")
    if not colon or Path(text).exists() or not ("=" in rest or name.lower() in SUITES):
        return text, {}
    pairs = [setting.partition("=") for setting in rest.split(",") if setting]
    if not all(equals for _, equals, _ in pairs):
        raise InputError(f"Write a suite's settings as {name}:KEY=VALUE,KEY=VALUE, not {text!r}.")
    return name, {key.strip(): value.strip() for key, _, value in pairs}


@lru_cache(maxsize=8)
def _built_in(suite: Standard) -> Standard:
    """The first of all equal suites, whose scenes and questions are then already drawn."""
    return suite


def _compact(path: Path, store: Store) -> dict:
    """A pickle is converted once. The copy is named by the file's place, size and times."""
    from ..datasets import community

    status = path.stat()
    identity = digest(
        [_COMPACT_FORMAT, str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    )
    copy = store.folder / "suites" / f"{identity}.safetensors"
    with suppress(InputError):  # missing or damaged: it can be made again
        return Weights.read(copy).tensors
    require_writable(store.folder)
    say(f"Converting {path}. Later runs use a compact copy.")
    tensors = {name: tensor.contiguous() for name, tensor in community.convert(path).items()}
    Weights(tensors, {"source": str(path)}).write(copy)
    return tensors
