"""`predict`: a method's answers as a file, for whoever holds the labels to score."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ...datasets.errors import InputError
from ...datasets.suites.suite import Suite
from ...reports.tables.formats import csv
from ..contract.parameters import require_range
from ..plugins.failures import explained
from ..running import trials
from ..running.equipping import equip, learns_from
from ..running.evaluation import evaluate
from ..running.jobs import obtain_weights
from ..running.opening import SuiteLike, open_suite
from ..running.store import Store
from ..running.trials import MethodLike
from ..system import machine
from ..system.files import replacing, require_writable
from ..system.isolation import isolated
from ..system.progress import say

_WRITERS: Mapping[str, Callable[[pd.DataFrame], str]] = {
    ".csv": lambda frame: csv(frame) + "\n",
    ".json": lambda frame: frame.fillna("").to_json(orient="records"),  # VQA's server takes no null
    ".jsonl": lambda frame: frame.to_json(orient="records", lines=True),
}


@isolated()
def predict(
    method: MethodLike,
    file: str | Path,
    *,
    suite: SuiteLike = "standard",
    params: Mapping[str, Any] | None = None,
    limit: int | None = None,
    budget: str = "standard",
    train_on: SuiteLike | None = None,
    device: str = "auto",
    out: str | Path = "runs",
) -> pd.DataFrame:
    """Returns what it writes: each `question_id` of the test split, and its `answer` or None."""
    require_range(limit=(limit, None))
    path = Path(file).expanduser()
    store = Store.at(out)
    if (writer := _WRITERS.get(path.suffix.lower())) is None:
        raise InputError(f"The file must end in {' or '.join(_WRITERS)}, unlike {path}.")
    if path.exists():
        raise InputError(f"{path} is already there. Name a new file.")
    require_writable(path.parent)
    trial = trials.only(method, params or {}, budget, "predict")
    test = open_suite(suite, store, scored=False)
    taught = open_suite(train_on, store).apart_from(test) if train_on else test
    trial = replace(trial, taught=taught.task)
    images = test.within(limit)
    on = trial.device(machine.choose_device(device))

    with explained(trial.label):
        weights = obtain_weights(trial, test, on, store, train_suite=taught)
        with trial.method(test.task) as built, machine.computing(on, machine.cores(), 0):
            if train_on and not learns_from(built):
                raise InputError(f"--train-on would be ignored: {trial.label} is not trained.")
            equip(built, weights, taught, 0, on)
            said, _ = evaluate(built, test, images, 0, trial.label)

    ids = list(test.questions.ids[: len(said)] or map(str, range(len(said))))
    numbered = all(id_.isdecimal() and str(int(id_)) == id_ for id_ in ids)
    frame = pd.DataFrame({"question_id": [*map(int, ids)] if numbered else ids})
    frame["answer"] = _chosen(test, ids, said["stated"]) if test.choices else said["stated"]
    with replacing(path) as partial:
        partial.write_text(writer(frame), encoding="utf-8")
    return frame


def _chosen(suite: Suite, ids: Sequence[str], stated: pd.Series) -> list[str | None]:
    """As each question writes its choices. One answer that is no choice would void the file."""
    if declined := int(stated.isna().sum()):
        say(f"{declined:,} answers were none of their choices, so each is the first choice.")
    return [
        suite.offered(id_).get(answer, own[0]) if (own := suite.choices.get(id_)) else answer
        for id_, answer in zip(ids, stated, strict=True)
    ]
