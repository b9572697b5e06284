"""A file of predictions: which column holds them, and whether they answer the suite's questions."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

from ...datasets.errors import InputError
from ...datasets.formats.tables import Record, column_name, read_records
from ...datasets.language.grammar import tokenize
from ...datasets.suites.suite import Suite
from ..system.progress import say

_PREDICTIONS = (
    *("prediction", "predictions", "pred", "predicted"),
    *("predicted_answer", "pred_answer", "model_answer", "model_prediction"),
)
_REPLIES = (
    "response",
    "model_response",
    "model_output",
    "reply",
    "generation",
    "completion",
    "text",
)
_TRUTH = re.compile(
    r"(?:^|_)(?:truth|gt|gold|label|target|reference|expected|true|correct)s?(?:_|$)"
)
_ABOUT_THE_QUESTION = {"question_id", "question", "prompt", "file_name", "family", "kind", "color"}
_SAMPLE = 200


class Submission:
    def __init__(self, path: Path, column: str | None = None) -> None:
        self.path = path
        self.column = column and column_name(column)
        choices = [self.column] if self.column else ["answer", *_PREDICTIONS, *_REPLIES]
        self.records = read_records(path, ["question_id", choices])
        self.columns = list(dict.fromkeys(name for r in self.records for name in r.values))

    def replies(
        self, suite: Suite, count: int, allow_missing: bool
    ) -> tuple[list[str | None], int]:
        """To each of the suite's first `count` questions, and how many of those the file lacks."""
        questions = suite.questions
        ids = [_id(id_) for id_ in questions.ids or map(str, range(len(questions)))]
        given = [_id(r.text("question_id", self.path) or "(empty)") for r in self.records]
        rows = {id_: row for row, id_ in enumerate(ids)}
        by_id = dict(zip(given, self.records, strict=True))
        missing = [id_ for id_ in ids[:count] if id_ not in by_id]
        self._require_ids(given, rows, () if allow_missing else missing)

        by_row = {rows[id_]: record for id_, record in by_id.items()}
        self._require_questions(by_row, questions.texts)
        column = self.column or self._choose(by_row, suite)
        said = [by_row[n].text(column, self.path) if n in by_row else None for n in range(count)]
        return said, len(missing)

    def _require_ids(
        self, given: Sequence[str], known: Collection[str], missing: Sequence[str]
    ) -> None:
        problems = [
            _name("unknown", [id_ for id_ in dict.fromkeys(given) if id_ not in known]),
            _name("repeated", [id_ for id_, count in Counter(given).items() if count > 1]),
            _name("missing", missing),
        ]
        if any(problems):
            hint = " Use --limit for the first images, or --allow-missing to count them as wrong."
            raise InputError(
                f"{self.path} was not scored: {'; '.join(filter(None, problems))}."
                + hint * bool(missing)
            )

    def _require_questions(self, by_row: dict[int, Record], texts: Sequence[str]) -> None:
        """The file's text may add to the question, as a prompt does."""
        column = "question" if "question" in self.columns else "prompt"
        given = {
            n: text for n, r in by_row.items() if isinstance(text := r.values.get(column), str)
        }
        if column == "prompt" and len(set(given.values())) == 1:  # an instruction, and no question
            return
        spaced = cache(lambda text: f" {' '.join(tokenize(text))} ")
        if others := [n for n, text in given.items() if spaced(texts[n]) not in spaced(text)]:
            first = others[0]
            raise InputError(
                f"{self.path} was not scored: {len(others):,} of its questions are not the "
                f"suite's. At {by_row[first].place} it has {given[first]!r:.100}, and the "
                f"suite {texts[first]!r:.100}. Name the suite that it answers with --suite."
            )

    def _choose(self, by_row: dict[int, Record], suite: Suite) -> str:
        """Many tools keep the truth under `answer`, beside the prediction."""
        named = [name for name in self.columns if name in _PREDICTIONS]
        if not named:
            named = [name for name in self.columns if name in ("answer", *_REPLIES)]
            if "answer" in named and any(map(_TRUTH.search, set(self.columns) - {"correct"})):
                named = ["answer"]
            elif named == ["answer"]:
                named += self._rivals(by_row, suite)
        if len(named) > 1:
            raise InputError(
                f"{self.path} was not scored: the predictions could be its "
                f"{' or its '.join(named)} column. Name one with --column."
            )
        if named[0] != "answer":
            say(f"Scoring the {named[0]} column of {self.path}.")
        return named[0]

    def _rivals(self, by_row: dict[int, Record], suite: Suite) -> list[str]:
        """If `answer` is as right as labels are: any other column whose cells read as answers."""
        rows = list(by_row)[:_SAMPLE]
        truths = suite.questions.answers.tolist()

        def read(column: str) -> list[str | None]:
            cells = (by_row[n].values.get(column) for n in rows)
            return [suite.reader(cell) if isinstance(cell, str) else None for cell in cells]

        answers = read("answer")
        right = [a == suite.answers[truths[n]] for a, n in zip(answers, rows, strict=True)]
        if sum(right) < 0.9 * sum(truths[n] >= 0 for n in rows):
            return []
        in_words = not all(answer.isdecimal() for answer in answers if answer)
        others = {name: read(name) for name in self.columns if name not in _ABOUT_THE_QUESTION}
        return [
            name
            for name, cells in others.items()
            if cells != answers and name != "correct"
            if any(cell and not (in_words and cell.isdecimal()) for cell in cells)
        ]


def _id(text: str) -> str:
    """A spreadsheet may write 12 as 12.0 or 012."""
    if text.isdecimal():
        return text.lstrip("0") or "0"
    number = re.fullmatch(r"0*(\d+)([.,]0+)?", text)
    return number[1] if number else text


def _name(problem: str, ids: Sequence[str]) -> str:
    shown = ", ".join(ids[:8]) + (", ..." if len(ids) > 8 else "")
    return f"{len(ids):,} {problem} question_id ({shown})" if ids else ""
