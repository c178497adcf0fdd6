"""How a table writes a cell's figures and a row's name."""

from dataclasses import dataclass

from pifr.protocol.schema import AVERAGE
from pifr.results.summary import Cell, Summary
from pifr.tasks.registry import TASKS


@dataclass(frozen=True)
class CellTexts:
    """Each text is "" where the cell has no such figure."""

    summary: Summary

    def number(self, value: float | None, sign: str = "") -> str:
        return "" if value is None else f"{value:{sign}z.{TASKS[self.summary.task].decimals}f}"

    def is_overall(self, cell: Cell) -> bool:
        """Whether it sums up its row, as the average does. In a table with no average, each cell stands alone."""
        return cell.column == AVERAGE or AVERAGE not in self.summary.columns

    def measured(self, cell: Cell) -> str:
        if cell.value is None:
            return "n/a" if cell.status == "not applicable" else "skipped" if cell.reason else "-"
        if cell.spread and self.is_overall(cell):
            return f"{self.number(cell.value)} \N{PLUS-MINUS SIGN} {self.number(cell.spread.value)}"
        return self.number(cell.value)

    def published(self, cell: Cell) -> str:
        return self.number(cell.published)

    def difference(self, cell: Cell) -> str:
        return self.number(cell.difference, "+")

    def interval(self, cell: Cell) -> str:
        return "\N{EN DASH}".join(map(self.number, cell.interval or ()))

    def pooled(self, cell: Cell) -> str:
        return self.number(cell.pooled)

    def pooled_differs(self, cell: Cell) -> bool:
        return self.pooled(cell) not in ("", self.number(cell.value))


def count_text(cell: Cell) -> str:
    return "" if cell.correct is None else f"{round(cell.correct, 1):.10g}/{cell.total}"


def footnotes(summary: Summary) -> dict[str, str]:
    """The letter of each remark on a row."""
    marks = dict.fromkeys(mark for row in summary.rows for mark in [*row.marks, row.note] if mark)
    return {mark: chr(ord("a") + index) if index < 26 else str(index) for index, mark in enumerate(marks)}


def row_names(summary: Summary) -> dict[str, str]:
    """Each row's label, with its id where another row has the same."""
    labels = [row.label for row in summary.rows]
    return {row.id: row.label + f" ({row.id})" * (labels.count(row.label) > 1) for row in summary.rows}


def row_labels(summary: Summary) -> dict[str, str]:
    """Each row's name, with the letters of its footnotes."""
    labels, letters = row_names(summary), footnotes(summary)
    for row in summary.rows:
        if own := [letter for mark, letter in letters.items() if mark in (*row.marks, row.note)]:
            labels[row.id] += f" ({', '.join(own)})"
    return labels
