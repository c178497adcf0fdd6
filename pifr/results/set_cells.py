"""Filling a benchmark's cells: each set by its own rule, their average, and groups of their cases."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from pifr.errors import InputError
from pifr.metrics.estimates import Estimate
from pifr.metrics.measuring import rate
from pifr.protocol.schema import AVERAGE, Columns
from pifr.results.attempts import Unmeasurable
from pifr.results.measures import Metric, percent
from pifr.results.result import Result
from pifr.results.set_figures import figure_of, mean_over_sets, set_tests, tests_for
from pifr.results.set_groups import groups_of, refuse_idle_grouping
from pifr.results.summary import Cell, GroupCell, RowSummary, Spread, Summary
from pifr.tasks.set_test import Credits, Figure, SetTest

_FOLD_SPREAD = "standard deviation of the folds, as insightface prints it"


def fill_in_sets(
    result: Result, metrics: Sequence[Metric], shown: Mapping[str, Collection[Metric]] | None = None
) -> Result:
    """Measure each metric on each set that has it, or only on those for which it is `shown`."""
    summary = result.summary
    summary.cells, summary.groups = [], []
    for row in summary.rows:
        for metric in metrics:
            keys = {name: key for name, key in tests_for(result, metric).items() if not shown or metric in shown[name]}
            _add_cells(result, row, metric, keys)
    return result


def regrouped_sets(result: Result, metrics: Sequence[Metric], rule: Columns | None) -> Result:
    """Measured again, by other metrics if there are any, and with other groups if there is a `rule`."""
    summary = result.summary
    if rule is not None:
        if rule.pool_sides:
            raise InputError("a benchmark's groups have no sides to pool")
        summary.by = rule.by or summary.by
        refuse_idle_grouping(summary.by, rule.bins or (), set_tests(result).values())
        summary.settings = {"bins": rule.bins} if rule.bins else {}
    if metrics:
        return fill_in_sets(result, metrics)
    tried = [cell for cell in summary.cells if cell.status != "not applicable" or cell.reason]
    shown = {name: {Metric.parse(cell.metric) for cell in tried if cell.column == name} for name in summary.columns}
    return fill_in_sets(result, list(map(Metric.parse, summary.metrics)), shown)


def _add_cells(result: Result, row: RowSummary, metric: Metric, keys: Mapping[str, str]) -> None:
    summary, tests = result.summary, set_tests(result)
    read = {test.name: test for test in tests.values()}
    cells, estimates = [], []
    for name in summary.columns[:-1]:
        data = "stand-in" if name in summary.stand_ins else "real"
        place: dict[str, Any] = {"method": row.id, "column": name, "metric": str(metric), "data": data}
        if name in row.failures and (name in keys or name not in read):
            cells.append(Cell(**place, status="skipped", reason=row.failures[name]))
        elif name not in keys:
            cells.append(Cell(**place, status="not applicable"))
        else:
            test, outcome = tests[keys[name]], result.outcomes[row.id][keys[name]]
            try:
                figure = figure_of(test, outcome, metric)
            except Unmeasurable as reason:
                cells.append(Cell(**place, status="not applicable", reason=str(reason)))
                continue
            counts: dict[str, Any] = {"total": len(outcome.attempts), "missed": int(outcome.attempts["missed"].sum())}
            counts |= _counts(figure.credits, metric) if figure.credits else {}
            cells.append(Cell(**place, **_figures(figure.estimate), **counts, spread=_spread(figure)))
            estimates.append(figure.estimate)
            if figure.credits:
                summary.groups += (GroupCell(**place, **own) for own in _groups(test, figure.credits, metric, summary))
    summary.cells += [*cells, _average(cells, estimates)]


def _average(cells: list[Cell], estimates: list[Estimate]) -> Cell:
    """A mean without a set that failed would pass for the whole."""
    measured = [cell for cell in cells if cell.status == "measured"]
    data = "stand-in" if any(cell.data == "stand-in" for cell in measured) else "real"
    place: dict[str, Any] = {"method": cells[0].method, "column": AVERAGE, "metric": cells[0].metric, "data": data}
    if any(cell.status == "skipped" for cell in cells):
        return Cell(**place, status="skipped", reason="one of its sets failed")
    if not measured:
        return Cell(**place, status="not applicable")
    counts: dict[str, Any] = {key: [getattr(cell, key) for cell in measured] for key in ("correct", "total", "missed")}
    sums: dict[str, Any] = {key: None if None in own else sum(own) for key, own in counts.items()}
    return Cell(**place, **_figures(mean_over_sets(estimates)), **sums)


def _groups(test: SetTest, credits: Credits, metric: Metric, summary: Summary) -> Iterator[dict[str, Any]]:
    """The same decisions, counted by each value of each of the columns that the set has."""
    for by in filter(test.own_columns.__contains__, summary.by):
        bins = summary.settings.get("bins", ()) if by == summary.by[0] else ()
        for label, places in groups_of(test, credits.cases, by, bins).items():
            own = Credits(credits.cases[places], credits.values[places], credits.units[places], credits.missed[places])
            yield {"by": by, "group": label, **_figures(rate(own.values, own.units)), **_counts(own, metric)}


def _figures(estimate: Estimate) -> dict[str, Any]:
    interval = estimate.interval
    return {
        "status": "measured",
        "value": percent(estimate.value),
        "interval": interval and tuple(map(percent, interval)),
    }


def _counts(credits: Credits, metric: Metric) -> dict[str, Any]:
    counts: dict[str, Any] = {"total": len(credits.cases), "missed": int(credits.missed.sum())}
    if metric.kind not in ("fta", "map"):
        correct = round(float(credits.values.sum()), 6)
        counts["correct"] = int(correct) if correct.is_integer() else correct
        counts["value_misses_wrong"] = percent(np.mean(credits.values * ~credits.missed))
    return counts


def _spread(figure: Figure) -> Spread | None:
    return None if figure.by_fold is None else Spread(kind=_FOLD_SPREAD, value=percent(figure.by_fold.std()))
