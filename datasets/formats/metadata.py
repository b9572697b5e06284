"""Finding a folder's metadata files, and the split that each of their rows belongs to."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..suites.contents import SPLIT_NAMES
from .tables import Record, read_records

NAMES = ("metadata.jsonl", "metadata.csv", "metadata.parquet")
NONE_FOUND = f"There is no {', '.join(NAMES[:-1])} or {NAMES[-1]} in or below it."


class Row(NamedTuple):
    image: Path
    file: Path
    record: Record

    def text(self, column: str) -> str | None:
        return self.record.text(column, self.file)


def has_metadata(folder: Path) -> bool:
    return any(file.name.lower() in NAMES for file in _metadata_files(folder))


def gather(folder: Path) -> tuple[dict[str, list[Row]], list[str]]:
    """Each split's rows, and a remark on whatever was not read or could be read otherwise."""
    found = list(_metadata_files(folder))
    files = [file for file in found if file.name.lower() in NAMES]
    remarks = [
        f"{file} is not read, only {', '.join(NAMES)}." for file in found if file not in files
    ]
    if not files:
        raise InputError(f"Cannot open {folder}. {NONE_FOUND}")
    for earlier, file in pairwise(files):
        if earlier.parent == file.parent:
            raise InputError(f"{file.parent} has both {earlier.name} and {file.name}. Keep one.")

    homes = {file: _split_word(file.parent.relative_to(folder).parts) for file in files}
    by_word: dict[str, list[Row]] = defaultdict(list)
    for file, home in homes.items():
        if home is None and file.parent != folder and any(homes.values()):
            remarks.append(
                f"{file} is not read: its folder is not named train, validation or test."
            )
            continue
        for record in read_records(file, ["file_name", "question"]):
            word, row = _row(record, file, home)
            by_word[word].append(row)

    names = dict(SPLIT_NAMES)
    if by_word.keys() & {"test", "testing"} and by_word.keys() & {"eval", "evaluation"}:
        names["eval"] = names["evaluation"] = "validation"
        remarks.append(f"{folder} has a test split, so its eval split is taken as validation.")
    rows: dict[str, list[Row]] = defaultdict(list)
    for word, own in by_word.items():
        rows[names[word]] += own
    return dict(rows), remarks


def _metadata_files(folder: Path) -> Iterator[Path]:
    """Links are followed, since a split is often one, but no folder is entered twice."""
    for place, below, names in os.walk(folder, followlinks=True):
        above = {parent.resolve() for parent in (Path(place), *Path(place).parents)}
        visible = (name for name in below if not name.startswith((".", "__")))
        below[:] = sorted(name for name in visible if Path(place, name).resolve() not in above)
        yield from sorted(Path(place, n) for n in names if n.lower().startswith("metadata."))


def _split_word(folders: Sequence[str]) -> str | None:
    """From the outermost folder that names one split, as `train2014` and `test-dev` do."""
    for name in folders:
        words = [word for word in re.split(r"[-._ \d]", name.lower()) if word in SPLIT_NAMES]
        if len({SPLIT_NAMES[word] for word in words if word != "dev"}) <= 1 and words:
            return words[0]
    return None


def _row(record: Record, file: Path, home: str | None) -> tuple[str, Row]:
    def refusal(problem: str) -> InputError:
        return InputError(f"{file}, {record.place}: {problem}.")

    name, column = record.text("file_name", file), record.text("split", file)
    if name is None or record.text("question", file) is None:
        raise refusal("the file_name or the question is empty")
    image, its_folder = _image(file, name)
    if image is None:
        raise refusal(f"{name} lies outside the folder")
    stated = column and _split_word([column])
    if column and not stated:
        raise refusal(f"the split must be train, validation or test, not {column!r}")
    if home and stated and SPLIT_NAMES[home] != SPLIT_NAMES[stated]:
        raise refusal(
            f"its split is {column}, but its folder is {home}. Move the metadata to the top "
            "folder, or remove the split column"
        )
    return home or stated or its_folder or "test", Row(image, file, record)


@lru_cache(2**12)
def _image(file: Path, name: str) -> tuple[Path | None, str | None]:
    """Where an image is, and any split that its own folder names."""
    relative = Path(name.replace("\\", "/"))
    if relative.is_absolute() or ".." in relative.parts:  # a report would show that other file
        return None, None
    return file.parent / relative, _split_word(relative.parts[:-1])
