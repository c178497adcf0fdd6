"""Whether two rows differ by more than chance, on the same attempts."""

from dataclasses import dataclass

import numpy as np

from pifr.arrays import Floats
from pifr.errors import InputError
from pifr.experiment.measures import Measurement, Metric, RowMeasures, Unmeasurable
from pifr.experiment.protocol import AVERAGE
from pifr.experiment.result import Result
from pifr.metrics.resampling import interval, paired_p_value


@dataclass(frozen=True)
class Difference:
    """In percent. `interval` is the 95% confidence interval of first minus second, and `p_value` is two-sided."""

    column: str
    first: float
    second: float
    difference: float
    interval: tuple[float, float]
    p_value: float


def compare_rows(first: tuple[Result, str], second: tuple[Result, str], metric: Metric) -> list[Difference]:
    """A paired test for each column and for their mean. Subjects are its units."""
    one, other = (result.row(row_id) for result, row_id in (first, second))
    sides = [RowMeasures(*row) for row in (first, second)]
    attempts = [sorted(side.attempts[["trial", "draw", "subject", "column"]].itertuples(index=False)) for side in sides]
    hashes = [{getattr(row, key) for row in (one, other)} - {None} for key in ("split_hash", "images_hash")]
    if attempts[0] != attempts[1] or any(len(distinct) > 1 for distinct in hashes):
        raise InputError(
            f"{one.id} and {other.id} were not tested on the same split and images, so they cannot be paired"
        )
    own_columns = [column for column in one.columns if column != AVERAGE] or [AVERAGE]
    groups = {column: [column] for column in own_columns} | ({AVERAGE: own_columns} if AVERAGE in one.columns else {})
    try:
        measured = [{column: side.measure(metric, column) for column in own_columns} for side in sides]
    except Unmeasurable as reason:
        raise InputError(f"{metric} cannot be measured: {reason}") from None
    differences = []
    for name, columns in groups.items():
        ahead, behind = (Measurement.mean_of([by_column[column] for column in columns]) for by_column in measured)
        resampled = ahead.resampled - behind.resampled
        if metric.is_from_curve:
            p_value = _bootstrap_p_value(resampled[np.isfinite(resampled)]) if ahead.can_be_resampled else 1.0
        else:
            p_value = paired_p_value(_shares(sides[0], metric, columns) - _shares(sides[1], metric, columns))
        low, high = interval(resampled) if ahead.can_be_resampled else (-1.0, 1.0)
        values = 100 * ahead.value, 100 * behind.value
        differences.append(Difference(name, *values, values[0] - values[1], (100 * low, 100 * high), p_value))
    return differences


def _shares(side: RowMeasures, metric: Metric, columns: list[str]) -> Floats:
    """What each subject adds to the figure."""
    shares = np.zeros(side.weights.shape[1])
    for column in columns:
        counted, credit = side.credit(metric, column)
        shares += np.bincount(side.subjects[counted], credit, len(shares)) / len(counted)
    return shares


def _bootstrap_p_value(differences: Floats) -> float:
    on_far_side = min(np.sum(differences <= 0), np.sum(differences >= 0))
    return min(1.0, 2 * float(on_far_side + 1) / (len(differences) + 1))
