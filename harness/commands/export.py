"""`export`: a suite as files that other programs read."""

import itertools
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from ...datasets.devices import CPU
from ...datasets.errors import InputError
from ...datasets.examples import Examples
from ...datasets.formats import origins
from ...datasets.formats.format import Export, Format
from ...datasets.images.views import OWN
from ...datasets.suites.generated import MAX_IMAGES
from ...datasets.suites.suite import Suite
from ...datasets.worlds import SceneModel
from ..contract.parameters import require_range
from ..plugins.discovery import find
from ..running.opening import SuiteLike, open_suite
from ..running.store import Store
from ..system.files import require_writable, writing
from ..system.isolation import isolated
from ..system.progress import say

_BATCH = 64
_SPLITS = ("train", "validation", "test")


@isolated()
def export(
    suite: SuiteLike,
    folder: str | Path,
    *,
    format: str | None = None,
    train: int | None = None,
    answers: bool = True,
    latents: bool = False,
    data_seed: int | None = None,
    out: str | Path = "runs",
) -> Path:
    """Write a suite, with its first `train` training scenes. Returns what `--suite` then opens.

    `answers=False` withholds those of the test split.
    """
    require_range(train=(train, MAX_IMAGES))
    opened = open_suite(suite, Store.at(out), data_seed)
    target = Path(folder).expanduser()
    plugin = find(format or (opened.task.known_world or SceneModel).format, Format, "format")
    unfinished = set(target.glob(".*.partial"))  # what a killed export left
    if target.exists() and (not target.is_dir() or set(target.iterdir()) - unfinished):
        raise InputError(f"{target} already holds files. Export into a new or empty folder.")
    if latents and (opened.scenes is None or not opened.questions.programs):
        raise InputError(f"The scenes or programs of {suite} are not known, so it has no latents.")
    splits = _splits(opened, train, plugin.cls.train_images)
    require_writable(target)
    for leftover in unfinished:
        shutil.rmtree(leftover, ignore_errors=True)

    staging = target / f".{uuid.uuid4().hex}.partial"  # half a split must never pass for a whole
    try:
        with writing(target), plugin.active():
            staging.mkdir()
            written = plugin.cls().write(staging, Export(opened, splits, answers, latents))
            if opened.origin is not None and plugin.cls.noted:
                origins.write_note(written, opened.origin.text)
            for part in sorted(staging.iterdir(), key=lambda part: part.name == "test"):
                part.rename(target / part.name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return target / written.relative_to(staging)


def _splits(suite: Suite, train: int | None, usual: int) -> dict[str, Iterator[Examples]]:
    """A file's own splits are all kept. Where it has no train split, one is drawn."""
    own, splits = suite.splits, {}
    if "train" not in own and (images := train or usual):
        teacher = suite.teacher("answers")
        stream = teacher.training(0, CPU, None).batches(1, teacher.mix)
        splits["train"] = itertools.islice(stream, images)
    for name in sorted(own.keys() - set(_SPLITS)):
        say(f"Leaving out the split {name}. To export it, name its own file.")
    for name in (name for name in _SPLITS if name in own):
        splits[name] = own[name].batches(_BATCH, CPU, train if name == "train" else None, OWN)
    return splits
