"""A summary's figures as rows of text, ready for any markup."""

from collections import defaultdict
from collections.abc import Mapping

from pifr.protocol.columns import UNKNOWN
from pifr.protocol.schema import AVERAGE
from pifr.report.axes import Axis, split_column
from pifr.report.cell_texts import CellTexts, count_text, row_labels
from pifr.report.grid import Best, Grid
from pifr.report.set_grids import set_grid
from pifr.results.measures import Metric
from pifr.results.summary import Cell, RowSummary, Summary

POOLED = "pooled"


def grids(summary: Summary, counts: bool = True, degrees: bool = False) -> list[Grid]:
    """One table for each metric. With `counts`, each row ends with its overall figure's interval and count."""
    if summary.is_benchmark:
        return [set_grid(summary, counts)]
    return [_Table(summary, metric, counts, degrees).grid() for metric in summary.metrics]


def bold_note(tables: list[Grid]) -> list[str]:
    """For the formats that set the best figures in bold, where there are any."""
    has_best = any(isinstance(text, Best) for grid in tables for line in grid.lines for text in line)
    return ["Bold marks the best of the methods that took the same test, whether or not by chance."] * has_best


class _Table:
    def __init__(self, summary: Summary, metric: str, counts: bool, degrees: bool) -> None:
        self._summary, self._metric, self._counts = summary, metric, counts
        self._cells = {(cell.method, cell.column): cell for cell in summary.cells if cell.metric == metric}
        self._texts, self._labels, self._axes = CellTexts(summary), row_labels(summary), Axis.of(summary)
        self._headings = [
            axis.headings() if degrees else {value: value for value in axis.values} for axis in self._axes
        ]
        self._best = self._best_places()

    def grid(self) -> Grid:
        summary, is_two_way = self._summary, len(self._axes) == 2
        columns = [column for column in summary.columns if not is_two_way or column in (UNKNOWN, AVERAGE)]
        layout = self._beside_published() if len(summary.columns) == 1 else self._above_published(columns)
        header, *lines = _without_empty_columns(layout)
        parts = [self._two_way(row) for row in summary.rows if is_two_way and row.skipped is None]
        return Grid(f"{summary.title}: {self._figure}", header, lines, parts)

    @property
    def _figure(self) -> str:
        return f"{self._metric} (%){', stand-in data' * self._summary.is_stand_in}"

    def _beside_published(self) -> list[list[str]]:
        lines = [["method", "measured", "published", "difference", "95% interval", "correct"]]
        for row in self._summary.rows:
            cell = self._cells[row.id, self._summary.columns[0]]
            published = self._texts.published(cell)
            if published and row.published_standard_error:
                published += f" \N{PLUS-MINUS SIGN} {row.published_standard_error:.2f}"
            figures = [self._measured(cell), published, self._texts.difference(cell)]
            lines.append([self._labels[row.id], *figures, *self._details([cell])])
        return lines

    def _above_published(self, columns: list[str]) -> list[list[str]]:
        headings = [self._headings[0].get(column, column) for column in columns]
        lines = [["method", *headings, POOLED, "95% interval", "correct"]]
        shows_pooled = any(map(self._texts.pooled_differs, self._cells.values()))
        for row in self._summary.rows:
            own = [self._cells[row.id, column] for column in columns]
            overall = own[-1:] if columns[-1] == AVERAGE else [cell for cell in own if cell.value is not None]
            pooled = self._texts.pooled(own[-1]) * shows_pooled
            lines.append([self._labels[row.id], *map(self._measured, own), pooled, *self._details(overall)])
            for title, text in (("published", self._texts.published), ("difference", self._texts.difference)):
                if any(texts := list(map(text, own))):
                    lines.append([f"  {title}", *texts, "", "", ""])
        return lines

    def _two_way(self, row: RowSummary) -> Grid:
        across, down = self._axes
        cells: Mapping[tuple[str, str], Cell] = {
            split_column(column): self._cells[row.id, column] for column in row.columns
        }
        lines = [
            [heading, *(self._measured(cells[at, value]) if (at, value) in cells else "" for at in across.values)]
            for value, heading in self._headings[1].items()
        ]
        caption = f"{self._labels[row.id]}: {self._figure}, by {across.words} (across) and {down.words} (down)"
        return Grid(caption, [down.words, *self._headings[0].values()], lines)

    def _measured(self, cell: Cell) -> str:
        text = self._texts.measured(cell)
        return Best(text) if (cell.method, cell.column) in self._best else text

    def _details(self, cells: list[Cell]) -> list[str]:
        return [", ".join(filter(None, map(text, cells))) * self._counts for text in (self._texts.interval, count_text)]

    def _best_places(self) -> set[tuple[str, str]]:
        """The best figures as printed, in each column and among rows that took the same test."""
        sign = -1 if Metric.parse(self._metric).lower_is_better else 1
        splits = {row.id: row.split_hash for row in self._summary.rows}
        rivals: dict[object, dict[tuple[str, str], float]] = defaultdict(dict)
        for (method, column), cell in self._cells.items():
            if cell.value is not None:
                rivals[splits[method], column][method, column] = sign * float(self._texts.number(cell.value))
        tops = [(figures, max(figures.values())) for figures in rivals.values() if len(figures) > 1]
        return {place for figures, top in tops for place, figure in figures.items() if figure == top}


def _without_empty_columns(lines: list[list[str]]) -> list[list[str]]:
    kept = [index for index in range(len(lines[0])) if any(line[index] for line in lines[1:])]
    return [[line[index] for index in kept] for line in lines]
