"""`score`: predictions made anywhere become an ordinary result."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ...reports.results import Result, group
from ...reports.summary import summarise
from ..contract.parameters import require_range
from ..contract.prediction import Prediction
from ..plugins.failures import MethodsFailed
from ..running.grading import MetricLike, grade, metrics_for, new_record, open_metrics
from ..running.opening import SuiteLike, open_suite, require_labels
from ..running.outputs import answer_columns
from ..running.store import Store, read_results, write_result
from ..system.files import WriteError, digest, require_writable
from ..system.isolation import isolated
from .quoting import Files, Quote, read_quotes, with_quotes
from .submissions import Submission


@isolated()
def score(
    predictions: str | Path,
    *,
    suite: SuiteLike = "standard",
    name: str | None = None,
    seed: int = 0,
    column: str | None = None,
    metrics: MetricLike | Sequence[MetricLike] = (),
    quoted: Files = (),
    limit: int | None = None,
    allow_missing: bool = False,
    data_seed: int | None = None,
    out: str | Path = "runs",
) -> pd.DataFrame:
    """Score a file with a `question_id` and an `answer` for each question, and store the result.

    Files that are given one `name` and differ in `seed` make one row.
    """
    require_range(limit=(limit, None))
    path = Path(predictions).expanduser()
    store = Store.at(out)
    submission = Submission(path, column)
    quotes = read_quotes(quoted)
    test = require_labels(open_suite(suite, store, data_seed))
    require_writable(store.folder)
    images = test.within(limit)
    questions = test.questions.about(slice(0, images))
    texts, missing = submission.replies(test, len(questions), allow_missing)
    said = pd.DataFrame(answer_columns(Prediction(texts), questions.texts, test, questions))

    # Without a name, the file itself is the model, and no other file replaces it or joins it.
    source = {} if name else {"file": str(path.resolve()), "column": submission.column}
    name = name or _free_name(path, source, store)
    used = metrics_for(test, open_metrics(metrics))
    target = f"predictions:{digest(source) if source else name}"
    record = new_record(
        test, images, used, method=name, target=target, contents=source, seed=seed, missing=missing
    )
    return stored(grade(record, test, used, said), store, quotes)


def stored(result: Result, store: Store, quotes: Sequence[Quote]) -> pd.DataFrame:
    """Keep a result that the harness cannot make again, and give its row."""
    record = result.record
    said = result.predictions.filter(["answer", "text"]).to_json(orient="values")
    table = with_quotes(summarise(group([result])), quotes)
    identity = digest([record.setup, record.suite, record.seed, said])
    try:
        write_result(store.result_path(record.method, identity), result)
    except WriteError as error:
        raise MethodsFailed([str(error)], table, stored=False) from None
    return table


def _free_name(path: Path, source: dict[str, str | None], store: Store) -> str:
    """The file's name, after as many of its folders as tell it from those scored before."""
    parts = [*path.resolve().parent.parts, path.stem]
    suffix = f" ({source['column']})" if source["column"] else ""
    for name in ("/".join(parts[-n:]) + suffix for n in range(1, len(parts))):
        records = [result.record for result in read_results(store.result_paths(name)).values()]
        if all(record.contents == source for record in records if record.method == name):
            return name
    return str(path) + suffix
