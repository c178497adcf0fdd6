"""A summary in each of the output formats."""

import csv
import io
from collections.abc import Sequence

from tabulate import tabulate

from pifr.errors import InputError
from pifr.report import escaping, latex
from pifr.report.grid import Grid
from pifr.report.grids import grids
from pifr.report.notes import curve_lines, recipes, remarks, setting
from pifr.results.summary import Cell, Summary


def render(summary: Summary, output_format: str, counts: bool | None = None) -> str:
    """`counts` adds each row's interval and count. By default, every format but LaTeX has them."""
    match output_format:
        case "json":
            return summary.model_dump_json(indent=1)
        case "csv":
            return _csv(summary)
        case "latex":
            return latex.latex_tables(summary, bool(counts))
        case "table" | "markdown":
            tables = [table for grid in grids(summary, counts is not False) for table in (grid, *grid.parts)]
            return (_markdown if output_format == "markdown" else _text)(summary, tables)
    raise InputError(f"{output_format!r} is not a format; use table, markdown, latex, csv or json")


def render_grid(grid: Grid, output_format: str = "table", text_columns: int = 1) -> str:
    """One table without its caption. The first `text_columns` are set left, and the others right."""
    if output_format == "csv":
        return _csv_text([grid.header, *grid.lines])
    if output_format == "latex":
        return latex.tabular(grid, text_columns)
    escape, indent = (escaping.markdown, "&emsp;") if output_format == "markdown" else (escaping.one_line, "  ")
    lines = [[indent * text.startswith("  ") + escape(text.strip()) for text in line] for line in grid.lines]
    return tabulate(
        lines,
        list(map(escape, grid.header)),
        "pipe" if output_format == "markdown" else "simple",
        disable_numparse=True,
        preserve_whitespace=True,
        colalign=["left" if index < text_columns else "right" for index in range(len(grid.header))] if lines else None,
    )


def _text(summary: Summary, tables: list[Grid]) -> str:
    printed = [f"{escaping.one_line(grid.caption)}\n\n{render_grid(grid)}" for grid in tables]
    curves = curve_lines(summary.rows[0]) if len(summary.rows) == 1 else []
    paragraphs = (curves, setting(summary) + remarks(summary), recipes(summary))
    return "\n\n".join(printed + ["\n".join(map(escaping.one_line, lines)) for lines in paragraphs if lines])


def _markdown(summary: Summary, tables: list[Grid]) -> str:
    printed = [f"**{escaping.markdown(grid.caption)}**\n\n{render_grid(grid, 'markdown')}" for grid in tables]
    notes = setting(summary) + remarks(summary) + recipes(summary)
    return "\n\n".join([*printed, "\n".join(f"- {escaping.markdown_line(note)}" for note in notes)])


def _csv(summary: Summary) -> str:
    plain = [name for name in Cell.model_fields if name not in ("spread", "interval", "pooled")]
    marks = {row.id: "; ".join(filter(None, [*row.marks, row.note])) for row in summary.rows}
    grouping = ["by", "group"] * bool(summary.groups)
    lines: list[Sequence[object]] = [
        [*plain, "spread", "spread_kind", "interval_low", "interval_high", "marks", "pooled", *grouping]
    ]
    for cell in [*summary.cells, *summary.groups]:
        spread = (cell.spread.value, cell.spread.kind) if cell.spread else (None, None)
        figures = [*(getattr(cell, name) for name in plain), *spread, *(cell.interval or (None, None))]
        lines.append([*figures, marks[cell.method], cell.pooled, *(getattr(cell, key, None) for key in grouping)])
    return _csv_text(lines)


def _csv_text(lines: Sequence[Sequence[object]]) -> str:
    text = io.StringIO()
    cells = ([escaping.spreadsheet(cell) if isinstance(cell, str) else cell for cell in line] for line in lines)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue().removesuffix("\n")
