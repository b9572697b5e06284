"""`ask`: the user's own questions about the user's own image."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from ...datasets import streams
from ...datasets.errors import InputError
from ...datasets.images.codec import read_image, resampled, write_image
from ...datasets.scenes import Scenes
from ...datasets.suites.suite import Suite
from ...datasets.task import Task
from ...reports.cells import lay_out, show
from ...reports.formats import Table, records
from ..contract.method import Batch, Fitted, Oracle
from ..contract.network import Network
from ..contract.prediction import Prediction
from ..plugins.discovery import default
from ..plugins.failures import explained
from ..running import evaluation, trials
from ..running.equipping import equip
from ..running.jobs import obtain_weights
from ..running.opening import SuiteLike, open_suite
from ..running.outputs import answer_columns
from ..running.store import Store
from ..running.trials import MethodLike, Trial
from ..system import machine
from ..system.files import replacing, require_writable
from ..system.isolation import isolated

SIMULATED, LEAST_PICTURE = 128, 300
_UNTAUGHT = "this method was taught only the suites' own wordings, and would have to guess"


@isolated()
def ask(
    image: str | Path,
    *questions: str,
    method: MethodLike | None = None,
    suite: SuiteLike | None = None,
    params: Mapping[str, Any] | None = None,
    picture: str | Path | None = None,
    device: str = "auto",
    out: str | Path = "runs",
) -> pd.DataFrame:
    """A row for each question. Where `answer` is missing, `reason` says why it was declined.

    `suite` names the image's world and the questions' language, if they are not the usual ones.
    """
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
    store, settings, on = Store.at(out), dict(params or {}), machine.choose_device(device)
    spoken = default("ask-suite")() if suite is None else open_suite(suite, store)
    task, pixels = spoken.task, read_image(Path(image))
    pixels = task.known_world.framed(pixels[None])[0] if task.known_world else pixels
    pixels = resampled(pixels, task.image_size).to(on)

    # Whichever method answers, the default one decides what must be declined.
    judge = trials.choose(default("ask-method"))[0]
    own = method is None or method == judge.name
    reader = _trial(judge.cls, {**judge.cls.settings_for_ask(task), **(settings if own else {})})
    lines, best = _put(reader, spoken, pixels, questions, store)
    assert best is not None
    scene, misfit = best, _misfit(task, pixels, best)
    if method is not None and not own:
        rows = [] if misfit else [n for n, line in enumerate(lines) if "reason" not in line]
        trial, scene = _trial(method, settings), None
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
        [{"reason": misfit}] * len(lines) if misfit else lines,
        columns=["answer", "probability", "program", "reason"],
    )
    frame.insert(0, "question", questions)
    objects = None if misfit or scene is None else task.schema.describe(scene)[0]
    return frame.assign(objects=pd.Series([objects] * len(frame), dtype=object))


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


def _trial(method: MethodLike, settings: Mapping[str, Any]) -> Trial:
    trial = trials.only(method, settings, "standard", "ask")
    if issubclass(trial.plugin.cls, Oracle):
        raise InputError(
            f"{trial.label} is an oracle: it needs latents, which a file does not have."
        )
    return trial


def _put(
    trial: Trial, suite: Suite, pixels: Tensor, texts: Sequence[str], store: Store
) -> tuple[list[dict[str, Any]], Scenes | None]:
    """A line for each question, and the scene that the method saw, if it infers one."""
    device, image_of = trial.device(pixels.device), torch.zeros(len(texts), dtype=torch.int64)
    with explained(trial.label):
        weights = obtain_weights(trial, suite, device, store)
        with (
            trial.method(suite.task) as built,
            machine.computing(device, machine.cores(), 0),
            torch.no_grad(),
        ):
            equip(built, weights, suite, 0, device)
            images = built.image_view(suite.task).of(pixels[None].clone())
            batch = Batch(images, list(texts), image_of, evaluation.image_seeds(0, 0, 1))
            prediction = Prediction.of(built.answer(batch.to(device)))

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


def _misfit(task: Task, observed: Tensor, scene: Scenes) -> str | None:
    """Averaging over a window forgives JPEG's noise, but not a missing object or a wrong shape.

    Where the world's own images differ more than that from their rendering, so may this one.
    """

    def errors(images: Tensor, scenes: Scenes) -> Tensor:
        sums = images.cpu().int() - task.render(scenes).cpu()
        for _ in range(2):  # down, and then across
            sums = torch.nn.functional.pad(sums, (0, 0, 0, 0, 1, 0)).cumsum(1, dtype=torch.int32)
            sums = (sums[:, window:] - sums[:, :-window]).transpose(1, 2)
        return sums.abs().amax(-1) / (255 * window**2)

    side, tolerated = task.simulator.tolerance
    window = min(side, *observed.shape[:2])
    worst = errors(observed[None], scene)[0]
    if worst.max() <= tolerated:
        return None
    for keys in streams.fold(0, torch.arange(SIMULATED)).split(16):
        simulated = task.sample(keys)
        if worst.max() <= errors(task.observe(simulated, keys), simulated).max():
            return None
    y, x = np.array(divmod(int(worst.argmax()), worst.shape[1])) + window // 2
    return (
        "no scene of the world explains this image; the best "
        f"differs most near x={x}, y={y} of {observed.shape[1]}×{len(observed)}"
    )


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
