"""A row's attempts as plain arrays, with the independent units that each one involves."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from pifr.arrays import Array, Bools, Floats, Ints
from pifr.metrics.identification import cmc
from pifr.metrics.influence import Units, linked_groups
from pifr.metrics.measuring import Scores
from pifr.results.result import Result
from pifr.tasks.scoring import MAX_KEPT_SCORES, Sides
from pifr.tasks.task import Task


class Unmeasurable(Exception):
    """The attempts cannot give this figure, for the reason in the message."""


class _Matrix(NamedTuple):
    """A trial's (attempts, gallery subjects) scores, where they were kept, and the units of those subjects."""

    scores: Floats | None
    units: Ints


@dataclass(frozen=True)
class Attempts:
    """Some attempts of one `task`. `values` has the outcomes' columns, and numbers each one's fold or draw as `repeat`.

    An attempt's units are its own subject and the other: a pair's first, or the one that a probe is nearest to. Where
    an attempt meets a whole gallery, its scores are the `line` of the `trial`'s entry in `matrices`.
    """

    task: Task
    values: Mapping[str, Array]
    units: Units
    matrices: Mapping[int, _Matrix]
    row_has_strangers: bool

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if not parts:
            raise Unmeasurable("nothing was tested in this column")
        if len(parts) == 1:
            return parts[0]
        names = set.intersection(*({*part.values} for part in parts))
        return replace(
            parts[0],
            values={name: np.concatenate([part[name] for part in parts]) for name in names},
            units=Units.joined([part.units for part in parts]),
            matrices={trial: matrix for part in parts for trial, matrix in part.matrices.items()},
        )

    def __len__(self) -> int:
        return len(self.units)

    def __getitem__(self, name: str) -> Array:
        return self.values[name]

    def only(self, chosen: Bools | Ints) -> Self:
        values = {name: array[chosen] for name, array in self.values.items()}
        return replace(self, values=values, units=self.units[chosen])

    @property
    def pictured(self) -> Units:
        """The units whose images each attempt tries."""
        return self.units.own if self.matrices else self.units

    @cached_property
    def scores(self) -> Scores:
        """A pair's score, or a probe's against each gallery subject."""
        scores = self._matrix_scores() if self.matrices else Scores.of(self["score"], self["same"], self.units)
        if not (len(scores.genuine) and len(scores.impostor)):
            raise Unmeasurable("it needs both genuine and impostor scores")
        return scores

    def cmc(self) -> Floats | None:
        """None where nothing was ranked."""
        if not self.matrices or not (mated := self["mated"]).any():
            return None
        return cmc(self["better"][mated], self["tied"][mated], max(len(one.units) for one in self.matrices.values()))

    def _matrix_scores(self) -> Scores:
        parts = []
        for trial, (matrix, enrolled) in self.matrices.items():
            if matrix is None:
                raise Unmeasurable(f"of over {MAX_KEPT_SCORES:,} comparisons, only the ranks were kept")
            inside = self["trial"] == trial
            own = self.units.first[inside]
            parts.append((matrix[self["line"][inside]].ravel(), own.repeat(len(enrolled)), np.tile(enrolled, len(own))))
        scores, first, second = map(np.concatenate, zip(*parts, strict=True))
        return Scores.of(scores, first == second, Units(first, second, self.units.count))


class RowAttempts:
    """All that one row tried. `subjects` names its units, by their images' ids where they have no subject."""

    def __init__(self, result: Result, row_id: str) -> None:
        parts = sorted(result.parts(row_id), key=lambda part: part[0])
        sides = [task.sides(outcome) for _, task, outcome in parts]
        self.subjects, units = _number_units(sides)
        has_strangers = any(not side.values["mated"].all() for side in sides if "mated" in side.values)
        self._by_trial: dict[str, Attempts] = {}
        self._pieces: dict[str, list[Attempts]] = {}
        repeats = 0
        for number, ((name, task, outcome), side, own) in enumerate(zip(parts, sides, units, strict=True)):
            values: dict[str, Array] = {str(key): column.to_numpy() for key, column in outcome.attempts.items()}
            values |= side.values
            values["repeat"] = np.add(values.pop("draw"), repeats, dtype=np.int32)
            repeats, cases, matrices = int(values["repeat"].max()) + 1, values.pop("probe"), {}
            if side.enrolled is not None:
                values |= {"trial": np.full(len(cases), number), "line": np.arange(len(cases))}
                matrices = {number: _Matrix(outcome.scores, own[side.enrolled])}
            involved = Units(own[side.own], own[side.other], len(self.subjects))
            self._by_trial[name] = attempts = Attempts(task, values, involved, matrices, has_strangers)
            for column, own_attempts in _by_column(attempts, task.cases["column"], cases).items():
                self._pieces.setdefault(column, []).append(own_attempts)
        self.experiments = list(dict.fromkeys(map(experiment_of, result.outcomes[row_id])))
        self._joined: dict[str, Attempts] = {}

    @property
    def columns(self) -> set[str]:
        return set(self._pieces)

    def in_column(self, column: str) -> Attempts:
        if column not in self._joined:
            self._joined[column] = Attempts.joined(self._pieces.get(column, []))
        return self._joined[column]

    def of_experiment(self, name: str) -> Attempts:
        if len(self._pieces) == len(self.experiments) == 1:
            return self.in_column(*self._pieces)  # whose scores may be sorted already
        return Attempts.joined([own for trial, own in self._by_trial.items() if experiment_of(trial) == name])


def experiment_of(trial: str) -> str:
    """A trial is named after its experiment, and then numbered."""
    return trial.rpartition(" ")[0]


def _by_column(attempts: Attempts, columns: pd.Series, cases: Ints) -> dict[str, Attempts]:
    """`columns` are those of a task's cases, and `cases` has each attempt's."""
    codes, names = pd.factorize(columns if columns.dtype == "category" else np.asarray(columns), sort=True)
    if len(names) == 1:
        return {str(names[0]): attempts}
    tried, labels = pd.Series(codes[cases]), dict[Hashable, str](enumerate(map(str, names)))
    return {labels[code]: attempts.only(np.asarray(rows)) for code, rows in tried.groupby(tried).indices.items()}


def _number_units(sides: Sequence[Sides]) -> tuple[pd.Index, list[Ints]]:
    """The units' names, and for each trial the unit of each of its images."""
    images = pd.concat([side.images for side in sides], ignore_index=True)
    names, nameless = images["subject"].astype(str), images["subject"] == ""
    if nameless.any():
        names = names.mask(nameless, "\n" + images["dataset"].astype(str) + "\n" + images["id"].astype(str))
    numbers, subjects = pd.factorize(names, sort=True)
    units: list[Ints] = np.split(numbers.astype(np.int32), np.cumsum([len(side.images) for side in sides])[:-1])
    if nameless.any():
        links = [
            (own[side.own[side.values["same"]]], own[side.other[side.values["same"]]])
            for side, own in zip(sides, units, strict=True)
            if "same" in side.values
        ]
        first, second = np.concatenate([np.empty((2, 0), np.int32), *links], axis=1)
        groups = linked_groups(first, second, len(subjects))
        units = [groups[own] for own in units]
    return subjects, units
