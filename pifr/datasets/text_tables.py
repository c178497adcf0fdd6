"""The one reader of delimited text. A cell stays text unless it is asked for as a number. Errors name their line."""

import csv
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from pifr.arrays import Floats, Ints
from pifr.datasets.numerals import MAYBE_THOUSANDS, SURELY_DECIMAL, to_numbers
from pifr.datasets.text_files import MAX_TEXT_BYTES, column_name, line_error, read_text
from pifr.datasets.text_files import read_words as read_words
from pifr.errors import InputError, some_of
from pifr.files import atomic_write

MAX_COLUMNS = 5000
MAX_PADDING = 20  # times the file's size, for a table whose every cell is as long as its column's longest
_FREE_PADDING = 30_000_000
_CELL_OVERHEAD = 8
PLAIN_FROM_BYTES = 4 << 20  # where loading Polars pays
_HEADER_WITHIN_ROWS = 100
_HEAD_BYTES = 1 << 18
_BLOCK_ROWS = 128  # few enough for the processor's cache, and for the garbage collector
_SEPARATORS = ",;\t"
_NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "-nan", "+nan", "null", "none"})
_NEEDS_GUARD = re.compile(r"'*[=+@\s-]")

Rows = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class TextTable:
    """The rows under a header, with line numbers as their index.

    `numbers` has the numeric columns, with NaN for cells that are empty or say so, and `cells` has the others as text.
    """

    path: Path
    cells: pd.DataFrame
    numbers: pd.DataFrame

    def refuse(self, faulty: pd.Series, column: str, cause: str) -> None:
        """Raise for the first row that is `faulty`, quoting its cell."""
        if faulty.any():
            line, others = int(faulty.index[faulty].min()), int(faulty.sum()) - 1
            cell = (self.cells if column in self.cells else self.numbers)[column].loc[line]
            shown = cell[:200] if isinstance(cell, str) else "" if np.isnan(cell) else f"{cell:g}"
            raise line_error(
                self.path, line, f"{column} {shown!r} {cause}" + f" ({others} more like it)" * (others > 0)
            )

    def refuse_empty(self, column: str) -> None:
        if (empty := self.cells[column] == "").any():
            raise line_error(self.path, empty.idxmax(), f"the column {column!r} is empty")

    def without(self, dropped: Sequence[bool]) -> Self:
        kept = ~np.asarray(dropped)
        return self if kept.all() else type(self)(self.path, self.cells[kept], self.numbers[kept])


def read_table(
    path: Path,
    required: Sequence[str | tuple[str, ...]],
    numeric: Callable[[list[str]], list[str]] = lambda header: [],
    may_be_empty: Collection[str] = (),
    categories: bool = False,
) -> TextTable:
    """Read the table whose header is the first row with every `required` column. Those have text in every row.

    A tuple lists the names that one column may have; the table calls it by the first. `numeric` picks from the header
    the columns to read as numbers, or raises an `InputError` about it. Text comes `unguarded`, and for a table of
    millions of rows best as `categories`.
    """
    choices = [(names,) if isinstance(names, str) else names for names in required]
    find_header = partial(_find_header, path, choices, numeric)
    table = _read_plain(path, find_header) or _read_any(path, find_header)
    table = replace(table, cells=table.cells.astype("category" if categories else str))
    for name, *_ in choices:
        if name in table.cells and name not in may_be_empty:
            table.refuse_empty(name)
    return table


def coded_text(codes: Ints, cells: Mapping[int, str]) -> pd.Categorical:
    """The column that has the `cells` of these `codes`. Cells may repeat; the categories come in order."""
    places, categories = pd.factorize(np.array(list(cells.values()), dtype=object), sort=True)
    recoding = np.zeros(max(cells) + 1, np.min_scalar_type(-1 - len(places)))
    recoding[list(cells)] = places
    recoded = recoding[codes] if len(categories) > 1 else np.zeros(len(codes), np.int8)
    return pd.Categorical.from_codes(recoded, pd.Index(categories, dtype=str), validate=False)


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Save a table of text as CSV, with every cell `guarded`."""
    text = table.map(guarded).rename(columns=guarded).to_csv(index=False, lineterminator="\n")
    try:
        with atomic_write(path) as stream:
            stream.write(text.encode())
    except UnicodeEncodeError as error:
        line = text[text.rfind("\n", 0, error.start) + 1 :].partition("\n")[0]
        raise InputError(f"cannot write {path}: a name in {line[:200]!r} is not UTF-8; rename that file") from error
    except OSError as error:
        raise InputError(f"cannot write {path}: {error}") from error


def guarded(cell: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula, or a reader would trim."""
    return f"'{cell}" if _NEEDS_GUARD.match(cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.match(cell) else cell


class _Header(NamedTuple):
    line: int
    separator: str
    headings: list[str]  # as typed
    names: list[str]  # up to the last column that has one
    numeric: list[str]
    rows: Rows  # those that follow


def _read_any(path: Path, find_header: Callable[[str], _Header]) -> TextTable:
    text = read_text(path)
    header, size = find_header(text), len(text)
    del text
    numbers = _NumberColumns(path, header.numeric)
    texts: dict[str, list[str]] = {name: [] for name in header.names if name and name not in header.numeric}
    lines: list[int] = []
    longest = dict.fromkeys(texts, 0)
    for block_lines, columns in _blocks(path, header):
        lines += block_lines
        numbers.add(block_lines, columns)
        for name, cells in texts.items():
            cells += (added := _tidied(columns[name]))
            longest[name] = max(longest[name], *map(len, added))
        _refuse_padding(path, header, lines, longest, size)
    if not lines:
        raise line_error(path, header.line, "there are no rows under the header")
    index = pd.Index(np.array(lines))
    values = pd.DataFrame(numbers.finish(texts.values()), index, header.numeric, copy=False)
    return TextTable(path, pd.DataFrame(texts, index, dtype=str), values)


def _read_plain(path: Path, find_header: Callable[[str], _Header]) -> TextTable | None:
    """What `_read_any` gives, several times as quickly, for a large file of numbers that has nothing unusual."""
    try:
        if not PLAIN_FROM_BYTES <= (size := path.stat().st_size) <= MAX_TEXT_BYTES:
            return None
        with path.open("rb") as stream:
            head = (
                stream.read(_HEAD_BYTES)
                .rpartition(b"\n")[0]
                .decode("utf-8-sig")
                .replace("\r\n", "\n")
                .removesuffix("\r")
            )
        header = find_header(head)
    except (OSError, ValueError):
        return None
    if not header.numeric or "" in header.names[1:] or "\r" in head or "\0" in head:
        return None
    from pifr.datasets.plain_tables import read_body

    places = [header.names.index(name) for name in header.numeric]
    body = read_body(path, header.line, header.separator, len(header.names), places)
    if body is None or not len(body.lines):
        return None
    texts = {
        name: coded_text(codes, dict(zip(cells, _tidied(list(cells.values())), strict=True)))
        for place, (codes, cells) in body.texts.items()
        if (name := header.names[place])
    }
    longest = {name: max(map(len, column.categories.tolist())) for name, column in texts.items()}
    _refuse_padding(path, header, body.lines, longest, size)
    index = pd.Index(body.lines, copy=False)
    return TextTable(
        path, pd.DataFrame(texts, index, copy=False), pd.DataFrame(body.numbers, index, header.numeric, copy=False)
    )


def _refuse_padding(path: Path, header: _Header, lines: list[int] | Ints, longest: dict[str, int], size: int) -> None:
    """Artifacts store text at its column's full width, and short rows are filled up."""
    if len(lines) * (sum(longest.values()) + _CELL_OVERHEAD * len(header.names)) > _FREE_PADDING + MAX_PADDING * size:
        raise line_error(
            path,
            lines[-1],
            f"with full rows and even columns, the table is over the limit of {MAX_PADDING} times the file's size; "
            f"remove unused columns, or shorten the longest cells of {max(longest, key=longest.__getitem__)!r}",
        )


class _NumberColumns:
    """Turns cells into numbers a block at a time, as their text would take eight times the memory."""

    def __init__(self, path: Path, names: list[str]) -> None:
        self.path, self.names = path, names
        self._blocks: list[Floats] = []
        self._decimal_marks: set[str] = set()
        self._doubts: dict[str, InputError] = {}  # by mark, the first cell such as 1,250 or 1.250

    def add(self, lines: Sequence[int], columns: dict[str, Sequence[str]]) -> None:
        cells = list(chain.from_iterable(columns[name] for name in self.names))

        def error(place: int, cause: str) -> InputError:
            column, row = divmod(place, len(lines))
            return line_error(self.path, lines[row], f"{self.names[column]} {cells[place].strip()[:200]!r} {cause}")

        numbers = to_numbers(cells)
        gaps = np.flatnonzero(np.isnan(numbers)).tolist()
        if wrong := [place for place in gaps if cells[place].strip().lower() not in _NO_VALUE]:
            raise error(min(wrong, key=lambda place: place % len(lines)), "is not a number")
        self._blocks.append(numbers.reshape(len(self.names), len(lines)).T)
        listed = "\n".join(cells)
        for mark in filter(listed.__contains__, {",", "."} - self._decimal_marks):
            if SURELY_DECIMAL[mark].search(listed):
                self._decimal_marks.add(mark)
            elif mark not in self._doubts and MAYBE_THOUSANDS[mark].search(listed):
                place = next(place for place, cell in enumerate(cells) if MAYBE_THOUSANDS[mark].search(cell))
                self._doubts[mark] = error(place, "may be thousands or a decimal; write it with no mark for thousands")

    def finish(self, texts: Collection[list[str]]) -> Floats:
        """1,250 is a decimal only where a cell such as 1,5 shows that commas are. 1.250 is, unless only commas are."""
        marks = self._decimal_marks
        if "," in self._doubts and "," not in marks:
            if not any(SURELY_DECIMAL[","].fullmatch(cell) for cells in texts for cell in set(cells)):
                raise self._doubts[","]
        elif "." in self._doubts and marks == {","}:
            raise self._doubts["."]
        return np.concatenate(self._blocks)


def _tidied(cells: Sequence[str]) -> list[str]:
    """Interned, since a few subjects and ids recur in millions of scores."""
    stripped = map(str.strip, cells)
    return list(map(sys.intern, map(unguarded, stripped) if "'" in "".join(cells) else stripped))


def _lines(text: str) -> Iterator[str]:
    """`io.StringIO` would copy the text, at four bytes a character."""
    start = 0
    while end := text.find("\n", start) + 1:
        yield text[start:end]
        start = end
    yield text[start:]


def _rows(path: Path, text: str, separator: str) -> Rows:
    """The rows that hold anything, with their line numbers."""
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            # A stray quote swallows whole rows, which shows as a cell with both line breaks and separators.
            spans_lines = reader.line_num > line
            if spans_lines and any(cell.partition("\n")[2].count(separator) >= max(len(row) - 1, 1) for cell in row):
                raise line_error(path, line, "a quotation mark is opened and not closed on this line")
            if any(map(str.strip, row)):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise line_error(path, line, f"{error}; is a quotation mark left open?") from error


def _find_header(
    path: Path, choices: list[tuple[str, ...]], numeric: Callable[[list[str]], list[str]], text: str
) -> _Header:
    rows, line, separator, headings = _header_row(path, text, choices)
    try:
        names = _checked_header(headings, choices)
        return _Header(line, separator, headings, names, numeric(names), rows)
    except InputError as error:
        raise line_error(path, line, str(error)) from None


def _header_row(path: Path, text: str, choices: list[tuple[str, ...]]) -> tuple[Rows, int, str, list[str]]:
    """The rows after the header, its line, the separator that reveals it, and its cells."""
    needed = ", ".join(names[0] for names in choices)
    nearest = InputError(f"{path} has no header with the columns {needed}, separated by commas, semicolons or tabs")
    most_found = 0
    for separator in _SEPARATORS:
        rows = _rows(path, text, separator)
        try:
            for line, row in islice(rows, _HEADER_WITHIN_ROWS):
                present = set(map(column_name, set(row)))
                missing = [repr(names[0]) for names in choices if present.isdisjoint(names)]
                if not missing:
                    return rows, line, separator, row
                if len(choices) - len(missing) > most_found:
                    most_found, listed = len(choices) - len(missing), some_of((repr(cell[:40]) for cell in row), 8)
                    nearest = line_error(path, line, f"no column {' or '.join(missing)} among {listed}")
        except InputError as error:  # the quotation marks may yet pair up under another separator
            nearest = nearest if most_found else error
    raise nearest


def _checked_header(headings: list[str], choices: list[tuple[str, ...]]) -> list[str]:
    """The columns' names, up to the last that has one."""
    width = max(place for place, heading in enumerate(headings, 1) if heading.strip())
    if width > MAX_COLUMNS:
        raise InputError(f"{width:,} columns are over the limit of {MAX_COLUMNS:,}")
    header = [column_name(heading) for heading in headings[:width]]
    if (named := pd.Index([name for name in header if name])).has_duplicates:
        raise InputError(f"the column {named[named.duplicated()][0]!r} stands twice")
    renamed = {next(name for name in names if name in header): names[0] for names in choices}
    return [renamed.get(name, name) for name in header]


def _blocks(path: Path, found: _Header) -> Iterator[tuple[Sequence[int], dict[str, Sequence[str]]]]:
    """Line numbers, and the cells by column. A short row is padded; a first column with no name is a row number."""
    header, headings = found.names, found.headings
    width, spelled = len(header), [column_name(heading) for heading in headings[: len(header)]]
    gaps = [place for place in range(header.index(next(filter(None, header))), width) if not header[place]]
    last_heading = headings[width - 1].strip()

    def fitted() -> Rows:
        for line, row in found.rows:
            if len(row) != width or gaps:
                row += [""] * (width - len(row))
                if any(map(str.strip, [*row[width:], *map(row.__getitem__, gaps)])):
                    cause = "a cell has no heading; name its column, or quote text that holds the separator"
                    raise line_error(path, line, cause)
                del row[width:]
            # Files that were joined end to end repeat their header.
            if row[-1].strip() != last_heading or list(map(column_name, row)) != spelled:
                yield line, row

    body = fitted()
    while block := list(islice(body, _BLOCK_ROWS)):
        lines, cells = zip(*block, strict=True)
        yield lines, dict(zip(header, zip(*cells, strict=True), strict=True))
