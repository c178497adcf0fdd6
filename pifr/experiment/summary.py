"""A result's figures and how they were made: what `--format json` prints, and all that a baseline needs."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from pifr.experiment.protocol import Task

Status = Literal["measured", "not applicable", "skipped"]
Data = Literal["real", "stand-in"]


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Spread(Record):
    kind: str
    value: float


class Cell(Record):
    """One figure, in percent. `interval` is its 95% confidence interval from resampling subjects."""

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


class RowSummary(Record):
    """`split_hash` stands for who trained and who was tested, and `images_hash` for the tested images' content."""

    id: str
    label: str
    columns: list[str]
    data: Data = "real"
    skipped: str | None = None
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
    cmc: list[float] | None = None
    roc: dict[str, list[float]] | None = None


class Summary(Record):
    protocol: str
    title: str
    task: Task
    paper: str | None = None
    notes: list[str] = []
    settings: dict[str, Any] = {}
    overrides: dict[str, Any] = {}
    seed: int | None = None
    roots: dict[str, str] = {}
    inputs: dict[str, str] = {}
    made_by: Literal["reproduce", "evaluate", "import-scores"] = "reproduce"
    command: str | None = None
    versions: dict[str, str] = {}
    columns: list[str] = []
    rows: list[RowSummary] = []
    cells: list[Cell] = []

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(cell.metric for cell in self.cells))

    @property
    def is_stand_in(self) -> bool:
        return any(cell.data == "stand-in" for cell in self.cells)
