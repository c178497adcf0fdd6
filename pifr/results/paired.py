"""Whether rows differ by more than chance, on the same attempts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pifr.arrays import Ints
from pifr.errors import InputError, some_of
from pifr.metrics.estimates import Estimate, contrast, holm
from pifr.protocol.schema import AVERAGE
from pifr.results.attempts import Attempts, RowAttempts, Unmeasurable
from pifr.results.measures import Metric, averaged_columns, measure
from pifr.results.result import Result
from pifr.results.set_figures import paired_estimates

CHANCE = 0.05  # the p-value below which a difference counts as more than chance
_HASHES = ("split_hash", "images_hash")


@dataclass(frozen=True)
class Difference:
    """The row `method`, whose figure is `first`, less the row `against`. Figures are in percent.

    `interval` is the difference's 95% confidence interval, and `p_value` is two-sided. `corrected_p_value` allows for
    the number of rows that were tested in this column.
    """

    column: str
    first: float
    second: float
    difference: float
    interval: tuple[float, float]
    p_value: float
    corrected_p_value: float
    method: str
    against: str


class Unpaired(InputError):
    """Two rows did not take the same test."""


@dataclass(frozen=True)
class NamedRow:
    name: str
    result: Result
    id: str


class Reference:
    """The row that others are tested against. Subjects are the tests' units."""

    def __init__(self, row: NamedRow, metric: Metric) -> None:
        self._row, self._metric = row, metric

    def differences(self, row: NamedRow) -> list[Difference]:
        """One for each column, and for their average."""
        if row.result.summary.is_benchmark or self._row.result.summary.is_benchmark:
            ours, theirs = paired_estimates([(side.result, side.id) for side in (row, self._row)], self._metric)
        else:
            ours, theirs = self._estimates(self._aligned(row)), self._own_estimates
        found = []
        for column, ahead in ours.items():
            behind = theirs[column]
            difference, (low, high), p_value = contrast(ahead, behind)
            figures, names = (100 * ahead.value, 100 * behind.value, 100 * difference), (row.name, self._row.name)
            found.append(Difference(column, *figures, (100 * low, 100 * high), p_value, p_value, *names))
        return found

    @cached_property
    def _attempts(self) -> RowAttempts:
        return RowAttempts(self._row.result, self._row.id)

    @cached_property
    def _own_estimates(self) -> dict[str, Estimate]:
        return self._estimates({column: self._attempts.in_column(column) for column in self._attempts.columns})

    def _estimates(self, attempts: Mapping[str, Attempts]) -> dict[str, Estimate]:
        """By column. One that cannot be measured is left out, and then so is an average that needs it."""
        columns = self._row.result.row(self._row.id).columns
        own, reasons = {}, []
        for column in (name for name in columns if name in attempts):
            try:
                own[column] = measure(self._metric, attempts[column]).estimate
            except Unmeasurable as reason:
                reasons.append(reason)
        if not own:
            raise InputError(f"{self._metric} cannot be measured: {reasons[0]}")
        if AVERAGE in columns and own.keys() >= {*(averaged := averaged_columns(columns))}:
            own[AVERAGE] = Estimate.mean_of([own[column] for column in averaged])
        return own

    def _aligned(self, row: NamedRow) -> dict[str, Attempts]:
        """The row's attempts by column, in the order of the reference's."""
        ours, theirs, sides = RowAttempts(row.result, row.id), self._attempts, (row, self._row)
        # Imported scores are hashed by who met whom, and never like a split that pifr ran.
        one_is_imported = [side.result.summary.made_by for side in sides].count("import-scores") == 1
        hashes = [{getattr(side.result.row(side.id), key) for side in sides} - {None} for key in _HASHES]
        is_one_split = one_is_imported or max(map(len, hashes)) <= 1
        if is_one_split and ours.subjects.equals(theirs.subjects) and ours.columns == theirs.columns:
            aligned = {name: _ordered_like(ours.in_column(name), theirs.in_column(name)) for name in ours.columns}
            if all(aligned.values()):
                return {name: attempts for name, attempts in aligned.items() if attempts}
        raise Unpaired(
            f"{row.name} and {self._row.name} were not tested on the same split and images, so they cannot be paired; "
            "choose rows that were with --method"
        )


def choose_rows(results: Sequence[tuple[str, Result]], methods: Sequence[str], against: str | None) -> list[NamedRow]:
    """The rows to test, and last the one to test them against. Rows with one id are named after their files too."""
    files = [file for file, _ in results]
    files = [file + f" ({number})" * (files.count(file) > 1) for number, file in enumerate(files, 1)]
    by_file = [
        [NamedRow(f"{file}:{row}", result, row) for row in result.outcomes]
        for file, (_, result) in zip(files, results, strict=True)
    ]
    rows = every = [row for own in by_file for row in own]
    if len(results) == len(methods) == 2 and all(map(_called, methods, by_file, strict=True)):
        rows = [row for name, own in zip(methods, by_file, strict=True) for row in _called(name, own)]
    elif methods:
        rows = list({row.name: row for name in methods for row in _required(name, every)}.values())
    references = _required(against, every) if against else rows[1:] if len(rows) == 2 else rows[:1]
    if len(references) > 1:
        raise InputError(f"{against!r} could be {some_of([row.name for row in references])}; name one of those")
    rows = [row for row in rows if row.name not in [one.name for one in references]] + references
    if len(rows) < 2:
        raise InputError("a comparison needs two or more rows; give another result, or another --method")
    is_shared = len({row.id for row in rows}) < len(rows)
    return [row if is_shared else replace(row, name=row.id) for row in rows]


def compare_rows(rows: Sequence[NamedRow], against: NamedRow, metric: Metric) -> list[Difference]:
    reference = Reference(against, metric)
    return corrected([difference for row in rows for difference in reference.differences(row)])


def corrected(differences: Sequence[Difference], tests: int | None = None) -> list[Difference]:
    """With each column's p-values corrected for their number, or for so many `tests`."""
    p_values: dict[str, dict[str, float]] = {}
    for one in differences:
        p_values.setdefault(one.column, {})[one.method] = one.p_value
    raised = {column: dict(zip(own, holm(list(own.values()), tests), strict=True)) for column, own in p_values.items()}
    return [replace(one, corrected_p_value=raised[one.column][one.method]) for one in differences]


def _called(name: str, rows: Sequence[NamedRow]) -> list[NamedRow]:
    """By their id, their file, or both."""
    return [row for row in rows if name in (row.id, row.name, row.name.removesuffix(f":{row.id}"))]


def _required(name: str, rows: Sequence[NamedRow]) -> list[NamedRow]:
    if not (called := _called(name, rows)):
        raise InputError(
            f"there is no measured row {name!r}; there are {some_of(dict.fromkeys(row.id for row in rows))}"
        )
    return called


def _ordered_like(attempts: Attempts, model: Attempts) -> Attempts | None:
    """Two score files need not list their attempts in one order. None where they do not list the same."""
    ours, theirs = (_keys(side) for side in (attempts, model))
    if ours.shape != theirs.shape:
        return None
    if np.array_equal(ours, theirs):
        return attempts
    order = np.lexsort(ours)[np.argsort(np.lexsort(theirs))]
    return attempts.only(order) if np.array_equal(ours[:, order], theirs) else None


def _keys(attempts: Attempts) -> Ints:
    units = attempts.pictured
    return np.stack([units.first, units.first if units.second is None else units.second, attempts["repeat"]])
