"""Reading output folders back: as a data frame, or as the HTML report."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from ...datasets.errors import InputError, unknown
from ...datasets.images.views import OWN
from ...datasets.scenes import Scenes
from ...datasets.suites.suite import Suite
from ...datasets.task import Task
from ...datasets.worlds import World
from ...reports import results as stored
from ...reports.record import Record
from ...reports.results import Row
from ...reports.summary import summarise
from ..plugins.sources import ROOT
from ..running.migration import digest_in_format_1
from ..running.opening import reopen_suite
from ..running.store import Store, read_results
from ..system.files import digest, locked, require_writable
from ..system.isolation import isolated
from ..system.progress import say
from .manifest import Manifest
from .quoting import Files, Quote, read_quotes, with_quotes


def results(*folders: str | Path, baseline: str | None = None, quoted: Files = ()) -> pd.DataFrame:
    """The table that `run` returns, for everything stored in the folders (default: `runs`)."""
    return _summary(_rows(_paths(folders)), baseline, read_quotes(quoted))


def predictions(*folders: str | Path) -> pd.DataFrame:
    """Every stored answer, with the `label`, `suite` and `seed` that it belongs to."""
    frames = [
        result.predictions.assign(label=row.label, suite=row.record.suite, seed=result.record.seed)
        for row in _rows(_paths(folders))
        for result in row.results
    ]
    return pd.concat(frames, ignore_index=True)


@isolated()
def report(
    *folders: str | Path,
    baseline: str | None = None,
    quoted: Files = (),
    out: str | Path | None = None,
) -> Path:
    """Write the folders' report into `out` (default: `report` in the first). Returns the page."""
    paths = _paths(folders)
    quotes = read_quotes(quoted)
    target = Path(out or Path(folders[0] if folders else "runs") / "report").expanduser()
    require_writable(target)
    page = target / "index.html"
    own = [file for file in (ROOT / "reports").rglob("*") if file.suffix in (".py", ".html")]
    written = sorted((str(path.resolve()), path.stat().st_mtime_ns) for path in paths + own)
    state = digest([baseline, repr(quotes), written])
    with locked(page, "Waiting for another process that is writing the report."):
        if not (manifest := Manifest(target)).is_current(state):
            from ...reports.page.composition import compose

            rows = _rows(paths)
            pictures = _Pictures(Store.at(folders[0] if folders else "runs"))
            manifest.write(state, compose(rows, _summary(rows, baseline, quotes), pictures))
    return page


def _paths(folders: Sequence[str | Path]) -> list[Path]:
    paths = []
    for folder in folders or ["runs"]:
        if not (found := Store.at(folder).result_paths()):
            raise InputError(f"There are no results in {folder}. Make some with `harness run`.")
        paths += found
    return paths


def _rows(paths: Sequence[Path]) -> list[Row]:
    if not (rows := stored.group(stored.current([*read_results(paths).values()]))):
        raise InputError("None of the results could be read.")
    return sorted(rows, key=lambda row: row.record.paper.position if row.record.paper else np.inf)


def _summary(rows: Sequence[Row], baseline: str | None, quotes: Sequence[Quote]) -> pd.DataFrame:
    return with_quotes(summarise(rows, _label(rows, baseline)), quotes)


def _label(rows: Sequence[Row], baseline: str | None) -> str | None:
    """A baseline is named by its row's label, or by its method if that has only one."""
    if baseline is None or any(row.label == baseline for row in rows):
        return baseline
    matches = {row.label for row in rows if row.record.method == baseline}
    if len(matches) != 1:
        raise unknown("baseline", baseline, matches or (row.label for row in rows))
    return matches.pop()


@dataclass
class _Pictures:
    """Results hold no pixels, so the report's pictures come from opening the suite again."""

    store: Store
    suites: dict[str, Suite | None] = field(default_factory=dict)

    def observed(self, row: Row, images: Sequence[int]) -> list[np.ndarray] | None:
        suite = self._suite(row)
        return suite and [image.numpy() for image in suite.thumbnails(images)]

    def inferred(self, row: Row, scenes: Sequence[str]) -> list[np.ndarray] | None:
        if (suite := self._suite(row)) is None:
            return None
        return [suite.task.render(_scene(suite.task, text))[0].numpy() for text in scenes]

    def _suite(self, row: Row) -> Suite | None:
        record = row.record
        if record.suite_digest not in self.suites:
            try:
                suite = self.suites[record.suite_digest] = reopen_suite(record.suite, self.store)
                suite.require(OWN)
                if not _is_unchanged(suite, record):
                    raise InputError("it has changed since the results were made.")
            except InputError as error:
                say(f"The report has no pictures of {record.suite}: {error}")
                self.suites[record.suite_digest] = None
        return self.suites[record.suite_digest]


def _scene(task: Task, text: str) -> Scenes:
    if isinstance(world := task.simulator, World):
        return world.decode(torch.tensor([[int(part) for part in text.split()]]))
    return Scenes.from_json(text)


def _is_unchanged(suite: Suite, record: Record) -> bool:
    if suite.digest == record.suite_digest:
        return True
    return (
        record.format == 1 and digest_in_format_1(suite, record.suite_name) == record.suite_digest
    )
