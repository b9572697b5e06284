"""Opening a suite by the text that names it, such as `standard:split=validation,images=500`."""

from collections.abc import Sequence
from functools import lru_cache

from ..datasets.errors import InputError, unknown
from ..datasets.suites import SUITES, Suite
from . import parameters


@lru_cache(maxsize=8)
def open_suite(text: str, data_seed: int | None = None) -> Suite:
    name, _, rest = text.partition(":")
    if (name := name.lower()) not in SUITES:
        raise unknown("suite", name, SUITES)
    pairs = [setting.partition("=") for setting in rest.split(",") if setting]
    if not all(equals for _, equals, _ in pairs):
        raise InputError(f"Write a suite's settings as {name}:KEY=VALUE,KEY=VALUE, not {text!r}.")
    settings: dict[str, object] = {key.strip(): value.strip() for key, _, value in pairs}
    if data_seed is not None:
        settings["seed"] = data_seed
    return parameters.create(SUITES[name], settings, f"suite {name}")


def open_suites(texts: str | Sequence[str], data_seed: int | None = None) -> list[Suite]:
    return [open_suite(text, data_seed) for text in ([texts] if isinstance(texts, str) else texts)]


def suite_text(suite: Suite) -> str:
    """The inverse of `open_suite`."""
    settings = ",".join(f"{key}={value}" for key, value in parameters.changed(suite).items())
    return f"{suite.name}:{settings}" if settings else suite.name
