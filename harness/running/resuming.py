"""What a long evaluation has done so far, kept so that a killed one carries on from there."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import torch

from ..system import machine
from ..system.files import WriteError, digest, replacing
from ..system.progress import say
from .outputs import Columns

SAVE_SECONDS = 5.0
SAVING_SHARE = 0.02  # of the time, at most: a large table is saved less often


@dataclass(frozen=True)
class Done:
    said: Columns  # about the first questions
    seconds: float  # that the method took for those


class Bookmark:
    """`path` must be named by the result's identity. `conditions` are whatever else must match."""

    def __init__(self, path: Path, conditions: Mapping[str, object], device: torch.device) -> None:
        self.path, self.device = path, device
        self.conditions = {name: digest(value) for name, value in conditions.items()}
        self.next_save = time.monotonic() + SAVE_SECONDS

    @property
    def due(self) -> bool:
        return time.monotonic() >= self.next_save

    def save(self, done: Done) -> None:
        started = time.monotonic()
        states = [state.tolist() for state in machine.random_states(self.device)]
        header = {"conditions": self.conditions, "seconds": done.seconds, "random": states}
        table = pa.table(done.said)
        notes = {"header": json.dumps(header), "checksum": _checksum(header, table)}
        # A full disk is reported with the result, which can still be printed.
        with suppress(WriteError), replacing(self.path) as partial:
            pq.write_table(table.replace_schema_metadata(notes), partial, write_page_checksum=True)
        now = time.monotonic()
        self.next_save = now + max(SAVE_SECONDS, (now - started) / SAVING_SHARE)

    def resume(self) -> Done | None:
        """Also puts torch's random state back, for a method that draws from it."""
        if (found := self._read()) is None:
            return None
        header, table = found
        for name, value in self.conditions.items():
            if header["conditions"].get(name) != value:
                say(f"Not resuming an earlier evaluation, since {name} changed.")
                return None
        states = [torch.tensor(state, dtype=torch.uint8) for state in header["random"]]
        machine.restore_random(self.device, states)
        said = {name: table[name].to_numpy() for name in table.column_names}
        return Done(said, header["seconds"])

    def _read(self) -> tuple[dict, pa.Table] | None:
        if not self.path.exists():
            return None
        with suppress(pa.ArrowException, OSError, LookupError, ValueError, TypeError):
            table = pq.read_table(self.path, page_checksum_verification=True)
            header = json.loads(table.schema.metadata[b"header"])
            if table.schema.metadata[b"checksum"].decode() == _checksum(header, table):
                return header, table
        say(f"{self.path} is damaged; evaluating from the start.")
        return None


def _checksum(header: object, table: pa.Table) -> str:
    """Of what the footer holds, which Parquet does not check."""
    return digest([header, table.column_names, len(table)])
