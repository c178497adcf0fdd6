"""A summary in each of the output formats."""

import csv
import io
from collections.abc import Callable, Sequence

from tabulate import tabulate

from pifr.experiment.summary import Cell, Summary
from pifr.report import escaping
from pifr.report.grids import Grid, curve_line, grids, recipes, remarks

# The ems across and lines down that an article's page has in each size, beside a caption and notes. The last reaches
# into both margins, since \tiny is hard to read.
_LATEX_ROOM = {"normalsize": (34, 30), "small": (37, 33), "footnotesize": (40, 38), "scriptsize": (58, 46)}


def render(summary: Summary, output_format: str) -> str:
    return _WRITERS[output_format](summary)


def render_grid(grid: Grid, output_format: str = "table", text_columns: int = 1) -> str:
    """One table without its caption. The first `text_columns` are set left, and the others right."""
    if output_format == "csv":
        return _csv_text([grid.header, *grid.lines])
    escape = {"markdown": escaping.markdown, "latex": escaping.latex}.get(output_format, escaping.one_line)
    indent = {"markdown": "&emsp;", "latex": r"\quad "}.get(output_format, "  ")
    lines = [[indent * text.startswith("  ") + escape(text.strip()) for text in line] for line in grid.lines]
    return tabulate(
        lines,
        list(map(escape, grid.header)),
        {"markdown": "pipe", "latex": "latex_raw"}.get(output_format, "simple"),
        disable_numparse=True,
        preserve_whitespace=True,
        colalign=["left" if index < text_columns else "right" for index in range(len(grid.header))] if lines else None,
    )


def _table(summary: Summary) -> str:
    tables = [f"{escaping.one_line(grid.caption)}\n\n{render_grid(grid)}" for grid in grids(summary)]
    curves = [curve_line(row) or "" for row in summary.rows] if len(summary.rows) == 1 else []
    notes = ("\n".join(map(escaping.one_line, lines)) for lines in (curves, remarks(summary), recipes(summary)))
    return "\n\n".join(filter(None, [*tables, *notes]))


def _markdown(summary: Summary) -> str:
    tables = [f"**{escaping.markdown(grid.caption)}**\n\n{render_grid(grid, 'markdown')}" for grid in grids(summary)]
    return "\n\n".join(
        [*tables, "\n".join(f"- {escaping.markdown_line(note)}" for note in remarks(summary) + recipes(summary))]
    )


def _latex(summary: Summary) -> str:
    notes = escaping.latex(" ".join(remarks(summary)))
    tables = [
        "\n".join(
            [
                r"\begin{table}[htp]",
                r"\centering",
                rf"\caption{{{escaping.latex(grid.caption)}.}}",
                rf"\smallskip{{\{_latex_size(grid)}\setlength{{\tabcolsep}}{{0.35em}}",
                r"\renewcommand{\arraystretch}{1.1}\makebox[\linewidth]{%",
                render_grid(grid, "latex") + r"}\par}",
                *[rf"\smallskip\parbox{{\linewidth}}{{\footnotesize\raggedright {notes}}}"] * bool(notes),
                r"\end{table}",
            ]
        )
        for grid in grids(summary)
    ]
    return "\n".join([*tables, *(f"% {escaping.latex(line)}" for line in recipes(summary))])


def _latex_size(grid: Grid) -> str:
    """The largest type in which the table fits a plain article's page. Scaling it would take a package."""
    columns = zip(grid.header, *grid.lines, strict=True)
    ems = sum(0.7 + max(sum(map(_ems, text)) for text in column) for column in columns)
    fitting = (size for size, (across, down) in _LATEX_ROOM.items() if ems <= across and len(grid.lines) < down)
    return next(fitting, "tiny")


def _ems(character: str) -> float:
    """About its width in Computer Modern."""
    return 0.33 if character in " .,-()ijlt" else 0.75 if character.isupper() or character in "+±mw" else 0.5


def _csv(summary: Summary) -> str:
    plain = [name for name in Cell.model_fields if name not in ("spread", "interval")]
    marks = {row.id: "; ".join(filter(None, [*row.marks, row.note])) for row in summary.rows}
    lines: list[Sequence[object]] = [[*plain, "spread", "spread_kind", "interval_low", "interval_high", "marks"]]
    for cell in summary.cells:
        spread = (cell.spread.value, cell.spread.kind) if cell.spread else (None, None)
        lines.append(
            [*(getattr(cell, name) for name in plain), *spread, *(cell.interval or (None, None)), marks[cell.method]]
        )
    return _csv_text(lines)


def _csv_text(lines: Sequence[Sequence[object]]) -> str:
    text = io.StringIO()
    cells = ([escaping.spreadsheet(cell) if isinstance(cell, str) else cell for cell in line] for line in lines)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue().removesuffix("\n")


_WRITERS: dict[str, Callable[[Summary], str]] = {
    "table": _table,
    "markdown": _markdown,
    "latex": _latex,
    "csv": _csv,
    "json": lambda summary: summary.model_dump_json(indent=1),
}
