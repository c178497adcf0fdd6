"""Where a table starts in its file, what separates its cells, and what its columns are called."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pifr.errors import InputError, some_of
from pifr.io.image_formats import IMAGE_SUFFIX
from pifr.io.numerals import to_number
from pifr.io.text_files import column_name, line_error

MAX_COLUMNS = 5000
SPACES = " "  # as a separator, any run of spaces and tabs
_SEPARATORS = (",", ";", "\t", SPACES)
_STARTS_WITHIN_ROWS = 100
_IMAGE_NAME = re.compile(rf"{IMAGE_SUFFIX}\b", re.IGNORECASE)

Unheaded = Callable[[list[str], str], list[str] | None]


class Row(NamedTuple):
    line: int
    end: int  # its place in the file, in bytes
    cells: list[str]  # up to the last that holds anything


class Layout(NamedTuple):
    """`above` has the rows before the first of data, and ends in the header if `has_header`."""

    separator: str
    names: list[str]
    numeric: list[str]
    above: list[Row]
    has_header: bool


def find_layout(
    path: Path,
    content: bytes,
    choices: list[tuple[str, ...]],
    numeric: Callable[[list[str]], list[str]],
    unheaded: Unheaded | None,
    wanted: str,
) -> Layout:
    heads = {separator: list(islice(_rows(content, separator), _STARTS_WITHIN_ROWS)) for separator in _SEPARATORS}
    near_misses: dict[tuple[str, int], tuple[int, InputError]] = {}  # with how many of the columns each has
    for separator, rows in heads.items():
        for place, row in enumerate(rows):
            present = {column_name(cell) for cell in row.cells if cell.strip("0123456789.,+-e")}
            if found := sum(not present.isdisjoint(names) for names in choices):
                try:
                    names = _column_names(row.cells, choices)
                    return Layout(separator, names, numeric(names), rows[: place + 1], has_header=True)
                except InputError as error:
                    near_misses[separator, row.line] = found, line_error(path, row.line, str(error))

    starts = []
    for order, (separator, rows) in enumerate(heads.items()):
        for place, row in enumerate(rows):
            is_cut = row.cells[0][:1] != "#" and (len(row.cells) > 1 or separator == SPACES)
            if unheaded and is_cut and (given := unheaded(row.cells, separator)):
                starts.append((row.line, order, place, given))
                break
    if not starts:
        if near_misses:
            raise max(near_misses.values(), key=lambda miss: miss[0])[1]
        if content[:100].lstrip().startswith((b"{", b"[", b"<")):
            raise InputError(f"{path} is JSON or XML. Here pifr reads {wanted}")
        raise InputError(f"{path} is not {wanted}")
    line, order, place, names = min(starts)
    separator = _SEPARATORS[order]
    *above, first = heads[separator][: place + 1]
    while above and len(above[-1].cells) == 1 and _IMAGE_NAME.search(above[-1].cells[0]):
        above.pop()  # an image with empty cells, as for a face that was not found
    for row in above:
        if (separator, row.line) in near_misses and len(row.cells) == len(first.cells):
            raise near_misses[separator, row.line][1]
        if _could_be_data(row.cells, heads[separator][place:]):
            raise line_error(
                path, row.line, f"this is not laid out as line {line} is; correct it, or put # before a title"
            )
    try:
        return Layout(separator, _column_names(names, []), numeric(names), above, has_header=False)
    except InputError as error:
        raise line_error(path, line, str(error)) from None


def _rows(content: bytes, separator: str) -> Iterator[Row]:
    """The lines that hold anything."""
    stream = io.BytesIO(content)
    for line, raw in enumerate(stream, 1):
        text = raw.decode().replace("\t", " ").replace("# ", "#", 1) if separator == SPACES else raw.decode()
        cells = [text]
        with suppress(csv.Error):  # a long line that this separator does not cut
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(line, stream.tell(), cells)


def _could_be_data(cells: list[str], data: list[Row]) -> bool:
    """A faulty first row must not be passed over as a title, a count or another tool's header is."""
    numbers = sum(to_number(cell) is not None for cell in cells)
    if cells[0][:1] in ("#", "") or numbers == len(cells):
        return False
    has_name = any(map(_IMAGE_NAME.search, cells)) or any(cells[0] == row.cells[0] for row in data)
    return has_name or (numbers > 0 and len(cells) == len(data[0].cells))


def _column_names(headings: list[str], choices: list[tuple[str, ...]]) -> list[str]:
    if len(headings) > MAX_COLUMNS:
        raise InputError(f"{len(headings):,} columns are over the limit of {MAX_COLUMNS:,}")
    header = list(map(column_name, headings))
    if missing := [repr(names[0]) for names in choices if set(names).isdisjoint(header)]:
        raise InputError(f"no column {' or '.join(missing)} among {some_of((repr(cell[:40]) for cell in headings), 8)}")
    if (named := pd.Index([name for name in header if name])).has_duplicates:
        raise InputError(f"the column {named[named.duplicated()][0]!r} appears twice")
    renamed = {next(name for name in names if name in header): names[0] for names in choices}
    return [renamed.get(name, name) for name in header]
