"""What a protocol file may say. docs/protocols.md describes each key."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    PositiveInt,
    model_validator,
)

from pifr.errors import InputError, some_of
from pifr.features.recipe import Recipe, Size
from pifr.io.text_files import column_name

FEATURES = "features"  # the key of a grid that lists features to choose from
AVERAGE = "average"
IN_MEMORY = "(in memory)"  # in place of the path of samples or embeddings that came from Python
MAX_PARTS = 1000  # rows, experiments, or selections of one role
MAX_STEPS = 32
MAX_TESTS = 10_000
_RANGE = re.compile(r"\s*([+-]?\d{1,9})\s*\.\.\s*([+-]?\d{1,9})\s*")


class KeyFault(ValueError):
    """What is wrong under these keys of a protocol."""

    def __init__(self, keys: Sequence[str | int], cause: str) -> None:
        super().__init__(f"{'.'.join(map(str, keys))}: {cause}")
        self.keys, self.cause = keys, cause


def range_of(value: object) -> range:
    """The numbers of a text such as `"08..10"`, and none for any other value."""
    match = _RANGE.fullmatch(value) if isinstance(value, str) else None
    return range(int(match[1]), int(match[2]) + 1) if match else range(0)


def _listed(value: object) -> object:
    return list(value) if isinstance(value, list | tuple) else [value]


def _with_ranges_spelled_out(values: object) -> object:
    """`"08..10"` stands for 08, 09 and 10."""
    spelled: list[object] = []
    for value in values if isinstance(values, list) else [values]:
        if isinstance(value, str) and (match := _RANGE.fullmatch(value)):
            if not (numbers := range_of(value)):
                raise ValueError(f"the range {value!r} must run upward")
            width = len(match[1]) if match[1].isdecimal() else 0
            spelled += [str(number).zfill(width) for number in numbers]
        else:
            spelled.append(value)
    return spelled


def _as_spec(step: object) -> object:
    if isinstance(step, dict) and not isinstance(step.get("step"), str):
        raise ValueError('a step needs its name, as in {step = "pca", components = 100}')
    return {"step": step} if isinstance(step, str) else step


Column = Annotated[str, AfterValidator(column_name)]
Values = Annotated[list[str], BeforeValidator(_with_ranges_spelled_out), Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)


class OwnData(Section):
    """A user's own data."""

    source: str
    dataset: str | None = None
    pattern: str | None = None
    exclude: Annotated[list[str], BeforeValidator(_listed)] = []
    pairs: str | None = None
    split_file: str | None = None
    split_seed: int = 0
    train_share: Annotated[float, Field(ge=0, le=1)] = 0.5
    keep_together: str | None = None
    gallery: dict[Column, Values] = {}
    repeats: Annotated[int, Field(gt=0, le=1000)] = 1

    def refuse_given(self, *keys: str, because: str) -> None:
        """An option that would do nothing is a mistake."""
        if given := [key for key in keys if getattr(self, key) != type(self).model_fields[key].default]:
            raise InputError(f"--{given[0].replace('_', '-')} does not apply, as {because}")


class Selection(Section):
    """Some of a dataset's samples."""

    dataset: str | None = None
    among: dict[Column, Values] = {}
    earliest: Column | None = None
    where: dict[Column, Values] = {}
    pose: str | None = None
    low_resolution: Size | None = None


Selections = Annotated[list[Selection], BeforeValidator(_listed), Field(max_length=MAX_PARTS)]


class Division(Section):
    """Which subjects train; the others test."""

    pick: Literal["first", "last", "random"]
    train: PositiveInt
    dataset: str | None = None
    repeats: Annotated[int, Field(gt=0, le=1000)] = 1
    seed: int = 0


class Columns(Section):
    by: Annotated[list[Column], BeforeValidator(_listed), Field(max_length=2)] = []
    pool_sides: bool = False
    bins: Annotated[list[float], Field(min_length=2)] | None = None


class Experiment(Section):
    dataset: str
    task: str = "identification"
    expect_subjects: dict[str, PositiveInt] = {}
    divide: Division | None = None
    shared_subjects: bool = False
    only_subjects: str | None = None
    train: Selections = []
    gallery: Selections = []
    probe: Selections = []
    draws: Annotated[int, Field(gt=0, le=1000)] | None = None
    gallery_per: Column | None = None
    combine: Literal["max", "mean"] = "max"
    open_set: bool = False
    low_resolution: Size | None = None  # of the images in pairs
    column: str | None = None
    columns: Columns = Columns()

    @property
    def test_count(self) -> int:
        return (self.divide.repeats if self.divide else 1) * (self.draws or 1)

    @property
    def datasets(self) -> list[str]:
        named = [selection.dataset or self.dataset for selection in self.train + self.gallery + self.probe]
        return list(dict.fromkeys(named or [self.dataset]))


class Row(Section):
    label: str | None = None
    features: str
    steps: Annotated[list[Annotated[dict[str, Any], BeforeValidator(_as_spec)]], Field(max_length=MAX_STEPS)] = []
    experiments: list[str] = []
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    tune: bool = False
    note: str | None = None
    published: dict[str, Annotated[float, Field(ge=0, le=100)]] = {}
    published_standard_error: FiniteFloat | None = None

    @property
    def tried_features(self) -> list[str]:
        """Its own features, and any others that its grid lists."""
        return list(dict.fromkeys([self.features, *map(str, self.grid.get(FEATURES, ()))]))

    @property
    def grid_steps(self) -> list[str]:
        """The step that each of the grid's keys belongs to."""
        return [key.partition(".")[0] for key in self.grid if key != FEATURES]


class Heading(Section):
    """What a table says of itself. `overrides` are the user's changes: settings, and steps' parameters."""

    name: str
    title: str
    paper: str | None = None
    notes: list[str] = []
    settings: dict[str, Any] = {}
    overrides: dict[str, Any] = {}
    metrics: list[str] = []


class Protocol(Heading):
    landmarks: Literal["auto", "detector", "annotations"] = "auto"
    detector: str | None = None
    annotations: dict[str, str] = {}
    embeddings: dict[str, str | dict[str, str]] = {}  # a file, or one for each dataset
    data: dict[str, OwnData] = {}
    features: dict[str, Recipe] = {}
    experiments: Annotated[dict[str, Experiment], Field(min_length=1, max_length=MAX_PARTS)]
    development: dict[str, Experiment] = {}
    rows: Annotated[dict[str, Row], Field(max_length=MAX_PARTS)] = {}

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        if len({experiment.task for experiment in self.experiments.values()}) > 1:
            raise KeyFault(["experiments"], "one table cannot hold both identification and verification")
        for key in ("experiments", "development"):
            if sum(experiment.test_count for experiment in getattr(self, key).values()) > MAX_TESTS:
                raise KeyFault([key], f"their repeats times their draws are over the limit of {MAX_TESTS:,} in all")
        if lowered := [name for name, recipe in self.features.items() if recipe.low_resolution]:
            raise KeyFault(["features", lowered[0], "low_resolution"], "it belongs to an experiment's selections")
        if detected := [name for name, recipe in self.features.items() if recipe.detector]:
            raise KeyFault(["features", detected[0], "detector"], "it belongs at the top of the protocol")
        features = self.features | self.embeddings
        for name, row in self.rows.items():
            for key, wanted, known in (
                ("features", [row.features], features),
                ("experiments", row.experiments, self.experiments),
                ("grid", row.grid_steps, [step["step"] for step in row.steps]),
                ("grid", row.tried_features, features),
            ):
                if unknown := [item for item in wanted if item not in known]:
                    raise KeyFault(["rows", name, key], f"there is no {unknown[0]!r}; there are {some_of(known, 30)}")
            columns = [self.experiments[key].column for key in self.experiments_of(row)]
            if len(columns) > 1 and len(set(columns) - {None}) < len(columns):
                raise KeyFault(["rows", name, "experiments"], "name one, or give each experiment a `column` of its own")
        return self

    def experiments_of(self, row: Row) -> list[str]:
        return row.experiments or list(self.experiments)

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(name for experiment in self.experiments.values() for name in experiment.datasets))

    @property
    def used_experiments(self) -> dict[str, Experiment]:
        names = {name for row in self.rows.values() for name in self.experiments_of(row)}
        return {name: experiment for name, experiment in self.experiments.items() if name in names}

    @property
    def used_datasets(self) -> list[str]:
        return list(dict.fromkeys(name for one in self.used_experiments.values() for name in one.datasets))

    def embeddings_of(self, name: str) -> dict[str, Path]:
        """The file for each dataset."""
        files = self.embeddings[name]
        by_dataset = dict.fromkeys(self.datasets, files) if isinstance(files, str) else files
        return {dataset: Path(file) for dataset, file in by_dataset.items()}


def parameters_in(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Those spelled STEP.PARAMETER."""
    return {key: value for key, value in overrides.items() if "." in key}


def settings_in(overrides: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in overrides.items() if key not in parameters_in(overrides)}
