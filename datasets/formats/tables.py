"""Tables in CSV, JSON Lines, JSON or Parquet, as people really save them."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError

MAX_BYTES = 2**30
_NESTED = list, dict  # not a union, which would be built anew for each of a million cells
_NOT_A_VALUE = {"", "nan", "#n/a"}

Required = Sequence[str | Sequence[str]]  # each is a column, or several of which one will do


class Record(NamedTuple):
    place: str  # such as "line 7", for messages
    values: dict[str, Any]  # by lower-case column: text, a list or a dict; None where it is empty

    def text(self, column: str, path: Path) -> str | None:
        value = self.values.get(column)
        if isinstance(value, _NESTED):
            kind = type(value).__name__
            raise InputError(f"{path}, {self.place}: the {column} is a {kind}, not one text.")
        return value


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GB.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Those that are not blank, each with its number."""
    lines = [line.strip() for line in read_text(path).split("\n")]
    if not any(lines):
        raise InputError(f"{path} is empty.")
    return [(number, line) for number, line in enumerate(lines, start=1) if line]


def read_records(path: Path, required: Required) -> list[Record]:
    if path.suffix.lower() == ".parquet":
        records = list(_from_parquet(path))
    else:
        text = read_text(path)
        is_json = path.suffix.lower().startswith(".json") or re.match(
            r'\s*(\{\s*"|\[\s*[{\]])', text
        )
        records = list(_from_json(text, path) if is_json else _from_csv(text, path, required))
    lacking = cache(partial(_missing, required))
    for place, values in records:
        if missing := lacking(tuple(values)):
            raise InputError(
                f"{path}, {place}: there is no {' or '.join(missing)}, only {', '.join(values)}."
            )
    if not records:
        raise InputError(f"{path} has no rows.")
    return records


@lru_cache(1024)
def column_name(name: str) -> str:
    """`Question ID` and `questionId` are both question_id."""
    return re.sub(r"[\s_-]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name.strip())).lower()


def cell_text(value: object) -> str | None:
    text = "" if value is None else str(value).strip()
    return None if text.lower() in _NOT_A_VALUE else text


def _missing(required: Required, columns: Collection[str]) -> list[str]:
    choices = ([names] if isinstance(names, str) else names for names in required)
    return [names[0] for names in choices if not any(name in columns for name in names)]


def _record(place: str, pairs: Iterable[tuple[str, object]], path: Path) -> Record:
    values = {}
    for name, value in pairs:
        if (name := column_name(name)) and name in values:
            raise InputError(f"{path}, {place}: there are two columns called {name}.")
        if value is not None and not isinstance(value, _NESTED):
            value = cell_text(value)
            if value and not value.isascii() and re.search("[\ud800-\udfff]", value):
                raise InputError(
                    f"{path}, {place}: the {name} is cut in the middle of a character."
                )
        values[name] = value
    return Record(place, values)


def _from_parquet(path: Path) -> Iterator[Record]:
    import pyarrow as pa
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            if sum(group.total_byte_size for group in groups) > MAX_BYTES:
                raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GB.")
            rows = file.read().to_pylist()
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    return (_record(f"row {n}", row.items(), path) for n, row in enumerate(rows, start=1))


def _from_json(text: str, path: Path) -> Iterator[Record]:
    """Any run of JSON values, each an object or a list of them, which covers both formats."""
    decoder = json.JSONDecoder()
    space = re.compile(r"\s*")
    at = 0
    count = 0
    while (gap := space.match(text, at)) and gap.end() < len(text):
        try:
            value, at = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON, or is cut short: {error}.") from None
        for item in value if isinstance(value, list) else [value]:
            place = f"entry {(count := count + 1)}"
            if not isinstance(item, dict):
                raise InputError(f"{path}, {place}: {item!r:.40} is not a JSON object.")
            yield _record(place, item.items(), path)


def _from_csv(text: str, path: Path, required: Required) -> Iterator[Record]:
    """The header is the first row that names the columns, under whichever separator does that."""
    lines = io.StringIO(text).readlines()
    csv.field_size_limit(MAX_BYTES)  # a model that thinks aloud passes the default
    for start, line in enumerate(lines[:50]):
        for separator in ",;\t|":
            header = next(_reader([line[:10_000]], separator), [])
            if not _missing(required, [*map(column_name, header)]):
                return _rows(lines, start, separator, path)
    raise InputError(
        f"{path} has no header row with the columns {' and '.join(_missing(required, ()))}. "
        f"It starts with {text.strip().partition(chr(10))[0]!r:.100}."
    )


def _reader(lines: Sequence[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _rows(lines: Sequence[str], start: int, separator: str, path: Path) -> Iterator[Record]:
    reader = _reader(lines[start:], separator)
    header = next(reader)
    first = start + reader.line_num
    for row in reader:
        place = f"line {first + 1}"
        own = lines[first : start + reader.line_num]
        first += len(own)
        if len(own) > 1 and _swallows_rows(own, separator, len(header)):
            raise InputError(
                f"{path}, {place}: a stray quote takes in the rows after it. Remove it, or put "
                "the cell in quotes and double those inside."
            )
        if any(cell.strip() for cell in row[len(header) :]):
            raise InputError(
                f"{path}, {place}: too many cells. Quote text that holds {separator!r}."
            )
        if any(cell.strip() for cell in row) and row != header:
            yield _record(place, zip(header, row + [""] * len(header), strict=False), path)


def _swallows_rows(lines: Sequence[str], separator: str, columns: int) -> bool:
    """For one row of several lines: whether it is ill-formed, or each of them is a row itself."""
    try:
        next(_reader(lines, separator, strict=True))
    except csv.Error:
        return True
    cells = [line.split(separator) for line in lines if line.strip()]
    named = all(re.search(r"\d|\.\w", row[0]) and " " not in row[0].strip() for row in cells)
    return named and all(len(row) == columns for row in cells)
