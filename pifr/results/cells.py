"""Filling a summary's cells and curves from a result's attempts."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pifr.protocol.schema import AVERAGE
from pifr.results.attempts import Attempts, RowAttempts, Unmeasurable
from pifr.results.measures import Measurement, Metric, averaged_columns, measure, percent, pooled_value, usual_metric
from pifr.results.result import Result
from pifr.results.set_cells import fill_in_sets
from pifr.results.summary import Cell, Curves, RowSummary, Spread, Summary

_ROC_POINTS = 200


def parse_metrics(names: Sequence[str], task: str) -> list[Metric]:
    return list(dict.fromkeys(Metric.parse(name, task) for name in names)) or [usual_metric(task)]


def fill_in(result: Result, metrics: Sequence[Metric]) -> Result:
    """Measure every cell of every row that ran. The other rows get cells without values."""
    summary = result.summary
    if summary.is_benchmark:
        return fill_in_sets(result, metrics)
    summary.cells = []
    for row in summary.rows:
        attempts = RowAttempts(result, row.id) if row.id in result.outcomes else None
        for metric in metrics:
            summary.cells += _row_cells(summary, row, metric, attempts)
        if attempts is not None:
            curves = {name: _curves(attempts.of_experiment(name)) for name in attempts.experiments}
            whole = curves.popitem()[1] if len(curves) == 1 else Curves()
            row.cmc, row.roc, row.curves = whole.cmc, whole.roc, curves
    return result


def _row_cells(summary: Summary, row: RowSummary, metric: Metric, attempts: RowAttempts | None) -> list[Cell]:
    comparable = row.data == "real" and metric == usual_metric(summary.task)
    measured: dict[str, Measurement] = {}
    cells, own_columns, averaged = [], set(row.columns), averaged_columns(row.columns)
    for column in summary.columns:
        published = row.published.get(column) if comparable else None
        fields: dict[str, Any] = {"status": "skipped" if row.applicable else "not applicable", "reason": row.skipped}
        if column not in own_columns:
            fields = {"status": "not applicable"}
        elif attempts is not None:
            try:
                if column != AVERAGE or averaged == [AVERAGE]:
                    measured[column] = measure(metric, attempts.in_column(column))
                    fields = _figures(measured[column], published)
                elif measured.keys() >= set(averaged):
                    fields = _figures(Measurement.mean_of([measured[own] for own in averaged]), published)
                    fields["pooled"] = _pooled(metric, attempts, fields["value"])
                else:
                    raise Unmeasurable("one of its columns was not measured")
            except Unmeasurable as reason:
                fields = {"status": "not applicable", "reason": str(reason)}
        cells.append(
            Cell(method=row.id, column=column, metric=str(metric), data=row.data, published=published, **fields)
        )
    return cells


def _figures(measurement: Measurement, published: float | None) -> dict[str, Any]:
    estimate, correct = measurement.estimate, measurement.correct and round(measurement.correct, 6)
    interval = estimate.interval
    return {
        "status": "measured",
        "value": percent(estimate.value),
        "difference": None if published is None else percent(estimate.value - published / 100),
        "correct": int(correct) if correct is not None and correct % 1 == 0 else correct,
        "total": measurement.total,
        "spread": _spread(measurement),
        "interval": interval and tuple(map(percent, interval)),
        "missed": measurement.missed,
        "value_misses_wrong": None if measurement.misses_wrong is None else percent(measurement.misses_wrong),
    }


def _pooled(metric: Metric, attempts: RowAttempts, average: float) -> float | None:
    if len(attempts.experiments) > 1:
        return None
    pooled = percent(pooled_value(metric, attempts.of_experiment(*attempts.experiments)))
    return None if math.isclose(pooled, average, abs_tol=1e-6) else pooled


def _spread(measurement: Measurement) -> Spread | None:
    repeats, subjects = np.array(list((measurement.repeats or {}).values())), measurement.estimate.influence.units
    if not len(repeats):
        if subjects < 2:
            return None
        kind, value = f"standard error over {subjects} subjects", measurement.estimate.standard_error
    elif measurement.has_folds:
        kind, value = f"standard error over {len(repeats)} folds", np.sqrt(repeats.var(ddof=1) / len(repeats))
    else:  # repeats share their subjects, so a standard error would claim too much
        kind, value = f"standard deviation over {len(repeats)} repeats", repeats.std(ddof=1)
    return Spread(kind=kind, value=percent(value))


def _curves(attempts: Attempts) -> Curves:
    if (shares := attempts.cmc()) is not None:
        return Curves(cmc=list(map(percent, shares)))
    try:
        roc = attempts.scores.roc
    except Unmeasurable:
        return Curves()
    kept = np.unique(np.linspace(0, len(roc.far) - 1, _ROC_POINTS).round().astype(int))
    return Curves(roc={name: list(map(percent, rates[kept])) for name, rates in roc._asdict().items()})
