"""`ask`: the user's own questions about the user's own image."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from ...datasets.errors import InputError, Unsupported
from ...datasets.images.codec import write_image
from ...datasets.images.given import ImageLike, open_image
from ...datasets.scenes import Scenes
from ...datasets.suites.suite import Suite
from ...reports.tables.cells import lay_out, show
from ...reports.tables.formats import Table, records
from ..contract.prediction import Prediction
from ..plugins.failures import explained
from ..running.opening import SuiteLike
from ..running.outputs import answer_columns
from ..running.store import Store
from ..running.trials import MethodLike, Trial
from ..system import machine
from ..system.files import replacing, require_writable
from ..system.isolation import isolated
from ..system.progress import say
from .one_image import NoData, consult, is_default, misfit, pixels_of, suite_of, trial_of

LEAST_PICTURE = 300
_UNTAUGHT = "this method was taught only the suites' own wordings, and would have to guess"
_WAY_OUT = (
    "for a photograph, use --method vlm, or a method that learns with --suite naming its data"
)
Line = dict[str, Any]  # one question's cells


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
    For a photograph it names the data that `method` learns from, if it learns.
    """
    if not questions:
        raise InputError("Ask at least one question.")
    if picture is not None:
        _require_picture(Path(picture), image)
    store = Store.at(out)
    settings = params or {}
    spoken = suite_of(suite, store)
    on = machine.choose_device(device)
    task = spoken.task
    original = open_image(image).to(on)

    if task.known_world is None and is_default(method):
        raise Unsupported(f"{spoken.text} has no simulator for the default method; {_WAY_OUT}.")
    if not (is_default(method) or (task.known_world and task.known_grammar)):
        if picture is not None:
            raise InputError(f"{spoken.text} has no simulator to draw the picture. Leave it out.")
        lines, _ = _put(trial_of(method, settings, task), spoken, original, questions, store)
        return _frame(questions, lines, None)

    # The default method decides which questions are about a scene of the simulator's.
    pixels = pixels_of(image, task).to(on)
    judge = trial_of(None, settings if is_default(method) else {}, task)
    lines, best = _put(judge, spoken, pixels, questions, store)
    assert best is not None
    scene = best
    if doubt := misfit(task, pixels, best):
        lines = [{"reason": f"{doubt}; {_WAY_OUT}"}] * len(questions)
    if not is_default(method):
        trial = trial_of(method, settings, task)
        scene = None
        understood = [n for n, line in enumerate(lines) if "reason" not in line]
        foreign = [n for n, line in enumerate(lines) if "reason" in line and "program" not in line]
        for own_suite, members in _by_suite(trial, spoken, questions, understood):
            said = [{"reason": _UNTAUGHT}] * len(members)
            if own_suite is not None:
                texts = [questions[n] for n in members]
                said, scene = _put(trial, own_suite, pixels, texts, store)
            for n, line in zip(members, said, strict=True):
                lines[n] = line
        texts = [questions[n] for n in foreign]
        for n, line in zip(foreign, _unaided(trial, spoken, original, texts, store), strict=False):
            lines[n] = line

    if picture is not None:
        sides = [pixels, torch.zeros_like(pixels[:, :1]), task.render(scene or best)[0].to(on)]
        with replacing(Path(picture)) as partial:
            write_image(partial, torch.cat(sides, dim=1), zoom=-(-LEAST_PICTURE // len(pixels)))
    objects = None if doubt or scene is None else task.schema.describe(scene)[0]
    return _frame(questions, lines, objects)


def _frame(questions: Sequence[str], lines: list[Line], objects: object) -> pd.DataFrame:
    frame = pd.DataFrame(lines, columns=["answer", "probability", "program", "reason"])
    frame.insert(0, "question", questions)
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
    groups.append((None if trial.learns_answers else spoken, list(rows)))
    return [group for group in groups if group[1]]


def _unaided(
    trial: Trial, spoken: Suite, pixels: Tensor, texts: Sequence[str], store: Store
) -> list[Line]:
    """A line for each question, or none if the method cannot do without the simulator."""
    if not texts or trial.learns_answers:
        return []
    with explained(trial.label), trial.method(spoken.dialects[0].task) as built:
        built.check()  # so that a missing extra is not taken for a need of the simulator
    suite = NoData(pixels, spoken.task.answers)
    try:
        prediction = consult(trial, suite, pixels, texts, store)
    except Unsupported:
        return []
    except InputError as error:
        if error.__cause__ is None:
            raise
        say(str(error))  # it may never have been meant for other images or words
        return []
    lines = _lines(prediction, texts, suite)
    # Probabilities that name no answers of their own are of the simulator's.
    return lines if prediction.columns or not any("probability" in line for line in lines) else []


def _put(
    trial: Trial, suite: Suite, pixels: Tensor, texts: Sequence[str], store: Store
) -> tuple[list[Line], Scenes | None]:
    """A line for each question, and the scene that the method saw, if it infers one."""
    prediction = consult(trial, suite, pixels, texts, store)
    scene = prediction.posterior and prediction.posterior.most_probable()
    return _lines(prediction, texts, suite), scene


def _lines(prediction: Prediction, texts: Sequence[str], suite: Suite) -> list[Line]:
    """Without a simulator no list has every answer, so a reply in words is given as it came."""
    said = answer_columns(prediction, texts, suite)
    lines = []
    answers = said["answer"] if suite.task.known_world else said.get("text", said["answer"])
    for n, answer in enumerate(answers):
        line: Line = {"answer": answer}
        if not answer or n in prediction.declined:
            why = prediction.declined.get(n, "the method gave no answer")
            line = {"answer": None, "reason": why}
        elif "confidence" in said:
            line["probability"] = float(said["confidence"][n])
        if prediction.readings and n not in prediction.readings.declined:
            line["program"] = str(prediction.readings.most_probable(n))
        lines.append(line)
    return lines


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
