"""`audit`: what is wrong with a data set."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...datasets.errors import InputError
from ...datasets.suites.suite import Suite
from ..running.opening import open_suite
from ..running.store import Store, file_name
from ..system.files import replacing, require_writable
from ..system.isolation import isolated
from ..system.progress import say

EXAMPLES = 8
COLUMNS = ["split", "finding", "kind", "family", "count", "of", "examples", "shares", "picture"]


@isolated()
def audit(path: str | Path, *, out: str | Path = "runs") -> pd.DataFrame:
    """A row for each split, finding and family: `count` out `of` so many. Pictures go in `out`.

    A count is missing where the check cannot be made.
    """
    from ...reports.audits import contact_sheet

    store = Store.at(out)
    suite = open_suite(path, store)
    if suite.stored is None:
        raise InputError("audit takes a data set's files, not a built-in suite.")
    require_writable(store.folder)
    folder = store.folder / "audit" / file_name(Path(suite.title).name)
    lines = []
    prints = {name: split.source.fingerprints for name, split in suite.splits.items()}
    for name, split in suite.splits.items():
        questions = _questions(split)
        lines += _balance(name, questions)
        for finding, frame in _findings(name, questions, prints):
            examples = frame[frame["found"].fillna(False)].drop_duplicates("image").head(EXAMPLES)
            picture = None
            if len(examples) and (0, 0) not in split.source.sizes:
                picture = folder / f"{name}-{file_name(finding)}.png"
                images = [image.numpy() for image in split.thumbnails(examples["image"].tolist())]
                sheet = contact_sheet(f"{name}: {finding}", images, examples)
                with replacing(picture) as partial:
                    partial.write_bytes(sheet.files()[f"{sheet.name}.png"])
            lines += _counts(name, finding, frame, picture)
    if any(line.get("picture") for line in lines):
        say(f"Examples: {folder}")
    return pd.DataFrame(lines, columns=COLUMNS).astype({"count": "Int64"})


def _questions(split: Suite) -> pd.DataFrame:
    stored = split.stored or split.questions
    frame = pd.DataFrame(
        {
            "id": list(stored.ids) or np.arange(len(stored)),
            "image": stored.image_of.numpy(),
            "question": stored.texts,
            "meaning": pd.factorize(np.fromiter(stored.programs or stored.texts, object))[0],
            "kind": stored.tag("kind"),
            "family": stored.tag("family"),
            "stored": split.truths(stored),
        }
    )
    return frame.assign(right=split.truths(solved)) if (solved := split.solved) else frame


def _findings(
    name: str, questions: pd.DataFrame, prints: dict[str, list[bytes]]
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each finding, with a frame whose `found` column marks it."""
    tie = wrong = pd.Series(pd.NA, questions.index, dtype="boolean")
    if "right" in questions:
        tie = questions["right"].isna()
        wrong = ~tie & questions["stored"].notna() & (questions["stored"] != questions["right"])
    yield "wrong labels", questions.assign(found=wrong)
    yield "ties", questions.assign(found=tie)
    yield "repeated questions", questions.assign(found=questions.duplicated(["image", "meaning"]))
    elsewhere = {print_ for other, some in prints.items() if other != name for print_ in some}
    shared = [print_ in elsewhere for print_ in prints[name]]
    numbers = np.arange(len(shared))
    images = pd.DataFrame({"id": numbers, "image": numbers, "kind": "all", "family": "all"})
    yield "images shared between splits", images.assign(found=shared)


def _counts(
    split: str, finding: str, frame: pd.DataFrame, picture: Path | None
) -> Iterator[dict[str, Any]]:
    for (kind, family), rows in frame.groupby(["kind", "family"]):
        found = rows.loc[rows["found"].fillna(False), "id"]
        yield {
            "split": split,
            "finding": finding,
            "kind": kind,
            "family": family,
            "count": None if rows["found"].isna().any() else len(found),
            "of": len(rows),
            "examples": found.head(EXAMPLES).tolist(),
            "picture": str(picture) if picture and len(found) else None,
        }


def _balance(split: str, questions: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for (kind, family), rows in questions.groupby(["kind", "family"]):
        shares = rows["stored"].value_counts(normalize=True).sort_index().to_dict()
        yield {
            "split": split,
            "finding": "answer balance",
            "kind": kind,
            "family": family,
            "of": len(rows),
            "shares": shares,
        }
