"""The one reader of delimited text. A cell stays text unless it is asked for as a number. Errors name their line."""

import re
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from pifr.arrays import Ints
from pifr.datasets.number_columns import NumberColumns
from pifr.datasets.table_rows import Header, column_blocks, find_header
from pifr.datasets.text_files import MAX_TEXT_BYTES, line_error, read_text
from pifr.errors import InputError
from pifr.files import atomic_write

MAX_PADDING = 20  # times the file's size, for a table whose every cell is as long as its column's longest
_FREE_PADDING = 30_000_000
_CELL_OVERHEAD = 8
PLAIN_FROM_BYTES = 4 << 20  # where loading Polars pays
_HEAD_BYTES = 1 << 18
_NEEDS_GUARD = re.compile(r"'*[=+@\s-]")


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
    header_of = partial(find_header, path, choices, numeric)
    table = _read_plain(path, header_of) or _read_any(path, header_of)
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


def _read_any(path: Path, header_of: Callable[[str], Header]) -> TextTable:
    text = read_text(path)
    header, size = header_of(text), len(text)
    del text
    numbers = NumberColumns(path, header.numeric)
    texts: dict[str, list[str]] = {name: [] for name in header.names if name and name not in header.numeric}
    lines: list[int] = []
    longest = dict.fromkeys(texts, 0)
    for block_lines, columns in column_blocks(path, header):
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


def _read_plain(path: Path, header_of: Callable[[str], Header]) -> TextTable | None:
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
        header = header_of(head)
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


def _refuse_padding(path: Path, header: Header, lines: list[int] | Ints, longest: dict[str, int], size: int) -> None:
    """Artifacts store text at its column's full width, and short rows are filled up."""
    if len(lines) * (sum(longest.values()) + _CELL_OVERHEAD * len(header.names)) > _FREE_PADDING + MAX_PADDING * size:
        raise line_error(
            path,
            lines[-1],
            f"with full rows and even columns, the table is over the limit of {MAX_PADDING} times the file's size; "
            f"remove unused columns, or shorten the longest cells of {max(longest, key=longest.__getitem__)!r}",
        )


def _tidied(cells: Sequence[str]) -> list[str]:
    """Interned, since a few subjects and ids recur in millions of scores."""
    joined = "".join(cells)
    if "'" in joined or "\ufeff" in joined:  # a byte-order mark stays where files were joined
        return [sys.intern(unguarded(cell.lstrip("\ufeff").strip())) for cell in cells]
    return list(map(sys.intern, map(str.strip, cells)))
