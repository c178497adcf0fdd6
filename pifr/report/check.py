"""Comparing a result with a baseline or with the published figures, cell by cell."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pifr.datasets.labels import folded, plain
from pifr.errors import InputError
from pifr.poses import canonical_pose
from pifr.report.baselines import Baseline, Expected, read_baseline
from pifr.results.measures import Metric
from pifr.results.summary import Cell, Summary
from pifr.tasks.task import counted

PUBLISHED = "published"
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Finding:
    method: str
    column: str
    metric: str
    value: float | None
    reference: float | None
    status: Literal["ok", "worse", "not measured", "not a number"]

    def __str__(self) -> str:
        value, reference = ("none" if figure is None else f"{figure:.2f}" for figure in (self.value, self.reference))
        return f"{self.method}, {self.column}, {self.metric}: {self.status} ({value} against {reference})"


@dataclass(frozen=True)
class Verdict:
    title: str
    against: str
    tolerance: float
    findings: list[Finding]

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status != "ok"]

    @property
    def passed(self) -> bool:
        return bool(self.findings) and not self.failures

    def __str__(self) -> str:
        if not self.findings:
            return f"FAILED: no cell could be compared with {self.against}"
        worse = sum(finding.status == "worse" for finding in self.findings)
        cells = counted(len(self.findings), "cell")
        tolerance = f"(tolerance: {self.tolerance:g} point{'s' * (self.tolerance != 1)})"
        if self.passed:
            return f"Passed: 0 of {cells} got worse {tolerance}"
        unmeasured = len(self.failures) - worse
        lacking = f"{unmeasured} of {cells} {'has' if unmeasured == 1 else 'have'} no figure"
        faults = [f"{worse} of {cells} got worse {tolerance}"] * bool(worse) + [lacking] * bool(unmeasured)
        return f"FAILED: {', and '.join(faults)}"


def check(
    summary: Summary,
    against: str | Path | Summary,
    tolerance: float = 0.0,
    methods: Sequence[str] = (),
    columns: Sequence[str] = (),
) -> Verdict:
    """Every figure of the baseline, or only those of some `methods` and `columns`, must be measured and no worse."""
    if not 0 <= tolerance < 100:
        raise InputError(f"the tolerance is in points, from 0 to below 100, not {tolerance}")
    if isinstance(against, Summary):
        baseline, against = Baseline.model_validate(against.model_dump()), "the earlier result"
    else:
        baseline = _published(summary) if against == PUBLISHED else read_baseline(Path(against))
    names = _result_rows(summary, baseline)
    if unknown := [name for name in methods if name not in {*names, *(row.id for row in summary.rows)}]:
        raise InputError(f"neither the result nor {against} has a row {unknown[0]!r}")
    _refuse_other_data(summary, baseline, names, against)
    cells = {(cell.method, cell.column, cell.metric): cell for cell in summary.cells}
    known = set(summary.columns)
    chosen = {_as_spelled(column, known) for column in columns}
    if absent := chosen - known - {cell.column for cell in baseline.cells}:
        raise InputError(f"neither the result nor {against} has a column {min(absent)!r}")
    findings = []
    for expected in baseline.cells:
        method = names[expected.method]
        if (expected.value is None and expected.status != "measured") or (methods and method not in methods):
            continue
        metric = str(Metric.parse(expected.metric or summary.metrics[0]))
        column = _as_spelled(expected.column, known)
        if chosen and column not in chosen:
            continue
        cell = cells.get((method, column, metric))
        _refuse_other_count(cell, expected, against)
        status = _status(cell, expected.value, Metric.parse(metric), tolerance)
        findings.append(Finding(method, column, metric, cell.value if cell else None, expected.value, status))
    return Verdict(
        summary.title, "the published figures" if against == PUBLISHED else str(against), tolerance, findings
    )


def _status(
    cell: Cell | None, reference: float | None, metric: Metric, tolerance: float
) -> Literal["ok", "worse", "not measured", "not a number"]:
    if cell is None or cell.status != "measured":
        return "not measured"
    if cell.value is None or reference is None or not math.isfinite(cell.value + reference):
        return "not a number"
    loss = cell.value - reference if metric.lower_is_better else reference - cell.value
    return "worse" if loss > tolerance + _ROUNDING else "ok"


def _published(summary: Summary) -> Baseline:
    if summary.is_stand_in:
        raise InputError("this result is on stand-in data, which cannot be compared with published figures")
    return Baseline(
        cells=[
            Expected(method=cell.method, column=cell.column, metric=cell.metric, value=cell.published)
            for cell in summary.cells
        ]
    )


def _as_spelled(typed: str, known: Collection[str]) -> str:
    """The result's spelling of a row or column, such as `15` for `+15.0`, where exactly one fits."""
    if typed in known:
        return typed
    alike = [name for name in known if _meaning(name) == _meaning(typed)]
    return alike[0] if len(alike) == 1 else typed


@lru_cache(maxsize=4096)
def _meaning(name: str) -> str:
    return canonical_pose(folded(plain(name)))


def _result_rows(summary: Summary, baseline: Baseline) -> dict[str, str]:
    """The result's name for each of the baseline's rows. Two runs of `evaluate` have one row each, of any model."""
    ids = {row.id for row in summary.rows}
    names = {cell.method: _as_spelled(cell.method, ids) for cell in baseline.cells}
    both_evaluated = summary.made_by == baseline.made_by == "evaluate" and len(names) == len(summary.rows) == 1
    return dict.fromkeys(names, summary.rows[0].id) if both_evaluated else names


def _refuse_other_data(summary: Summary, baseline: Baseline, names: dict[str, str], against: str | Path) -> None:
    rows = {row.id: row for row in summary.rows}
    for expected in baseline.rows:
        row = rows.get(names.get(expected.id, ""))
        for key, other in (("split_hash", "another split"), ("images_hash", "other images")):
            ours, theirs = getattr(row, key, None), getattr(expected, key)
            if ours and theirs and ours != theirs:
                raise InputError(
                    f"{against} was measured on {other} than the result (row {expected.id}); make a new baseline"
                )


def _refuse_other_count(cell: Cell | None, expected: Expected, against: str | Path) -> None:
    if cell is None or cell.status != "measured":
        return
    if expected.data not in (None, cell.data):
        raise InputError(f"{against} is on {expected.data} data and the result on {cell.data} data")
    if expected.total not in (None, cell.total):
        raise InputError(
            f"{against} was measured on another split: "
            f"{cell.method}, {cell.column} has {expected.total} attempts there and {cell.total} here"
        )
