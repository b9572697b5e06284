"""JSON files that hold one long list, as those of CLEVR and VQA do."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import InputError
from .tables import read_text


def read_list(path: Path, key: str, hook: Callable[[dict], Any] | None = None) -> list[Any]:
    """Such as its questions. `hook` can shrink each JSON object as soon as it is read."""
    try:
        content = json.loads(read_text(path), object_hook=hook)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON, or is cut short: {error}.") from None
    if not (isinstance(content, dict) and isinstance(content.get(key), list) and content[key]):
        raise InputError(f"{path} has no list of {key}.")
    return content[key]


def fault(path: Path, place: str, error: Exception) -> InputError:
    reason = f"it has no {error}" if isinstance(error, KeyError) else error
    return InputError(f"{path}, {place}: {reason}.")
