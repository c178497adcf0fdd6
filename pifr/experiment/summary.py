"""A result's figures and how they were made: what `--format json` prints, and all that a baseline needs."""

from collections.abc import Iterator
from itertools import product
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from pifr.experiment.protocol import Task

Status = Literal["measured", "not applicable", "skipped"]
Data = Literal["real", "stand-in"]


class Record(BaseModel):
    model_config = ConfigDict(defer_build=True)

    def unset_keys(self) -> Iterator[str]:
        """The keys, at any depth, that took their defaults."""
        yield from sorted(type(self).model_fields.keys() - self.model_fields_set)
        for key, value in self:
            if isinstance(value, list) and value and isinstance(value[0], Record):
                yield from (f"{key}.{inner}" for item in value for inner in item.unset_keys())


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

    @model_validator(mode="after")
    def _check_steps_and_curve(self) -> Self:
        if not all(isinstance(step.get("step"), str) for step in self.steps):
            raise ValueError("a step has no name")
        far, tar = ((self.roc or {}).get(name, []) for name in ("far", "tar"))
        if self.roc is not None and (len(far) != len(tar) or 0 not in far):
            raise ValueError("its ROC is not whole")
        return self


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

    @property
    def is_whole(self) -> bool:
        """Whether each row has one cell for each column and metric."""
        places = product((row.id for row in self.rows), self.columns, self.metrics)
        found = sorted((cell.method, cell.column, cell.metric) for cell in self.cells)
        complete = len(found) == len(set(found)) == len(self.rows) * len(self.columns) * len(self.metrics) > 0
        own_columns = all((row.columns or row.skipped) and set(row.columns) <= set(self.columns) for row in self.rows)
        return complete and own_columns and found == sorted(places)
