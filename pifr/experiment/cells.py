"""Filling a summary's cells and curves from a result's attempts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pifr.experiment.measures import Measurement, Metric, RowMeasures, Unmeasurable, usual_metric
from pifr.experiment.protocol import AVERAGE
from pifr.experiment.result import Result
from pifr.experiment.summary import Cell, RowSummary, Spread, Summary
from pifr.metrics.identification import cmc
from pifr.metrics.resampling import interval
from pifr.metrics.verification import Roc

_ROC_POINTS = 200


def parse_metrics(names: Sequence[str], task: str) -> list[Metric]:
    return list(dict.fromkeys(Metric.parse(name, task) for name in names)) or [usual_metric(task)]


def fill_in(result: Result, metrics: Sequence[Metric]) -> Result:
    """Measure every cell of every row that ran. The other rows get cells without values."""
    summary = result.summary
    summary.cells = []
    for row in summary.rows:
        measures = RowMeasures(result, row.id) if row.id in result.outcomes else None
        for metric in metrics:
            summary.cells += _row_cells(summary, row, metric, measures)
        if measures is not None:
            _add_curve(row, measures, result)
    return result


def _row_cells(summary: Summary, row: RowSummary, metric: Metric, measures: RowMeasures | None) -> list[Cell]:
    comparable = row.data == "real" and metric == usual_metric(summary.task)
    measured: list[Measurement] = []
    cells, own_columns = [], set(row.columns)
    for column in summary.columns:
        published = row.published.get(column) if comparable else None
        fields: dict[str, Any] = {"status": "skipped", "reason": row.skipped}
        if column not in own_columns:
            fields = {"status": "not applicable"}
        elif measures is not None:
            try:
                if column != AVERAGE or len(row.columns) == 1:
                    measured.append(measures.measure(metric, column))
                elif len(measured) == len(row.columns) - 1:
                    measured.append(Measurement.mean_of(measured))
                else:
                    raise Unmeasurable("one of its columns was not measured")
                fields = _figures(measured[-1], published, summary.task, measures.weights.shape[1])
            except Unmeasurable as reason:
                fields = {"status": "not applicable", "reason": str(reason)}
        cells.append(
            Cell(method=row.id, column=column, metric=str(metric), data=row.data, published=published, **fields)
        )
    return cells


def _figures(measurement: Measurement, published: float | None, task: str, subjects: int) -> dict[str, Any]:
    correct = measurement.correct and round(measurement.correct, 6)
    return {
        "status": "measured",
        "value": _percent(measurement.value),
        "difference": None if published is None else _percent(measurement.value - published / 100),
        "correct": int(correct) if correct is not None and correct % 1 == 0 else correct,
        "total": measurement.total,
        "spread": _spread(measurement, task, subjects),
        "interval": tuple(map(_percent, interval(measurement.resampled))) if measurement.can_be_resampled else None,
        "missed": measurement.missed,
        "value_misses_wrong": None if measurement.misses_wrong is None else _percent(measurement.misses_wrong),
    }


def _spread(measurement: Measurement, task: str, subjects: int) -> Spread | None:
    repeats = np.array(list((measurement.repeats or {}).values()))
    if not len(repeats):
        if not measurement.can_be_resampled:
            return None
        kind, value = f"standard error from resampling {subjects} subjects", np.nanstd(measurement.resampled)
    elif task == "verification":
        kind, value = f"standard error over {len(repeats)} folds", np.sqrt(repeats.var(ddof=1) / len(repeats))
    else:  # repeats share their subjects, so a standard error would claim too much
        kind, value = f"standard deviation over {len(repeats)} repeats", repeats.std(ddof=1)
    return Spread(kind=kind, value=_percent(value))


def _add_curve(row: RowSummary, measures: RowMeasures, result: Result) -> None:
    attempts = measures.attempts
    if result.summary.task == "identification":
        mated = attempts[attempts["mated"]]
        subjects = max(len(trial.subjects) for _, trial, _ in result.parts(row.id))
        row.cmc = [_percent(share) for share in cmc(mated["better"].to_numpy(), mated["tied"].to_numpy(), subjects)]
    elif attempts["same"].nunique() == 2:
        roc = Roc.from_scores(*(attempts.loc[attempts["same"] == same, "score"].to_numpy() for same in (True, False)))
        kept = np.unique(np.linspace(0, len(roc.far) - 1, _ROC_POINTS).round().astype(int))
        row.roc = {name: [_percent(rate) for rate in rates[kept]] for name, rates in roc._asdict().items()}


def _percent(share: float | np.floating) -> float:
    return round(100 * float(share), 10) + 0.0
