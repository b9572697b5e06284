"""The one exception that means the user, not the program, has something to change."""

import difflib
import importlib.util
from collections import Counter
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message is complete, so the command line shows no traceback."""


class Unsupported(InputError):
    """A method cannot work on this task. `run --all` leaves it out and gives the reason."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    choices = sorted(set(choices))
    nearest = difflib.get_close_matches(name.lower(), choices, n=1)
    guess = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listed = ", ".join(choices) or "(none)"
    return InputError(f"Unknown {kind} {name!r}.{guess} Choose from: {listed}.")


def require_extra(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise Unsupported(f"it needs {module}. In the harness's folder: pip install '.[{extra}]'")


def require_distinct(values: Iterable[str], name: str, place: object) -> None:
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise InputError(f"The {name} {repeated[0]} is used more than once in {place}.")
