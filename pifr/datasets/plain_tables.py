"""The body of a large table that a program wrote, read by Polars on all cores.

Whatever Polars and the `csv` module might read in two ways is left to `text_tables`, which also words every error.
"""

import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from pifr.arrays import Floats, Ints
from pifr.parallel import parallel_map

_QUOTED = re.compile(r' *"([^"]*)"[ \t]*')
_NARROW = 16
_UNUSUAL = re.compile('["\r\0]')


class Coded(NamedTuple):
    """A column as a code for each row, and the distinct cells by their codes."""

    codes: Ints
    cells: dict[int, str]


class Body(NamedTuple):
    """The rows that hold anything: their line numbers, the text columns by their place, and the numbers."""

    lines: Ints
    texts: dict[int, Coded]
    numbers: Floats


def read_body(path: Path, header_line: int, separator: str, width: int, numeric: list[int]) -> Body | None:
    """None unless every line is one row of at most `width` cells, with plain numbers in the `numeric` places."""
    if width > _NARROW and _line_ends(path) * width > 2 * path.stat().st_size:  # short rows would be filled up
        return None
    schema = {str(place): pl.Float64 if place in numeric else pl.Categorical for place in range(width)}
    try:
        frame = pl.read_csv(
            path.absolute(),
            glob=False,
            has_header=False,
            skip_lines=header_line,
            separator=separator,
            quote_char=None,
            schema=schema,
        )
    except pl.exceptions.PolarsError:
        return None
    values = frame.select(map(str, numeric))
    numbers = values.to_numpy(order="c")
    places = [place for place in range(width) if place not in numeric]
    columns = list(parallel_map(_coded, [frame[str(place)] for place in places]))
    if np.isinf(numbers).any() or not all(_unquote(column.cells) for column in columns):
        return None
    lines = np.arange(header_line + 1, header_line + 1 + len(numbers))
    without_numbers = np.flatnonzero(values.select(pl.all_horizontal(pl.all().is_null())).to_numpy())
    return _without_blank_rows(Body(lines, dict(zip(places, columns, strict=True)), numbers), without_numbers)


def _line_ends(path: Path) -> int:
    with path.open("rb") as stream:
        blocks = iter(partial(stream.read, 1 << 18), b"")
        return sum(int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))) for block in blocks)


def _coded(column: pl.Series) -> Coded:
    column = column.fill_null("") if column.has_nulls() else column
    codes = column.to_physical().to_numpy()
    a_row_of = np.full(int(codes.max(initial=0)) + 1, -1)
    changes = np.flatnonzero(codes[1:] != codes[:-1])  # a probe's cells repeat for many rows
    a_row_of[codes[changes]], a_row_of[codes[-1:]] = changes, len(codes) - 1
    used = np.flatnonzero(a_row_of >= 0)
    return Coded(codes, dict(zip(used.tolist(), column.gather(a_row_of[used]).to_list(), strict=True)))


def _unquote(cells: dict[int, str]) -> bool:
    """Take off the quotation marks round whole cells. False where others remain, or a line end or a NUL."""
    if not _UNUSUAL.search("".join(cells.values())):
        return True
    cells |= {code: match[1] for code, cell in cells.items() if (match := _QUOTED.fullmatch(cell))}
    return not _UNUSUAL.search("".join(cells.values()))


def _without_blank_rows(body: Body, without_numbers: Ints) -> Body:
    blank = without_numbers
    for codes, cells in body.texts.values() if len(blank) else ():
        blank = blank[np.isin(codes[blank], [code for code, cell in cells.items() if not cell.strip()])]
    if not len(blank):
        return body
    texts = {}
    for place, (codes, cells) in body.texts.items():
        kept = np.delete(codes, blank)
        texts[place] = Coded(kept, {code: cells[code] for code in np.flatnonzero(np.bincount(kept)).tolist()})
    return Body(np.delete(body.lines, blank), texts, np.delete(body.numbers, blank, axis=0))
