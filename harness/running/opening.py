"""Opening a suite by the text that names it, such as `standard:split=validation` or a path."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

from ...datasets.errors import InputError, unknown
from ...datasets.sort_of_clevr.hard_suites import SUITES
from ...datasets.suites.generated import Simulated
from ...datasets.suites.stored import Imported
from ...datasets.suites.suite import Standard, Suite
from ...datasets.worlds import World
from ..contract import parameters
from ..plugins import named_files
from ..plugins.discovery import find, registered
from ..plugins.failures import explained
from ..plugins.world_checks import verify_world
from ..system.files import digest, require_writable
from ..system.progress import say
from ..training.weights import Weights
from .store import Store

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
    if settings.keys() & seed.keys():
        raise InputError(f"{text} has a seed of its own, which --data-seed would replace.")
    if _is_built_in(name) or _FILE.search(name):
        return _draw(name, settings | seed)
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
    return _import(path, parameters.convert(Imported, settings, name), store)


def _is_built_in(name: str) -> bool:
    return name.lower() in SUITES or name.lower() in registered("world")


def _draw(name: str, settings: dict[str, Any]) -> Standard:
    if (cls := SUITES.get(name.lower())) is None:
        return _simulate(name, settings)
    return _built_in(parameters.create(cls, settings, f"suite {cls.title}"))


def _import(path: Path, settings: dict[str, Any], store: Store) -> Imported:
    from ...datasets.formats import community, folders
    from ...datasets.formats import shapes as shapes_files
    from ...datasets.suites import origins

    if not path.is_dir():
        contents = community.expand(_compact(path, store), path)
    else:
        contents = (shapes_files if shapes_files.holds_shapes(path) else folders).read(path)
    remarks, origin = list(contents.remarks), None
    if noted := origins.read_note(path):
        name, own = _parse(noted)
        origin = _draw(name, own) if _is_built_in(name) else None  # a note never gets a file run
        if restored := origin and origins.restore(contents, origin, worded=path.is_dir()):
            contents = restored
        else:
            remarks.append(f"{path} is read as your own data, since it is not {noted} as exported.")
            origin = None
    if contents.task.known_world is None:
        remarks.append(
            f"Not every image in {path} is a known scene, so its labels are taken as stored."
        )
    elif contents.task.known_grammar is None:
        remarks.append(
            f"Not every question in {path} is a known one, so its labels are taken as stored."
        )
    if "split" not in settings and "validation" in contents.splits and not contents.labels("test"):
        remarks.append(f"{path} has no test answers, so its validation split is used.")
        settings["split"] = "validation"
    for remark in remarks:
        say(remark)
    return Imported(path=str(path), contents=contents, origin=origin, **settings)


def _simulate(target: str | type[World], settings: dict[str, Any]) -> Simulated:
    """A world plug-in's suite. The settings are the suite's, and any others the world's own."""
    plugin = find(target, World, "world")
    own = {key: settings.pop(key) for key in _DRAWING if key in settings}
    with plugin.active(), explained(plugin.name):
        world = parameters.create(plugin.cls, settings, plugin.name)
        verify_world(world)
    built_in = plugin.cls.__module__.startswith("sortofclevr.")
    with plugin.active():
        source = "" if built_in else digest([plugin.source(), named_files.contents(world)])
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
        "severity": suite.severity,
        "paired": suite.paired,
        "colors": list(suite.task.world.colors) if suite.task.known_world else [],
        "suite_digest": suite.digest,
        "suite_tags": suite.tags_digest,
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


def origin_text(suite: Suite) -> str | None:
    """What an export of the suite notes that it came from."""
    origin = suite.origin if isinstance(suite, Imported) else suite
    return origin and suite_text(origin)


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
    from ...datasets.formats import community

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
