"""A result's figures and how they were made: what `--format json` prints, and all that a baseline needs."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from pifr.errors import InputError, some_of

Status = Literal["measured", "not applicable", "skipped"]
Data = Literal["real", "stand-in"]


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Spread(Record):
    kind: str
    value: float


class Cell(Record):
    """One figure, in percent. `interval` is its 95% confidence interval for new subjects.

    An average is the mean of its columns, and has the figure over all attempts at once as `pooled`, where that differs.
    """

    method: str
    column: str
    metric: str
    status: Status
    data: Data
    value: float | None = None
    published: float | None = None
    difference: float | None = None
    correct: int | float | None = None
    total: int | None = None
    spread: Spread | None = None
    interval: tuple[float, float] | None = None
    missed: int | None = None
    value_misses_wrong: float | None = None
    reason: str | None = None
    pooled: float | None = None


class GroupCell(Cell):
    """A benchmark's figure over those cases of a set whose column `by` has the value `group`."""

    by: str
    group: str


class Curves(Record):
    """The CMC or the ROC of one experiment."""

    cmc: list[float] | None = None
    roc: dict[str, list[float]] | None = None


class RowSummary(Curves):
    """`split_hash` stands for who trained and who was tested, and `images_hash` for the tested images' content.

    A row that is not `applicable` does not suit the data, for the reason in `skipped`. A row of several experiments has
    no `cmc` or `roc` of its own, but `curves` for each of them. In a benchmark, `failures` has the error of each set on
    which it was not measured.
    """

    id: str
    label: str
    columns: list[str]
    data: Data = "real"
    skipped: str | None = None
    applicable: bool = True
    failures: dict[str, str] = {}
    features: str | None = None
    steps: list[dict[str, Any]] = []
    scorer: str | None = None
    supervision: str | None = None
    outside_data: Literal["none", "landmarks", "identities", "unknown"] | None = None
    marks: list[str] = []
    note: str | None = None
    tuned: dict[str, list[Any]] = {}
    published: dict[str, float] = {}
    published_standard_error: float | None = None
    split_hash: str | None = None
    images_hash: str | None = None
    curves: dict[str, Curves] = {}


class Summary(Record):
    """`experiments` say in sentences what was tested. `by` names the samples' columns that the `columns` follow.

    A benchmark's columns are its sets, of which some may be `stand_ins`. There, `by` names what its `groups` follow.
    """

    protocol: str
    title: str
    task: str
    paper: str | None = None
    experiments: list[str] = []
    notes: list[str] = []
    settings: dict[str, Any] = {}
    overrides: dict[str, Any] = {}
    seed: int | None = None
    roots: dict[str, str] = {}
    inputs: dict[str, str] = {}
    made_by: Literal["reproduce", "evaluate", "import-scores", "benchmark"] = "reproduce"
    command: str | None = None
    versions: dict[str, str] = {}
    by: list[str] = []
    columns: list[str] = []
    rows: list[RowSummary] = []
    cells: list[Cell] = []
    stand_ins: list[str] = []
    groups: list[GroupCell] = []

    @property
    def is_benchmark(self) -> bool:
        return self.made_by == "benchmark"

    def renamed(self, title: str | None = None, labels: Mapping[str, str] | None = None) -> Self:
        """A copy with another title, and other labels for the rows with these ids."""
        ids, labels = [row.id for row in self.rows], labels or {}
        if unknown := [name for name in labels if name not in ids]:
            raise InputError(f"there is no row {unknown[0]!r} to label; there are {some_of(ids)}")
        rows = [row.model_copy(update={"label": labels.get(row.id) or row.label}) for row in self.rows]
        return self.model_copy(update={"title": title or self.title, "rows": rows})

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(cell.metric for cell in self.cells))

    @property
    def is_stand_in(self) -> bool:
        return any(cell.data == "stand-in" for cell in self.cells)
