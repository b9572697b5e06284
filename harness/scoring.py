"""`score`: predictions made anywhere become an ordinary result."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from ..datasets.errors import InputError
from ..datasets.records import read_records
from ..reports.results import Result, group
from ..reports.summary import summarise
from .contract import Prediction
from .evaluation import answer_columns, grade
from .files import digest, require_writable
from .parameters import require_range
from .store import Store, now, write_result
from .suites import SuiteLike, describe_test, open_suite, require_labels


def score(
    predictions: str | Path,
    *,
    suite: SuiteLike = "standard",
    name: str | None = None,
    seed: int = 0,
    limit: int | None = None,
    allow_missing: bool = False,
    data_seed: int | None = None,
    out: str | Path = "runs",
) -> pd.DataFrame:
    """Score a file with a `question_id` and an `answer` for each question, and store the result.

    Files that share a `name` and differ in `seed` make one row.
    """
    require_range(limit=(limit, None))
    path, store = Path(predictions).expanduser(), Store.at(out)
    records = read_records(path, ["question_id", "answer"])
    test = require_labels(open_suite(suite, store, data_seed))
    require_writable(store.folder)
    images = min(limit or test.images, test.images)
    every = [_id(id_) for id_ in test.questions.ids or map(str, range(len(test.questions)))]
    wanted = every[: len(test.questions.about(slice(0, images)))]

    given = [_id(record.values["question_id"] or "(empty)") for record in records]
    said = {id_: record.values["answer"] for id_, record in zip(given, records, strict=True)}
    known, missing = set(every), [id_ for id_ in wanted if id_ not in said]
    problems = [
        _name("unknown", [id_ for id_ in said if id_ not in known]),
        _name("repeated", [id_ for id_, count in Counter(given).items() if count > 1]),
        _name("missing", () if allow_missing else missing),
    ]
    if any(problems):
        hint = " Use --limit for the first images, or --allow-missing to count them as wrong."
        raise InputError(
            f"{path} was not scored: {'; '.join(filter(None, problems))}."
            + hint * bool(problems[-1])
        )

    texts, name = [said.get(id_) for id_ in wanted], name or path.stem
    frame = grade(
        test, images, pd.DataFrame(answer_columns(Prediction(texts), len(texts), test.task.answers))
    )
    record = describe_test(test, images) | {
        "method": name,
        "label": f"{name} ({len(missing):,} missing)" if missing else name,
        "target": f"predictions:{name}",
        "params": {},
        "contents": {"missing": len(missing)},
        "seed": seed,
        **dict.fromkeys(["source", "device", "paper", "eval_seconds"]),
        "train_suites": [],
        "oracle": [],
        "ceiling": False,
        "weights": {},
        "machine": {"hardware": None, "threads": None},
        "created": now(),
    }
    identity = digest([name, seed, record["suite_digest"], images, texts])
    write_result(store.result_path(name, identity), Result(record, frame))
    return summarise(group([Result(record | {"stored": False}, frame)]))


def _id(text: str) -> str:
    """A spreadsheet may write 12 as 12.0 or 012."""
    number = re.fullmatch(r"0*(\d+)([.,]0+)?", text)
    return number[1] if number else text


def _name(problem: str, ids: Sequence[str] | Collection[str]) -> str:
    shown = ", ".join(list(ids)[:8]) + (", ..." if len(ids) > 8 else "")
    return f"{len(ids):,} {problem} question_id ({shown})" if ids else ""
