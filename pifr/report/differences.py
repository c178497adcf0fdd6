"""Paired tests, as tables and in sentences."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

from pifr.protocol.schema import AVERAGE
from pifr.report import escaping
from pifr.report.cell_texts import CellTexts, row_names
from pifr.report.grid import Grid
from pifr.report.tables import render_grid
from pifr.results.measures import Metric
from pifr.results.paired import CHANCE, Difference, NamedRow, Reference, Unpaired, corrected
from pifr.results.result import Result


@dataclass(frozen=True)
class Standing:
    """How the rows that took one test stand against the best of them."""

    lead: str
    verdicts: list[str]
    tests: Grid


def render_differences(ids: list[str], metric: str, differences: Sequence[Difference], output_format: str) -> str:
    """Two rows are shown column by column. Of more, only the overall figures are, and the JSON has the rest."""
    if output_format == "json":
        return json.dumps({"methods": ids, "metric": metric, "columns": list(map(asdict, differences))}, indent=1)
    overall = _overall(differences)
    if len(ids) == 2:
        header = [f"{metric} (%)", overall[0].method, overall[0].against, "difference", "95% from", "to", "p"]
        lines = [[one.column, f"{one.first:.2f}", f"{one.second:.2f}", *_test(one)] for one in differences]
        grid, verdict = Grid("", header, lines), " ".join(_verdict(one, Metric.parse(metric)) for one in overall)
    else:
        grid = _against_one(overall, metric)
        verdict = f"{grid.caption}. The corrected p allows for testing {len(ids) - 1} rows."
    escape = {"table": escaping.one_line, "markdown": escaping.markdown_line}.get(output_format)
    return render_grid(grid, output_format) + (f"\n\n{escape(verdict)}" if escape else "")


def standings(result: Result) -> list[Standing]:
    """By the first metric, or by each of a benchmark's, whose sets have different ones."""
    metrics = result.summary.metrics[: None if result.summary.is_benchmark else 1]
    return [standing for metric in metrics for standing in _standings(result, Metric.parse(metric))]


def _standings(result: Result, metric: Metric) -> list[Standing]:
    """One for each set of two or more rows on the same split, and each overall column."""
    summary, texts, names = result.summary, CellTexts(result.summary), row_names(result.summary)
    splits = {row.id: row.split_hash for row in summary.rows}
    rivals: dict[tuple[str | None, str], dict[str, float]] = defaultdict(dict)
    for cell in summary.cells:
        if cell.metric == str(metric) and texts.is_overall(cell) and cell.value is not None:
            rivals[splits[cell.method], cell.column][cell.method] = cell.value
    found = []
    for (_, column), figures in rivals.items():
        best, *others = sorted(figures, key=figures.__getitem__, reverse=not metric.lower_is_better)
        rows = [NamedRow(names[row], result, row) for row in (best, *others)]
        # The best was picked after the fact, so every two rows count as tested.
        if differences := corrected(_behind(rows, metric, column), math.comb(len(rows), 2)):
            place = f" in {column}" * (column != AVERAGE)
            lead = f"{names[best]} has the best {metric}{place}, at {texts.number(figures[best])}%."
            found.append(Standing(lead, _verdicts(differences, texts), _against_one(differences, str(metric))))
    return found


def _behind(rows: list[NamedRow], metric: Metric, column: str) -> list[Difference]:
    if len(rows) < 2:
        return []
    reference, differences = Reference(rows[0], metric), []
    for row in rows[1:]:
        with suppress(Unpaired):
            differences += [one for one in reference.differences(row) if one.column == column]
    return differences


def _verdicts(differences: Sequence[Difference], texts: CellTexts) -> list[str]:
    openings = {False: "Behind it by what could be chance:", True: "Behind it by more than chance:"}
    rows: dict[bool, list[str]] = {False: [], True: []}
    for one in differences:
        rows[one.corrected_p_value < CHANCE].append(f"{one.method} ({texts.number(abs(one.difference))} points)")
    return [f"{openings[is_real]} {'; '.join(listed)}." for is_real, listed in rows.items() if listed]


def _overall(differences: Sequence[Difference]) -> list[Difference]:
    return [one for one in differences if one.column == AVERAGE] or list(differences)


def _against_one(differences: Sequence[Difference], metric: str) -> Grid:
    header = ["method", f"{metric} (%)", "difference", "95% from", "to", "p", "corrected p", "verdict"]
    lines = [
        [
            one.method + f", {one.column}" * (one.column != AVERAGE),
            f"{one.first:.2f}",
            *_test(one),
            f"{one.corrected_p_value:.2g}",
            _direction(one, Metric.parse(metric)) if one.corrected_p_value < CHANCE else "could be chance",
        ]
        for one in differences
    ]
    figures = dict.fromkeys(f"{one.second:.2f}%" + f" in {one.column}" * (one.column != AVERAGE) for one in differences)
    return Grid(f"Each row is tested against {differences[0].against}, which has {', '.join(figures)}", header, lines)


def _verdict(one: Difference, metric: Metric) -> str:
    place = "On average" if one.column == AVERAGE else f"In {one.column}"
    if one.corrected_p_value >= CHANCE:
        return f"{place}, the difference could be chance."
    return f"{place}, {one.method} is {_direction(one, metric)} than {one.against} by more than chance."


def _direction(one: Difference, metric: Metric) -> str:
    return "better" if (one.difference < 0) == metric.lower_is_better else "worse"


def _test(one: Difference) -> list[str]:
    return [*(f"{value:+z.2f}" for value in (one.difference, *one.interval)), f"{one.p_value:.2g}"]
