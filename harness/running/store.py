"""The output folder. A result is one Parquet file: predictions, with their record in `attrs`."""

import itertools
import json
import re
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ...datasets.errors import InputError
from ...datasets.packing import Arrays
from ...datasets.threads import in_threads
from ...reports.record import Record
from ...reports.results import Result
from ..system.files import WriteError, digest, replacing
from ..system.machine import cores
from ..system.progress import say
from ..training.weights import Weights
from .migration import from_format_1

FORMAT, _CACHE_FORMAT = 2, 1


@dataclass(frozen=True)
class Store:
    folder: Path

    @classmethod
    def at(cls, folder: str | Path) -> "Store":
        return cls(Path(folder).expanduser().resolve())

    def result_path(self, method: str, identity: str) -> Path:
        return self.folder / "results" / f"{file_name(method)}.{identity}.parquet"

    def weights_path(self, recipe: str, identity: str) -> Path:
        return self.folder / "weights" / f"{recipe}.{identity}.safetensors"

    def log_path(self, title: str) -> Path:
        return self.folder / "logs" / f"{file_name(title)}.txt"

    def cached(self, files: Sequence[Path], make: Callable[[], Arrays], notice: str) -> Arrays:
        """What takes long to read from some files, kept under their places, sizes and times."""
        try:
            statuses = [(str(file), file.stat()) for file in files]
        except OSError:
            return make()  # which names the one that is missing
        parts = [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in statuses]
        return self.kept([notice, *itertools.chain(*parts)], str(files[0]), notice, make)

    def kept(self, key: list[Any], source: str, notice: str, make: Callable[[], Arrays]) -> Arrays:
        copy = self.folder / "suites" / f"{digest([_CACHE_FORMAT, *key])}.safetensors"
        with suppress(InputError):  # missing or damaged: it can be made again
            return Weights.read(copy).tensors
        if notice:
            say(notice)
        arrays = {name: array.contiguous() for name, array in make().items()}
        with suppress(WriteError):
            Weights(arrays, {"source": source}).write(copy)
        return arrays

    def result_paths(self, method: str | None = None) -> list[Path]:
        """Every result below the folder, so that others' folders can simply be copied into it."""
        start = "[!.]" if method is None else f"{file_name(method)}."
        return sorted(self.folder.rglob(f"results/{start}*.parquet"))


def file_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", text).strip("-")[:80] or "unnamed"


def write_result(path: Path, result: Result) -> None:
    frame = result.predictions.copy(deep=False)
    record = json.loads(json.dumps(result.record.having(used=now()).model_dump()))
    frame.attrs = {"format": FORMAT, "record": record, "checksum": _checksum(record, frame)}
    with replacing(path) as partial:
        frame.to_parquet(partial, index=False, compression="zstd", write_page_checksum=True)


def renew(path: Path, result: Result, record: Record, others: Container[Path]) -> None:
    """Reports show a method's latest results, so one that is served again must become the latest.

    `record` has its names of today. `others` are of the same run, and do not count as later.
    """
    method, written = path.name.partition(".")[0], path.stat().st_mtime_ns
    rivals = (other for other in path.parent.glob(f"{method}.*.parquet") if other not in others)
    if record != result.record or any(other.stat().st_mtime_ns > written for other in rivals):
        write_result(path, Result(record, result.predictions))


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def read_result(path: Path) -> Result | None:
    """None if there is no such result, or if it is damaged, which is then said."""
    try:
        frame = pd.read_parquet(path, page_checksum_verification=True)
        header, frame.attrs = frame.attrs, {}
        if header["format"] > FORMAT:
            raise InputError(f"{path} was written by a newer release. Upgrade to open it.")
        if header["checksum"] == _checksum(header["record"], frame):
            if header["format"] == 1:
                return from_format_1(header["record"], frame)
            return Result(Record.model_validate(header["record"]), frame)
    except FileNotFoundError:
        return None
    except InputError:
        raise
    except (pa.ArrowException, OSError, LookupError, ValueError, TypeError):
        pass
    say(f"The result {path} is damaged and will not be used.")
    return None


def read_results(paths: Sequence[Path]) -> dict[Path, Result]:
    """Those that can be read, in order. Arrow releases the GIL."""
    found = zip(paths, in_threads(read_result, paths, min(4, cores())), strict=True)
    return {path: result for path, result in found if result is not None}


def _checksum(record: object, frame: pd.DataFrame) -> str:
    """Parquet's own checksums cover the pages of data, but not the footer."""
    return digest([record, list(frame), len(frame)])
