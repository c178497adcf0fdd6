"""A benchmark's summary as one table of models and sets, with a further table for each breakdown."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

from pifr.protocol.columns import ordered_columns
from pifr.protocol.schema import AVERAGE
from pifr.report.cell_texts import CellTexts, row_labels
from pifr.report.grid import Best, Grid
from pifr.results.measures import Metric
from pifr.results.summary import Cell, GroupCell, Summary

Breakdown = tuple[str, str, str]  # a set, a metric, and the column that its cases are grouped by


def set_grid(summary: Summary, counts: bool) -> Grid:
    """With `counts`, each model's intervals stand under its figures."""
    places = _shown_places(summary)
    metrics = list(dict.fromkeys(metric for _, metric in places))
    cells = {(cell.method, cell.column, cell.metric): cell for cell in summary.cells}
    columns = {
        name + f" {metric}" * (len(metrics) > 1): {row.id: cells[row.id, name, metric] for row in summary.rows}
        for name, metric in places
    }
    caption = f"{summary.title}: {', '.join(metrics)} (%){', stand-in data' * summary.is_stand_in}"
    parts = [_breakdown_grid(summary, key, own, counts) for key, own in breakdowns(summary).items()]
    return Grid(caption, ["model", *columns], _lines(summary, list(columns.values()), counts), parts)


def _shown_places(summary: Summary) -> list[tuple[str, str]]:
    """Each set with its metrics, and then the average of each metric that several share."""
    tried = {(cell.column, cell.metric) for cell in summary.cells if cell.status != "not applicable"}
    explained = {(cell.column, cell.metric) for cell in summary.cells if cell.reason}
    places = []
    for name in summary.columns[:-1]:
        own = [(name, metric) for metric in summary.metrics]
        figures = [place for place in own if place in tried and name in summary.roots]
        places += figures or [place for place in own if place in explained][:1]
    sharing = Counter(metric for _, metric in places)
    return places + [(AVERAGE, metric) for metric, sets in sharing.items() if sets > 1]


def breakdowns(summary: Summary) -> dict[Breakdown, dict[str, dict[str, GroupCell]]]:
    """The cells of each, by group and then by row."""
    found: dict[Breakdown, dict[str, dict[str, GroupCell]]] = {}
    for cell in summary.groups:
        found.setdefault((cell.column, cell.metric, cell.by), {}).setdefault(cell.group, {})[cell.method] = cell
    return {key: {group: own[group] for group in ordered_columns(own)} for key, own in found.items()}


def set_remarks(summary: Summary) -> list[str]:
    notes = [f"The stand-ins are {', '.join(summary.stand_ins)}."] * (0 < len(summary.stand_ins) < len(summary.roots))
    notes += [f"\N{PLUS-MINUS SIGN} is the {cell.spread.kind}." for cell in summary.cells if cell.spread]
    if summary.groups:
        notes.append("A breakdown counts the same decisions as the whole set's figure, at the same thresholds.")
    notes += [
        f"No {cell.metric}: {cell.reason}." for cell in summary.cells if cell.status == "not applicable" and cell.reason
    ]
    texts, labels = CellTexts(summary), row_labels(summary)
    missing = [cell for cell in summary.cells if cell.missed and cell.column != AVERAGE]
    for (method, name), own in groupby(sorted(missing, key=_place), _place):
        cell = next(own)
        wrong = f" With those counted wrong, {cell.metric} is {texts.number(cell.value_misses_wrong)}."
        notes.append(
            f"For {labels[method]}, {cell.missed} of the attempts in {name} have an image with no face found, and stay "
            "in the test." + wrong * (cell.value_misses_wrong is not None)
        )
    return list(dict.fromkeys(notes + summary.notes))


def _place(cell: Cell) -> tuple[str, str]:
    return cell.method, cell.column


def _breakdown_grid(summary: Summary, key: Breakdown, groups: dict[str, dict[str, GroupCell]], counts: bool) -> Grid:
    name, metric, by = key
    totals = ["cases", *(f"{next(iter(own.values())).total:,}" for own in groups.values())]
    caption = f"{name}: {metric} (%) by {by.replace('_', ' ')}{', stand-in data' * (name in summary.stand_ins)}"
    return Grid(caption, ["model", *groups], [*_lines(summary, list(groups.values()), counts), totals])


def _lines(summary: Summary, columns: Sequence[Mapping[str, Cell]], counts: bool) -> list[list[str]]:
    texts, lines = CellTexts(summary), []
    for row, label in row_labels(summary).items():
        if any(row in own for own in columns):
            lines.append([label, *(_measured(own[row], list(own.values()), texts) for own in columns)])
            if counts and any(intervals := [texts.interval(own[row]) for own in columns]):
                lines.append(["  95% interval", *intervals])
    return lines


def _measured(cell: Cell, rivals: list[Cell], texts: CellTexts) -> str:
    if cell.value is None:
        return "failed" if cell.status == "skipped" and cell.column != AVERAGE else "n/a"
    figure = texts.number(cell.value)
    text = figure + (f" \N{PLUS-MINUS SIGN} {texts.number(cell.spread.value)}" if cell.spread else "")
    values = [rival.value for rival in rivals if rival.value is not None]
    best = (min if Metric.parse(cell.metric).lower_is_better else max)(values)
    return Best(text) if len(values) > 1 and texts.number(best) == figure else text
