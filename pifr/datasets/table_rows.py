"""Cutting delimited text into a header and rows, however it was saved."""

import csv
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pifr.datasets.text_files import column_name, line_error
from pifr.errors import InputError, some_of

MAX_COLUMNS = 5000
_HEADER_WITHIN_ROWS = 100
_BLOCK_ROWS = 128  # few enough for the processor's cache, and for the garbage collector
_SEPARATORS = ",;\t"

Rows = Iterator[tuple[int, list[str]]]


class Header(NamedTuple):
    line: int
    separator: str
    headings: list[str]  # as typed
    names: list[str]  # up to the last column that has one
    numeric: list[str]
    rows: Rows  # those that follow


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


def find_header(
    path: Path, choices: list[tuple[str, ...]], numeric: Callable[[list[str]], list[str]], text: str
) -> Header:
    rows, line, separator, headings = _header_row(path, text, choices)
    try:
        names = _checked_header(headings, choices)
        return Header(line, separator, headings, names, numeric(names), rows)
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


def column_blocks(path: Path, found: Header) -> Iterator[tuple[Sequence[int], dict[str, Sequence[str]]]]:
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
