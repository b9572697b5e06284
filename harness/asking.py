"""`ask`: the user's own questions about the user's own image."""

import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ..datasets.errors import InputError
from ..datasets.hard_suites import Paraphrase
from ..datasets.images import read_image, write_image
from ..datasets.suites import Suite
from ..reports.formats import Table, records
from ..reports.tables import lay_out, show
from . import evaluation, machine, trials
from .contract import Batch, Oracle, Prediction
from .equipping import equip
from .failures import explained
from .files import replacing, require_writable
from .jobs import obtain_weights
from .store import Store
from .trials import MethodLike

READER = "bayesian"  # whichever method answers, this one decides what must be declined
READER_SETTINGS = {"particles": 5000, "temperature": 3.0}  # to allow for compression
WINDOW, MISFIT = 5, 0.25


def ask(
    image: str | Path,
    *questions: str,
    method: MethodLike | None = None,
    params: Mapping[str, Any] | None = None,
    picture: str | Path | None = None,
    device: str = "auto",
    out: str | Path = "runs",
) -> pd.DataFrame:
    """A row for each question. Where `answer` is missing, `reason` says why it was declined."""
    if not questions:
        raise InputError("Ask at least one question.")
    if picture is not None:
        if (
            Path(picture).resolve() == Path(image).resolve()
            or Path(picture).suffix.lower() != ".png"
        ):
            raise InputError(
                f"The picture must be a .png file other than the image, not {picture}."
            )
        require_writable(Path(picture).parent)
    suite, on = Paraphrase(), machine.choose_device(device)
    pixels = read_image(Path(image), suite.task.image_size).to(on)
    image_of = torch.zeros(len(questions), dtype=torch.int64, device=on)
    batch = Batch(pixels[None], questions, image_of, evaluation.image_seeds(0, 0, 1).to(on))

    own = method in (None, READER)
    store, settings = Store.at(out), dict(params or {})
    with redirect_stdout(sys.stderr):
        reading = _predict(READER, READER_SETTINGS | (settings if own else {}), batch, suite, store)
        prediction = (
            reading if method is None or own else _predict(method, settings, batch, suite, store)
        )

    assert reading.posterior is not None
    misfit = _misfit(pixels, suite.task.render(reading.posterior.most_probable())[0])
    scene = prediction.posterior and prediction.posterior.most_probable()
    if picture is not None:
        seen = suite.task.render(scene or reading.posterior.most_probable())[0]
        with replacing(Path(picture)) as partial:
            write_image(
                partial, torch.cat([pixels, torch.zeros_like(pixels[:, :1]), seen], dim=1), zoom=4
            )

    said = evaluation.answer_columns(prediction, len(questions), suite.task.answers)
    lines = []
    for n, question in enumerate(questions):
        answer = said["answer"][n]
        reason = misfit or reading.declined.get(n) or prediction.declined.get(n)
        if not (reason or prediction.readings or suite.task.grammar.parse(question)):
            reason = "this method was taught only the templates' wording, and would have to guess"
        if reason or answer is None:
            lines.append({"question": question, "reason": reason or "the method gave no answer"})
            continue
        line = {"question": question, "answer": answer}
        line["probability"] = float(said[f"p_{answer}"][n]) if f"p_{answer}" in said else None
        line["program"] = prediction.readings and str(prediction.readings.most_probable(n))
        lines.append(line)
    frame = pd.DataFrame(lines, columns=["question", "answer", "probability", "program", "reason"])
    objects = None if misfit or scene is None else suite.task.world.describe(scene)[0]
    return frame.assign(objects=pd.Series([objects] * len(frame), dtype=object))


def _predict(
    method: MethodLike, settings: Mapping[str, Any], batch: Batch, suite: Suite, store: Store
) -> Prediction:
    trial, *others = trials.sweep([trials.choose(method)], settings, "standard")
    if others:
        raise InputError("ask takes one value for each parameter, not a list.")
    if issubclass(trial.plugin.cls, Oracle):
        raise InputError(
            f"{trial.label} is an oracle: it needs latents, which a file does not have."
        )
    device = trial.device(batch.images.device)
    with explained(trial.label):
        weights = obtain_weights(trial, suite, device, store)
        with (
            trial.method(suite.task) as built,
            machine.computing(device, machine.cores(), 0),
            torch.no_grad(),
        ):
            equip(built, weights, suite, 0, device)
            return Prediction.of(built.answer(batch.to(device)))


def _misfit(observed: Tensor, rendered: Tensor) -> str | None:
    """Averaging over a window forgives JPEG's noise, but not a missing object or a wrong shape."""
    error = (observed.float() - rendered.to(observed.device)).permute(2, 0, 1) / 255
    worst = torch.nn.functional.avg_pool2d(error, WINDOW, stride=1).abs().amax(0)
    if worst.max() <= MISFIT:
        return None
    y, x = np.array(divmod(int(worst.argmax()), worst.shape[1])) + WINDOW // 2
    return (
        "no scene of six coloured squares and circles on white explains this image; the best "
        f"differs most near x={x}, y={y} of {len(observed)}"
    )


def answer_tables(frame: pd.DataFrame) -> list[Table]:
    lines = records(frame)
    columns = {
        "Question": show("question"),
        "Answer": lambda line: line["answer"] or "(declined)",
        "Probability": show("probability", "{:.3f}".format),
        "Understood as": show("program"),
    }
    reasons = dict.fromkeys(line["reason"] for line in lines if line["reason"])
    tables = [lay_out("", lines, columns, [f"Declined: {reason}." for reason in reasons])]
    if objects := lines[0]["objects"]:
        tables.append(lay_out("Objects seen.", objects, {key: show(key) for key in objects[0]}))
    return tables
