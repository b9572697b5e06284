"""`ask`: the user's own questions about the user's own image."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from ...datasets.errors import InputError
from ...datasets.images.codec import write_image
from ...datasets.images.given import ImageLike
from ...datasets.scenes import Scenes
from ...datasets.suites.suite import Suite
from ...reports.cells import lay_out, show
from ...reports.formats import Table, records
from ..contract.method import Fitted
from ..contract.network import Network
from ..running.opening import SuiteLike
from ..running.outputs import answer_columns
from ..running.store import Store
from ..running.trials import MethodLike, Trial
from ..system import machine
from ..system.files import replacing, require_writable
from ..system.isolation import isolated
from .one_image import consult, is_default, misfit, pixels_of, suite_of, trial_of

LEAST_PICTURE = 300
_UNTAUGHT = "this method was taught only the suites' own wordings, and would have to guess"


@isolated()
def ask(
    image: ImageLike,
    *questions: str,
    method: MethodLike | None = None,
    suite: SuiteLike | None = None,
    params: Mapping[str, Any] | None = None,
    picture: str | Path | None = None,
    device: str = "auto",
    out: str | Path = "runs",
) -> pd.DataFrame:
    """A row for each question. Where `answer` is missing, `reason` says why it was declined.

    `image` is a path, an RGB array (NumPy or torch) or a PIL image.
    `suite` names the image's world and the questions' language, if they are not the usual ones.
    """
    if not questions:
        raise InputError("Ask at least one question.")
    if picture is not None:
        _require_picture(Path(picture), image)
    store, settings = Store.at(out), params or {}
    spoken, on = suite_of(suite, store), machine.choose_device(device)
    task = spoken.task
    pixels = pixels_of(image, task).to(on)

    # Whichever method answers, the default one decides what must be declined.
    judge = trial_of(None, settings if is_default(method) else {}, task)
    lines, best = _put(judge, spoken, pixels, questions, store)
    assert best is not None
    scene, doubt = best, misfit(task, pixels, best)
    if not is_default(method):
        rows = [] if doubt else [n for n, line in enumerate(lines) if "reason" not in line]
        trial, scene = trial_of(method, settings, task), None
        for own_suite, members in _by_suite(trial, spoken, questions, rows):
            said = [{"reason": _UNTAUGHT}] * len(members)
            if own_suite is not None:
                texts = [questions[n] for n in members]
                said, scene = _put(trial, own_suite, pixels, texts, store)
            for n, line in zip(members, said, strict=True):
                lines[n] = line

    if picture is not None:
        sides = [pixels, torch.zeros_like(pixels[:, :1]), task.render(scene or best)[0].to(on)]
        with replacing(Path(picture)) as partial:
            write_image(partial, torch.cat(sides, dim=1), zoom=-(-LEAST_PICTURE // len(pixels)))
    frame = pd.DataFrame(
        [{"reason": doubt}] * len(lines) if doubt else lines,
        columns=["answer", "probability", "program", "reason"],
    )
    frame.insert(0, "question", questions)
    objects = None if doubt or scene is None else task.schema.describe(scene)[0]
    return frame.assign(objects=pd.Series([objects] * len(frame), dtype=object))


def _require_picture(picture: Path, image: ImageLike) -> None:
    same = isinstance(image, str | os.PathLike) and picture.resolve() == Path(image).resolve()
    if same or picture.suffix.lower() != ".png":
        raise InputError(f"The picture must be a .png file other than the image, not {picture}.")
    require_writable(picture.parent)


def _by_suite(
    trial: Trial, spoken: Suite, texts: Sequence[str], rows: Sequence[int]
) -> list[tuple[Suite | None, list[int]]]:
    """A question goes to the suite that words it so. A learner is asked no other."""
    groups: list[tuple[Suite | None, list[int]]] = []
    for suite in spoken.dialects:
        groups.append((suite, [n for n in rows if suite.task.grammar.parse(texts[n])]))
        rows = [n for n in rows if n not in groups[-1][1]]
    groups.append((None if issubclass(trial.plugin.cls, Network | Fitted) else spoken, list(rows)))
    return [group for group in groups if group[1]]


def _put(
    trial: Trial, suite: Suite, pixels: Tensor, texts: Sequence[str], store: Store
) -> tuple[list[dict[str, Any]], Scenes | None]:
    """A line for each question, and the scene that the method saw, if it infers one."""
    prediction = consult(trial, suite, pixels, texts, store)
    said, lines = answer_columns(prediction, texts, suite), []
    for n, answer in enumerate(said["answer"]):
        line: dict[str, Any] = {"answer": answer}
        if answer is None:
            line["reason"] = prediction.declined.get(n, "the method gave no answer")
        elif "confidence" in said:
            line["probability"] = float(said["confidence"][n])
        if prediction.readings and n not in prediction.readings.declined:
            line["program"] = str(prediction.readings.most_probable(n))
        lines.append(line)
    return lines, prediction.posterior and prediction.posterior.most_probable()


def answer_tables(frame: pd.DataFrame) -> list[Table]:
    lines = records(frame)
    reasons = list(dict.fromkeys(line["reason"] for line in lines if line["reason"]))
    marks = {why: f" {n}" * (len(reasons) > 1) for n, why in enumerate(reasons, start=1)}
    columns = {
        "Question": show("question"),
        "Answer": lambda line: line["answer"] or f"(declined{marks[line['reason']]})",
        "Probability": show("probability", "{:.3f}".format),
        "Understood as": show("program"),
    }
    tables = [lay_out("", lines, columns, [f"Declined{marks[why]}: {why}." for why in reasons])]
    if objects := lines[0]["objects"]:
        columns = {key: show(key, _brief) for key in objects[0]}
        tables.append(lay_out("Objects seen.", objects, columns))
    return tables


def _brief(value: object) -> str:
    return f"{value:.2f}" if isinstance(value, float) else str(value)
