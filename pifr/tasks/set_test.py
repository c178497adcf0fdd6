"""The test of a benchmark set: one that trains nothing, and is scored by the rule of the set's community."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import pandas as pd

from pifr.arrays import Array, Bools, Floats, Ints
from pifr.metrics.estimates import Estimate
from pifr.metrics.influence import Units
from pifr.tasks.scoring import Outcome
from pifr.tasks.task import Task

YAW_GAP = "yaw_gap"


@dataclass(frozen=True)
class Embeddings:
    """Item i, an image or a template, has the vector `values[rows[i]]`, so neither repeats nor a large file are copied.

    An item is `missed` if no face was found in it. One whose vector is all zeros matches nothing.
    """

    values: Floats
    rows: Ints
    missed: Bools


class Credits(NamedTuple):
    """What each counted case adds to a figure, from 0 to 1, at the thresholds of the whole test."""

    cases: Ints
    values: Array
    units: Units
    missed: Bools


class Figure(NamedTuple):
    """`credits` are None for a figure that is no mean over cases. `by_fold` has the figures that it is the mean of."""

    estimate: Estimate
    credits: Credits | None = None
    by_fold: Floats | None = None


class SetTest(Task):
    """Its `name` is the set's, and is its column of the table.

    Its tables of images have each image's `item`, by which its embedding is found, and perhaps its estimated `yaw`.
    """

    kind = "benchmark"
    own_metrics: ClassVar[tuple[str, ...]] = ("accuracy", "rank", "open-set", "map")
    papers_metric = "accuracy"
    decimals = 2
    has_folds = False

    @property
    @abstractmethod
    def metric_kinds(self) -> tuple[str, ...]: ...

    @abstractmethod
    def judge(self, embeddings: Embeddings) -> Outcome:
        """Score every case by cosines."""

    @abstractmethod
    def figure(self, outcome: Outcome, kind: str, level: float) -> Figure:
        """For one of the `metric_kinds`, at a level that the test has enough `impostors` for."""

    @property
    @abstractmethod
    def impostors(self) -> int:
        """How many scores a false accept rate is read from."""

    @abstractmethod
    def rule(self, kind: str) -> str | None:
        """How this kind of figure is measured, where that is the community's way and not pifr's own."""

    @property
    @abstractmethod
    def has_yaws(self) -> bool: ...

    @abstractmethod
    def yaws(self, cases: Ints) -> tuple[Floats, Floats]:
        """The estimated yaw of the two faces of each case."""

    @property
    def own_columns(self) -> list[str]:
        """What its cases can be grouped by."""
        return [YAW_GAP] * self.has_yaws

    def group_values(self, column: str, cases: Ints) -> pd.Series:
        """The value of each of these cases in one of the `own_columns`, as text."""
        if column in self.cases:
            return self.cases[column].iloc[cases].astype(str).reset_index(drop=True)
        first, second = self.yaws(cases)
        return pd.Series(abs(first - second).clip(max=180)).map(lambda gap: "" if math.isnan(gap) else str(int(gap)))
