"""Tables in CSV, JSON Lines or JSON, as people really save them."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .errors import InputError

MAX_BYTES = 2**30


class Record(NamedTuple):
    place: str  # such as "line 7", for messages
    values: dict[str, str | None]  # by lower-case column; None where it is empty


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GB.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_records(path: Path, required: Sequence[str]) -> list[Record]:
    text = read_text(path)
    is_json = path.suffix.lower().startswith(".json") or re.match(r'\s*(\{\s*"|\[\s*[{\]])', text)
    records = list(_from_json(text, path) if is_json else _from_csv(text, path, required))
    for record in records:
        if missing := [name for name in required if name not in record.values]:
            raise InputError(f"{path}, {record.place}: there is no {' or '.join(missing)}.")
    if not records:
        raise InputError(f"{path} has no rows.")
    return records


def _column(name: str) -> str:
    """`Question ID` and `questionId` are both question_id."""
    return re.sub(r"[\s_-]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.strip())).lower()


def _record(place: str, pairs: Sequence[tuple[str, object]], path: Path) -> Record:
    values = {}
    for name, value in pairs:
        if (name := _column(name)) and name in values:
            raise InputError(f"{path}, {place}: there are two columns called {name}.")
        values[name] = None if value is None else str(value).strip() or None
    return Record(place, values)


def _from_json(text: str, path: Path) -> Iterator[Record]:
    """Any run of JSON values, each an object or a list of them, which covers both formats."""
    decoder, space, at, count = json.JSONDecoder(), re.compile(r"\s*"), 0, 0
    while (gap := space.match(text, at)) and gap.end() < len(text):
        try:
            value, at = decoder.raw_decode(text, gap.end())
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON, or is cut short: {error}.") from None
        for item in value if isinstance(value, list) else [value]:
            place = f"entry {(count := count + 1)}"
            if not isinstance(item, Mapping):
                raise InputError(f"{path}, {place}: {item!r:.40} is not a JSON object.")
            yield _record(place, list(item.items()), path)


def _from_csv(text: str, path: Path, required: Sequence[str]) -> Iterator[Record]:
    """The header is the first row that names the columns, under whichever separator does that."""
    lines = io.StringIO(text).readlines()
    for start, line in enumerate(lines[:50]):
        for separator in ",;\t|":
            header = next(
                csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), []
            )
            if set(required) <= set(map(_column, header)):
                return _rows(lines, start, separator, path)
    raise InputError(f"{path} has no header row with the columns {' and '.join(required)}.")


def _rows(lines: Sequence[str], start: int, separator: str, path: Path) -> Iterator[Record]:
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    header = next(reader)
    try:
        for row in reader:
            place = f"line {start + reader.line_num}"
            if any(cell.strip() for cell in row[len(header) :]):
                raise InputError(
                    f"{path}, {place}: too many cells. Quote text that holds {separator!r}."
                )
            if any(cell.strip() for cell in row) and row != header:
                yield _record(
                    place, list(zip(header, row + [""] * len(header), strict=False)), path
                )
    except csv.Error as error:
        raise InputError(f"{path}, line {start + reader.line_num}: {error}.") from None
