"""The record of which files a report wrote, so that it never replaces one of the user's."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ...datasets.errors import InputError
from ..system.files import replacing


class Manifest:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / ".manifest.json"
        self.state: str | None = None  # of the results that the files were made from
        self.files: dict[str, list[str]] = {}  # the digests that each may have
        with suppress(OSError, ValueError, TypeError):
            self.state, files = json.loads(self.path.read_bytes())
            # A list has names alone, so whatever those files now hold is taken as the report's.
            self.files = files if isinstance(files, dict) else {n: self._now(n) for n in files}

    def is_current(self, state: str) -> bool:
        return state == self.state and all((self.folder / name).exists() for name in self.files)

    def write(self, state: str, files: Mapping[str, bytes]) -> None:
        if theirs := [name for name in files if self._now(name) and not self._is_ours(name)]:
            raise InputError(
                f"The report would overwrite {', '.join(theirs)} in {self.folder}, which it "
                "did not write or which has been edited. Move that away, or use "
                "`harness report --out DIR`."
            )
        new = {name: [_digest(content)] for name, content in files.items()}
        stale = [name for name in self.files.keys() - new.keys() if self._is_ours(name)]
        # First both versions, so that a report that is killed half-way still owns its files.
        self._save(None, {n: self.files.get(n, []) + new.get(n, []) for n in self.files | new})
        for name, content in files.items():
            with replacing(self.folder / name) as partial:
                partial.write_bytes(content)
        for name in stale:  # an old figure must not pass for a current one
            (self.folder / Path(name).name).unlink(missing_ok=True)
        self._save(state, new)

    def _now(self, name: str) -> list[str]:
        path = self.folder / Path(name).name
        return [_digest(path.read_bytes())] if path.is_file() else []

    def _is_ours(self, name: str) -> bool:
        return any(digest in self.files.get(name, ()) for digest in self._now(name))

    def _save(self, state: str | None, files: Mapping[str, list[str]]) -> None:
        with replacing(self.path) as partial:
            partial.write_text(json.dumps([state, files]), encoding="utf-8")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
