"""A summary as rows of text and notes, ready for any markup."""

from dataclasses import dataclass
from typing import Any

from pifr.experiment.protocol import AVERAGE
from pifr.experiment.summary import Cell, RowSummary, Summary

STAND_IN_NOTICE = "Stand-in data, not the real dataset: these figures are not comparable with published ones."
_CMC_RANKS = (1, 2, 5, 10, 20)


@dataclass(frozen=True)
class Grid:
    caption: str
    header: list[str]
    lines: list[list[str]]


def grids(summary: Summary) -> list[Grid]:
    """One table for each metric."""
    tables = []
    for metric in summary.metrics:
        cells = {(cell.method, cell.column): cell for cell in summary.cells if cell.metric == metric}
        layout = _beside_published if len(summary.columns) == 1 else _above_published
        header, *lines = _without_empty_columns(layout(summary, cells))
        tables.append(Grid(f"{summary.title}: {metric} (%){', stand-in data' * summary.is_stand_in}", header, lines))
    return tables


def remarks(summary: Summary) -> list[str]:
    """What a reader must know to read the figures rightly."""
    notes = [STAND_IN_NOTICE] * summary.is_stand_in
    notes += [f"\N{PLUS-MINUS SIGN} is the {kind}." for kind in dict.fromkeys(_shown_spreads(summary))]
    if any(cell.published is not None for cell in summary.cells):
        notes.append(f"Published figures are from {summary.paper or 'the protocol file'}.")
    notes += [
        f"({letter}) {mark[0].upper()}{mark[1:].removesuffix('.')}." for mark, letter in _footnotes(summary).items()
    ]
    notes += [f"Skipped: {reason}." for reason in dict.fromkeys(row.skipped for row in summary.rows) if reason]
    unmeasured = (
        f"No {cell.metric}: {cell.reason}." for cell in summary.cells if cell.reason and cell.status != "skipped"
    )
    return notes + list(dict.fromkeys(unmeasured)) + _misses(summary) + summary.notes


def recipes(summary: Summary) -> list[str]:
    """The settings, and each row from its features to its scorer."""
    lines = [
        f"{title}: {_listed(values)}"
        for title, values in (("Settings", summary.settings), ("Changed", summary.overrides))
        if values
    ]
    for row in summary.rows:
        steps = [_step(step) for step in row.steps]
        tuned = "; ".join(
            f"{key} from {_plain(list(dict.fromkeys(map(_plain, values))))}" for key, values in row.tuned.items()
        )
        chain = " > ".join(filter(None, [row.features, *steps]))
        outside = f"; outside data: {row.outside_data}" if row.outside_data else ""
        learns = f" [trained on {row.supervision}{outside}]" if row.supervision else ""
        lines.append(f"{row.id}{learns}: {chain}" + f"; tuned on each split's training data: {tuned}" * bool(tuned))
    return lines


def curve_line(row: RowSummary) -> str | None:
    """A few points of the row's CMC or ROC."""
    if row.cmc:
        return "CMC: " + ", ".join(
            f"rank {rank} {row.cmc[rank - 1]:.1f}" for rank in _CMC_RANKS if rank <= len(row.cmc)
        )
    if row.roc:
        points = list(zip(row.roc["far"], row.roc["tar"], strict=True))
        best = {limit: max(tar for far, tar in points if far <= limit) for limit in (1, 5, 10, 20)}
        return "ROC: " + ", ".join(f"{tar:.1f} accepted at {far}% false accepts" for far, tar in best.items())
    return None


def _beside_published(summary: Summary, cells: dict[tuple[str, str], Cell]) -> list[list[str]]:
    lines = [["method", "measured", "published", "difference", "correct"]]
    for row in summary.rows:
        cell = cells[row.id, summary.columns[0]]
        published = _published(cell, summary)
        if published and row.published_standard_error:
            published += f" \N{PLUS-MINUS SIGN} {row.published_standard_error:.2f}"
        lines.append(
            [_label(row, summary), _measured(cell, summary), published, _difference(cell, summary), count_text(cell)]
        )
    return lines


def _above_published(summary: Summary, cells: dict[tuple[str, str], Cell]) -> list[list[str]]:
    lines = [["method", *summary.columns, "correct"]]
    for row in summary.rows:
        own = [cells[row.id, column] for column in summary.columns]
        count = count_text(own[-1]) if own[-1].column == AVERAGE else ", ".join(filter(None, map(count_text, own)))
        lines.append([_label(row, summary), *(_measured(cell, summary) for cell in own), count])
        for title, text in (("published", _published), ("difference", _difference)):
            if any(texts := [text(cell, summary) for cell in own]):
                lines.append([f"  {title}", *texts, ""])
    return lines


def _without_empty_columns(lines: list[list[str]]) -> list[list[str]]:
    kept = [index for index in range(len(lines[0])) if any(line[index] for line in lines[1:])]
    return [[line[index] for index in kept] for line in lines]


def _footnotes(summary: Summary) -> dict[str, str]:
    marks = dict.fromkeys(mark for row in summary.rows for mark in [*row.marks, row.note] if mark)
    return {mark: chr(ord("a") + index) if index < 26 else str(index) for index, mark in enumerate(marks)}


def _label(row: RowSummary, summary: Summary) -> str:
    letters = [letter for mark, letter in _footnotes(summary).items() if mark in (*row.marks, row.note)]
    return f"{row.label} ({', '.join(letters)})" if letters else row.label


def _shows_spread(cell: Cell, summary: Summary) -> bool:
    return cell.column == AVERAGE or AVERAGE not in summary.columns


def _shown_spreads(summary: Summary) -> list[str]:
    return [cell.spread.kind for cell in summary.cells if cell.spread and _shows_spread(cell, summary)]


def decimals(summary: Summary) -> int:
    return 2 if summary.task == "verification" else 1


def _measured(cell: Cell, summary: Summary) -> str:
    if cell.value is None:
        return "n/a" if cell.status == "not applicable" else "skipped" if cell.reason else "-"
    spread = (
        f" \N{PLUS-MINUS SIGN} {cell.spread.value:.{decimals(summary)}f}"
        if cell.spread and _shows_spread(cell, summary)
        else ""
    )
    return f"{cell.value:.{decimals(summary)}f}{spread}"


def _published(cell: Cell, summary: Summary) -> str:
    return "" if cell.published is None else f"{cell.published:.{decimals(summary)}f}"


def _difference(cell: Cell, summary: Summary) -> str:
    return "" if cell.difference is None else f"{cell.difference:+.{decimals(summary)}f}"


def count_text(cell: Cell) -> str:
    return "" if cell.correct is None else f"{round(cell.correct, 1):.10g}/{cell.total}"


def _misses(summary: Summary) -> list[str]:
    overall = [
        cell
        for cell in summary.cells
        if cell.metric == summary.metrics[0] and cell.missed and _shows_spread(cell, summary)
    ]
    if not overall:
        return []
    parts = [
        f"{cell.method}{f' {cell.column}' * (cell.column != AVERAGE)} {cell.missed}"
        + ("" if cell.value_misses_wrong is None else f" ({cell.value_misses_wrong:.{decimals(summary)}f})")
        for cell in overall
    ]
    return [
        "Attempts in which no face was found, scored on a fallback (and the figure with those counted wrong): "
        f"{', '.join(parts)}."
    ]


def _step(spec: dict[str, Any]) -> str:
    parameters = _listed({key: value for key, value in spec.items() if key != "step" and value is not None})
    return f"{spec['step']}({parameters})" if parameters else spec["step"]


def _listed(values: dict[str, Any]) -> str:
    return ", ".join(f"{key}={_plain(value)}" for key, value in values.items())


def _plain(value: Any) -> str:
    return (
        ",".join(map(_plain, value))
        if isinstance(value, list | tuple)
        else f"{value:g}"
        if isinstance(value, float)
        else str(value)
    )
