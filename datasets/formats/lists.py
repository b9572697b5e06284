"""JSON files that hold one long list, as those of CLEVR and VQA do."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..images.files import Cache
from ..packing import Arrays
from .tables import read_text

Hook = Callable[[dict], Any]  # it can shrink each JSON object as soon as that is read
_SMALL = 2**20  # bytes: such files are read again each time


def read_json(path: Path, hook: Hook | None = None) -> Any:
    try:
        return json.loads(read_text(path), object_hook=hook)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON, or is cut short: {error}.") from None


def read_list(path: Path, key: str, hook: Hook | None = None) -> list[Any]:
    content = read_json(path, hook)
    if not (isinstance(content, dict) and isinstance(content.get(key), list) and content[key]):
        raise InputError(f"{path} has no list of {key}.")
    return content[key]


def converted(files: Sequence[Path], convert: Callable[[], Arrays], cache: Cache) -> Arrays:
    if sum(file.stat().st_size for file in files) <= _SMALL:
        return convert()
    return cache(files, convert, f"Converting {files[0]}. Later runs use the copy.")


def text_of(entry: dict[str, Any], key: str) -> str:
    if not (isinstance(text := entry[key], str) and text.strip()):
        raise InputError(f"its {key} is {text!r:.40}, not a text")
    return text


def fault(path: Path, place: str, error: Exception) -> InputError:
    reason = f"it has no {error}" if isinstance(error, KeyError) else error
    return InputError(f"{path}, {place}: {reason}.")
