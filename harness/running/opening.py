"""Opening a suite by the text that names it, such as `standard:split=validation` or a path."""

import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from ...datasets import fields
from ...datasets.errors import InputError, unknown
from ...datasets.formats import metadata, origins
from ...datasets.formats.format import Format
from ...datasets.suites.contents import Contents
from ...datasets.suites.generated import SETTINGS, Blockwise, Generated, Simulated
from ...datasets.suites.stored import Stored
from ...datasets.suites.suite import Suite
from ...datasets.worlds import SceneModel, World
from ..contract import parameters
from ..plugins import named_files
from ..plugins.discovery import Plugin, find, registered
from ..plugins.failures import explained
from ..plugins.sources import framework_digest, is_framework
from ..plugins.world_checks import verify_world
from ..system.files import digest
from ..system.progress import say
from .grading import open_metric
from .store import Store

SuiteLike = str | Path | type[SceneModel]
USUAL_SUITE = "standard"
_READING = ("split", "labels", "format")
_FILE = re.compile(r"\.py(:\w+)?$")
_OPENED: dict[str, Suite] = {}  # by their text: those that took a plug-in's file to open
_REMEMBERED: list[dict[str, Suite]] = []  # for each `remembering`, those read from files meanwhile


def open_suite(
    text: SuiteLike, store: Store, data_seed: int | None = None, scored: bool = True
) -> Suite:
    """Unless it is to be `scored`, a test split that has no answers is as good as any."""
    seed = {} if data_seed is None else {"seed": data_seed}
    if isinstance(text, type):
        return _keeping(_simulate(text, seed), store)
    name, settings = _parse(str(text))
    if settings.keys() & seed.keys():
        raise InputError(f"{text} has a seed of its own, which --data-seed would replace.")
    if _is_installed(name) or _FILE.search(name):
        return _keeping(_draw(name, settings | seed), store)
    path = Path(name).expanduser().resolve()
    if not path.exists():
        if re.search(r"[./\\]", name):
            raise InputError(f"There is no file or folder {name}.")
        raise unknown("suite", name, [*registered("suite"), *registered("world")])
    if data_seed is not None:
        raise InputError(f"--data-seed redraws a built-in suite; it cannot redraw {name}.")
    for key in settings.keys() - set(_READING):
        raise unknown(f"setting of {name}", key, _READING)
    return _read(path, settings, store, scored)


def open_suites(
    texts: SuiteLike | Sequence[SuiteLike], store: Store, data_seed: int | None = None
) -> list[Suite]:
    several = [texts] if isinstance(texts, str | Path | type) else dict.fromkeys(texts)
    return [open_suite(text, store, data_seed) for text in several]


def reopen_suite(text: str, store: Store) -> Suite:
    """The suite that a stored result names. Someone else's result must not get a file run."""
    if suite := ChainMap(*_REMEMBERED, _OPENED).get(text):
        return suite
    name, settings = _parse(text)
    if _FILE.search(name) or _is_file(settings.get("format", "")):
        raise InputError("it takes a Python file to open, which only --suite runs.")
    return open_suite(text, store)


@contextmanager
def remembering() -> Iterator[None]:
    """Within a command too short for files to change, `reopen_suite` does not read them again."""
    _REMEMBERED.append({})
    try:
        yield
    finally:
        _REMEMBERED.pop()


def require_labels(suite: Suite) -> Suite:
    if (suite.questions.answers < 0).all():
        raise InputError(
            f"{suite.text} has no answers to score against. `harness predict` writes a method's "
            "to a file."
        )
    return suite


def _parse(text: str) -> tuple[str, dict[str, Any]]:
    name, _, rest = text.partition(":")
    if found := re.fullmatch(r"(.*?):(\s*\w+\s*=.*)", text):
        name, rest = found.groups()
    if Path(text).exists() or not (found or name.lower() in registered("suite")):
        return text, {}
    pairs = [setting.partition("=") for setting in rest.split(",") if setting]
    if not all(equals for _, equals, _ in pairs):
        raise InputError(f"Write a suite's settings as {name}:KEY=VALUE,KEY=VALUE, not {text!r}.")
    return name, {key.strip(): value.strip() for key, _, value in pairs}


def _is_installed(name: str) -> bool:
    return name.lower() in registered("suite") or name.lower() in registered("world")


def _is_file(target: str) -> bool:
    return bool(target) and target not in registered("format")


def _draw(name: str, settings: dict[str, Any]) -> Suite:
    if name.lower() not in registered("suite"):
        return _simulate(name, settings)
    cls = find(name, Generated, "suite").cls
    return _first(parameters.create(cls, settings, f"suite {cls.title}"))


def _keeping(suite: Suite, store: Store) -> Suite:
    """Only our own questions are kept. A plug-in's may depend on files that we know nothing of."""
    drawer = type(suite.world if isinstance(suite, Simulated) else suite)
    if isinstance(suite, Blockwise) and is_framework(drawer.__module__):
        key = [suite.text, framework_digest()]
        suite.keep_with(partial(store.kept, key, suite.text, ""))
    return suite


@lru_cache(maxsize=8)
def _first(suite: Generated) -> Generated:
    """The first of all equal suites, whose scenes and questions are then already drawn."""
    return suite


def _simulate(target: str | type[SceneModel], settings: dict[str, Any]) -> Suite:
    """A world plug-in's suite. The settings are the suite's, and any others the world's own."""
    plugin = find(target, SceneModel, "world", usual=World)
    for key in settings.keys() - (known := {*SETTINGS, *fields.of(plugin.cls)}):
        raise unknown(f"parameter of {plugin.name}", key, known)
    own = {key: settings.pop(key) for key in SETTINGS if key in settings}
    with plugin.active(), explained(plugin.name):
        world = parameters.create(plugin.cls, settings, plugin.name)
        verify_world(world)
        code = "" if plugin.built_in else digest([plugin.source(), named_files.contents(world)])
    own = parameters.convert(Simulated, own, plugin.name)
    suite = Simulated(world=world, title=plugin.target, code=code, **own)
    _OPENED[suite.text] = suite
    return suite


def _read(path: Path, settings: dict[str, Any], store: Store, scored: bool) -> Suite:
    named = settings.pop("format", None)
    plugin = find(named, Format, "format") if named else _recognise(path)
    options = parameters.convert(Stored, settings, str(path))
    with plugin.active(), explained(plugin.name):
        contents = plugin.cls().open(path, store.cached)
        metrics = [open_metric(target, plugin) for target in plugin.cls.metrics]
    contents = _restored(contents, path, plugin.cls.worded)

    for remark in contents.remarks:
        say(remark)
    if (contents.task.known_world is None) != (contents.task.known_grammar is None):
        doubt = "question is a known one" if contents.task.known_world else "image is a known scene"
        say(f"In {path}, not every {doubt}, so its labels are taken as stored.")
    if "split" in options:
        options["split"] = contents.aliases.get(options["split"].lower(), options["split"])
    elif "validation" in contents.splits and not (
        contents.has_labels("test") if scored else "test" in contents.splits
    ):
        say(f"{path} has no test answers, so its validation split is used.")
        options["split"] = "validation"

    shown = {key: value for key, value in options.items() if value != getattr(Stored, key)}
    shown |= {"format": plugin.target} if named else {}
    suite = Stored(
        title=str(path), settings=shown, contents=contents, own_metrics=metrics, **options
    )
    if _is_file(named or ""):
        _OPENED[suite.text] = suite
    for remembered in _REMEMBERED:
        remembered[suite.text] = suite
    return suite


def _recognise(path: Path) -> Plugin[Format]:
    found = []
    for name in registered("format"):
        try:
            with explained(name):
                if (plugin := find(name, Format, "format")).cls().recognises(path):
                    found.append(plugin)
        except InputError as error:
            say(f"Leaving out a broken plug-in. {error}")
    found = [plugin for plugin in found if not plugin.cls.fallback] or found
    if not found:
        advice = "If it is one of a data set's files, give their folder."
        raise InputError(
            f"{path} is in none of the installed formats: {', '.join(sorted(registered('format')))}"
            f". {metadata.NONE_FOUND if path.is_dir() else advice} To read it with a format of "
            f"your own, write {path}:format=file.py:Class."
        )
    if len(found) > 1:
        names = " or ".join(plugin.name for plugin in found)
        raise InputError(f"The format of {path} is {names}. Name one, as in {path}:format=NAME.")
    return found[0]


def _restored(contents: Contents, path: Path, worded: bool) -> Contents:
    """As the suite that an export notes that it is. A note never gets a file run."""
    if (noted := origins.read_note(path)) is None:
        return contents
    name, settings = _parse(noted)
    if _is_installed(name) and (
        restored := origins.restore(contents, _draw(name, settings), worded)
    ):
        return restored
    say(f"{path} is read as your own data, since it is not {noted} as exported.")
    return contents
