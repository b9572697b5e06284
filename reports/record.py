"""What is stored about a result, beside its predictions."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, computed_field


class Measured(BaseModel, frozen=True):
    """A metric, as it was when the result was made."""

    source: str  # its class, and a digest of the code if it is a plug-in
    note: str = ""


class PaperFigures(BaseModel, frozen=True):
    position: int
    relational: float
    non_relational: float


class Record(BaseModel, frozen=True):
    # The test.
    suite: str  # the text that opens it again
    suite_title: str  # that, without its settings
    suite_name: str
    suite_digest: str
    suite_tags: str | None
    images: int
    metrics: dict[str, Measured]  # each has a column. The first is `accuracy`
    comparable: bool
    paired: bool
    in_paper: bool
    protocol: str | None = None  # what published figures that compare with it are filed under
    reported_by: list[str] = []  # tags whose breakdowns belong with the headline
    severity: int | float | None
    colors: list[str]  # of its world

    # Who answered.
    method: str
    remarks: dict[str, str] = {}  # what its label says beyond the name, by parameter or option
    target: str
    params: dict[str, Any] = {}
    contents: dict[str, Any] = {}  # the same, with a digest for each file that one names
    source: str | None = None
    device: str | None = None
    seed: int
    oracle: list[str] = []
    ceiling: bool = False
    paper: PaperFigures | None = None
    train_suites: list[str] = []
    train_size: int | None = None
    train_overlap: int | None = None

    # The outcome.
    weights: dict[str, dict[str, Any]] = {}  # each network's own record
    tags: list[str] = []  # the columns that accuracy is broken down by
    figures: dict[str, float | None] = {}  # the world's own, for the whole result
    missing: int = 0  # questions that a scored file lacks
    eval_seconds: float | None = None
    machine: dict[str, Any] = {}
    created: str = ""
    used: str = ""  # when it was last made or served
    format: int = 2  # that it was stored in

    @computed_field
    @property
    def label(self) -> str:
        return labelled(self.method, self.remarks)

    @property
    def version(self) -> tuple[str | None, ...]:
        """Of the data set: equal where questions, labels, tags and accuracy's meaning are."""
        return self.suite_digest, self.suite_tags, self.metrics["accuracy"].source

    @property
    def request(self) -> tuple[Any, ...]:
        """What the user asked for. A parameter that is None may be newer than another result."""
        params = {name: value for name, value in self.params.items() if value is not None}
        return self.target, params, self.suite, self.images, self.device, self.train_suites

    @property
    def setup(self) -> tuple[Any, ...]:
        """What the seeds of one row have in common."""
        metrics = {name: metric.source for name, metric in self.metrics.items()}
        method = self.method, self.contents, self.source, self.device, self.train_suites
        return *self.version, self.images, metrics, *method

    def having(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def labelled(name: str, remarks: Mapping[str, str], without: str = "") -> str:
    shown = [text for key, text in remarks.items() if key != without]
    return f"{name} ({', '.join(shown)})" if shown else name
