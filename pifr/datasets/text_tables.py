"""The one reader of delimited text. Every cell stays text, and every error names its file and line."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from pifr.arrays import Floats
from pifr.errors import InputError, some_of
from pifr.files import atomic_write

MAX_TEXT_BYTES = 256 * 2**20
MAX_COLUMNS = 5000
_HEADER_WITHIN_ROWS = 100
_SEPARATORS = ",;\t"
_NO_VALUE = ("", "na", "n/a", "nan", "null", "none")
_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")
_NEEDS_GUARD = re.compile(r"'*[=+@\s-]")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def line_error(path: Path, line: object, cause: str) -> InputError:
    return InputError(f"{path}, line {line}: {cause}")


def to_number(text: str) -> float | None:
    """A finite number with a decimal point or comma, or None where the text is not one."""
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    number = float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.nan
    return number if math.isfinite(number) else None


def column_name(heading: str) -> str:
    """One spelling for a heading: `Visit Date` and `visit-date` are both `visit_date`."""
    return re.sub(r"[\s_-]+", "_", heading.strip().lstrip("#\ufeff").strip().lower())


@dataclass(frozen=True)
class TextTable:
    """The rows under a header. `cells` has a text column for each heading, and line numbers as its index."""

    path: Path
    cells: pd.DataFrame

    def error(self, line: object, cause: str) -> InputError:
        return line_error(self.path, line, cause)

    def refuse(self, faulty: pd.Series, column: str, cause: str) -> None:
        """Raise for the first row that is `faulty`, quoting its cell."""
        if faulty.any():
            line, others = faulty.idxmax(), int(faulty.sum()) - 1
            more = f" ({others} more like it)" if others else ""
            raise self.error(
                line, f"{column} {self.cells[column].loc[faulty.index[faulty]].iloc[0][:200]!r} {cause}{more}"
            )

    def numbers(self, column: str, allow_empty: bool = False) -> Floats:
        """A column as numbers. Cells that are empty or say so, such as `NA`, are NaN where allowed."""
        cells = self.cells[column]
        values = np.array([to_number(cell) for cell in cells.tolist()], dtype=float)
        excused = cells.str.lower().isin(_NO_VALUE if allow_empty else ())
        self.refuse(~excused & np.isnan(values), column, "is not a number")
        # 1,234 is a decimal only where another cell shows that commas are, such as 1,5.
        if (doubtful := cells.str.fullmatch(_THOUSANDS)).any() and not self._has_decimal_commas():
            self.refuse(doubtful, column, "may be thousands or a decimal; write it without the comma, or with a point")
        return values

    def _has_decimal_commas(self) -> bool:
        return any(
            "," in cell and to_number(cell) is not None and not _THOUSANDS.fullmatch(cell)
            for cell in self.cells.to_numpy().flat
        )


def read_text(path: Path) -> str:
    """A UTF-8 file, with or without a byte-order mark, and with any line ends."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_TEXT_BYTES >> 20} MB for a text file")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise line_error(path, line, "this is not UTF-8 text; save it as UTF-8, or as 'CSV UTF-8'") from error


def read_words(path: Path) -> list[tuple[int, list[str]]]:
    """The numbered lines of a list with no header, cut at spaces and separators. Blank and `#` lines are left out."""
    lines = ((line, re.findall(r'[^\s,;"]+', text)) for line, text in enumerate(read_text(path).split("\n"), 1))
    return [(line, words) for line, words in lines if words and not words[0].startswith("#")]


def read_table(path: Path, required: Sequence[str | tuple[str, ...]]) -> TextTable:
    """Read the table whose header is the first row with every `required` column. No cell of those may be empty.

    A tuple lists the names that one column may have; the table calls it by the first.
    """
    choices = [(names,) if isinstance(names, str) else names for names in required]
    rows, header_line, headings = _find_header(path, read_text(path), choices)
    header = [column_name(heading) for heading in headings]
    named = [place for place, name in enumerate(header) if name]
    if len(named) > MAX_COLUMNS:
        raise line_error(path, header_line, f"{len(named)} columns are over the limit of {MAX_COLUMNS}")
    columns = pd.Index([header[place] for place in named])
    if columns.has_duplicates:
        raise line_error(path, header_line, f"the column {columns[columns.duplicated()][0]!r} stands twice")

    lines, body = [], []
    for line, row in rows:
        if (
            row[-1] == headings[-1] and list(map(column_name, row)) == header
        ):  # files that were joined end to end repeat their header
            continue
        if len(row) != len(named) or named[-1] >= len(row):
            row = _fit_to_header(path, line, row, named)
        lines.append(line)
        body.append(row)
    if not body:
        raise line_error(path, header_line, "there are no rows under the header")

    renamed = {next(name for name in names if name in header): names[0] for names in choices}
    table = TextTable(path, pd.DataFrame(body, index=lines, columns=columns, dtype=str).rename(columns=renamed))
    for column in renamed.values():
        if (empty := table.cells[column] == "").any():
            raise table.error(empty.idxmax(), f"the column {column!r} is empty")
    return table


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Save a table of text as CSV, with every cell `guarded`."""
    text = table.map(guarded).rename(columns=guarded).to_csv(index=False, lineterminator="\n")
    try:
        with atomic_write(path) as stream:
            stream.write(text.encode())
    except (OSError, UnicodeEncodeError) as error:
        raise InputError(f"cannot write {path}: {error}") from error


def guarded(cell: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula, or a reader would trim."""
    return f"'{cell}" if _NEEDS_GUARD.match(cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.match(cell) else cell


def _rows(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, with their line numbers."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            # A stray quote swallows whole rows, which shows as a cell with both line breaks and separators.
            spans_lines = reader.line_num > line
            if spans_lines and any(cell.partition("\n")[2].count(separator) >= max(len(row) - 1, 1) for cell in row):
                raise line_error(path, line, "a quotation mark is opened and not closed on this line")
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise line_error(path, line, f"{error}; is a quotation mark left open?") from error


def _find_header(
    path: Path, text: str, choices: list[tuple[str, ...]]
) -> tuple[Iterator[tuple[int, list[str]]], int, list[str]]:
    """The rows after the header, its line and its cells. The separator is the one that reveals the header."""
    nearest = (0, 0, [""], [names[0] for names in choices])
    for separator in _SEPARATORS:
        rows = _rows(path, text, separator)
        for line, row in islice(rows, _HEADER_WITHIN_ROWS):
            present = set(map(column_name, row))
            missing = [names[0] for names in choices if present.isdisjoint(names)]
            if not missing:
                return rows, line, row
            if len(choices) - len(missing) > nearest[0]:
                nearest = (len(choices) - len(missing), line, row, missing)
    found, line, row, missing = nearest
    if found:
        raise line_error(path, line, f"no column {' or '.join(map(repr, missing))} among {some_of(map(repr, row), 8)}")
    raise InputError(
        f"{path} has no header with the columns {', '.join(missing)}, separated by commas, semicolons or tabs"
    )


def _fit_to_header(path: Path, line: int, row: list[str], named: list[int]) -> list[str]:
    """The cells under named columns. A short row is padded; a first column with no name is a row number."""
    fitted = [row[place] if place < len(row) else "" for place in named]
    if sum(map(bool, row[named[0] :])) > sum(map(bool, fitted)):
        raise line_error(path, line, "a cell has no heading; name its column, or quote text that holds the separator")
    return fitted
