"""Reading results of format 1, which had a loose record and a column for each answer."""

import itertools
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from ...datasets.images.sources import CHUNK
from ...datasets.suites.suite import Suite, digest_of
from ...reports.record import Record
from ...reports.results import Result
from ..plugins.discovery import registered
from .outputs import probability_columns

_PAPERS_SUITE = "standard"


def from_format_1(old: dict[str, Any], frame: pd.DataFrame) -> Result:
    """Every column is kept."""
    frame["accuracy"] = frame["correct"].astype(float).where(frame["truth"].notna())
    if "truth_as_stored" in frame:
        agrees = frame["answer"].astype(object) == frame["truth_as_stored"].astype(object)
        frame["accuracy_as_stored"] = agrees.astype(float).where(frame["truth_as_stored"].notna())
    if names := [name for name in frame.columns if name.startswith("p_")]:
        choices = {name.removeprefix("p_"): n for n, name in enumerate(names)}
        frame = frame.assign(
            **probability_columns(frame[names].to_numpy(), choices, frame["truth"].tolist())
        )

    scored_file = old["target"].startswith("predictions:")
    new = {
        "format": 1,
        "suite_title": re.sub(r":\w+=.*", "", old["suite"]),
        "suite_tags": None,
        "metrics": {"accuracy": {"source": "Exact"}},
        "in_paper": old["suite_name"] == _PAPERS_SUITE,
        "remarks": {} if scored_file else _remarks(old["label"], old["method"]),
        "contents": {} if scored_file else old["contents"],
        "missing": old["contents"]["missing"] if scored_file else 0,
        "tags": [name for name in ("family", "kind", "color", "depth") if name in frame],
        "figures": _figures(old["colors"], frame),
    }
    return Result(Record.model_validate(old | new), frame)


def digest_in_format_1(suite: Suite, name: str) -> str:
    """What it was for a user's files, whose labels were sorted and whose pixels were all hashed."""
    usual = suite.task.answers if suite.task.known_grammar else ()
    answers = (*usual, *sorted(set(suite.answers) - set(usual)))
    numbers = {answer: n for n, answer in enumerate(answers)}
    labels = torch.tensor([*map(numbers.get, suite.answers), -1])[suite.questions.answers]
    pixels = map(suite.pictures, torch.arange(suite.images).split(CHUNK))
    arrays = itertools.chain(pixels, [labels, suite.questions.image_of, labels])
    return digest_of(repr((name, answers)) + "\n".join(suite.questions.texts), arrays)


def _remarks(label: str, method: str) -> dict[str, str]:
    """A label was all that told its settings from its budget and its presets."""
    shown = label.removeprefix(method).removeprefix(" (").removesuffix(")")
    parts = re.split(r", (?=\w+=|trained on )", shown) if shown else []
    return {part.partition("=")[0]: part for part in parts}


def _figures(colors: list[str], frame: pd.DataFrame) -> dict[str, float | None]:
    """Those of the one world that had any, which format 1 worked out on reading."""
    world = registered("suite")[_PAPERS_SUITE].load()().task.world
    columns: dict[str, np.ndarray] = {
        name: frame[name].to_numpy(object) for name in ("image", "family", "color", "answer")
    }
    named = frame["color"].notna().any()
    return dict(replace(world, colors=tuple(colors)).diagnose(columns)) if named else {}
