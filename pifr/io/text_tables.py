"""The one reader of delimited text. A cell stays text unless it is asked for as a number. Errors name their line."""

import io
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise, starmap
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from pifr.arrays import Bools
from pifr.errors import InputError
from pifr.io.files import atomic_write
from pifr.io.numerals import NO_VALUE, doubtful_number, means_no_value, to_numbers
from pifr.io.table_layout import SPACES, Layout, Unheaded, find_layout
from pifr.io.text_files import column_name, line_error, read_utf8
from pifr.parallel import parallel_map

MAX_TABLE_BYTES = 4 << 30
MAX_PADDING = 20  # times the file's size, for a table whose every cell is as long as its column's longest
_FREE_PADDING = 30_000_000
_CELL_OVERHEAD = 8
_LEAST_PIECE_BYTES, _PIECE_BYTES = 1 << 20, 16 << 20
_NEEDS_GUARD = re.compile(r"'*[=+@\s-]")
_SOME_TEXT = "\N{OBJECT REPLACEMENT CHARACTER}text"
_OPEN_QUOTE = "a quotation mark is opened and not closed on this line"


@dataclass(frozen=True)
class TextTable:
    """A table's rows, with line numbers as their index.

    `numbers` has the numeric columns, with NaN for cells that are empty or say so, and `cells` has the others as text.
    """

    path: Path
    cells: pd.DataFrame
    numbers: pd.DataFrame
    layout: Layout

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

    def without(self, dropped: Bools) -> Self:
        if not dropped.any():
            return self
        return replace(self, cells=_kept_rows(self.cells, ~dropped), numbers=self.numbers[~dropped])


def read_table(
    source: Path | pd.DataFrame,
    required: Sequence[str | tuple[str, ...]],
    numeric: Callable[[list[str]], list[str]] = lambda header: [],
    may_be_empty: Collection[str] = (),
    categories: bool = False,
    unheaded: Unheaded | None = None,
    wanted: str | None = None,
) -> TextTable:
    """Read the table whose header is the first row with every `required` column. Those have text in every row.

    A tuple lists the names that one column may have; the table calls it by the first. `numeric` picks from the header
    the columns to read as numbers, or raises an `InputError` about it. In a file with no such header, the table starts
    at the first row for whose cells and separator `unheaded` gives the columns' names. `wanted` says what the file
    should be, for errors. Text comes `unguarded`, and for a table of millions of rows best as `categories`.
    """
    choices = [(names,) if isinstance(names, str) else names for names in required]
    wanted = wanted or f"a CSV table with the columns {', '.join(names[0] for names in choices)}"
    path = path_of(source)
    if isinstance(source, pd.DataFrame):
        content = source.to_csv(index=any(source.index.names), lineterminator="\n").encode()
    else:
        content = read_utf8(path, MAX_TABLE_BYTES, wanted)
    layout = find_layout(path, content, choices, numeric, unheaded, wanted)
    rows = _data_rows(path, layout, _parsed(path, content, layout))
    cells = rows.drop(columns=layout.numeric)
    longest = {name: max(map(len, cells[name].cat.categories.tolist())) for name in cells}
    _refuse_padding(path, len(rows) * (sum(longest.values()) + _CELL_OVERHEAD * len(longest)), len(content))
    table = TextTable(
        path, cells if categories else cells.astype(str), _numbers(path, rows[layout.numeric], cells), layout
    )
    for name, *_ in choices:
        if name in cells and name not in may_be_empty:
            table.refuse_empty(name)
    return table


def path_of(source: Path | pd.DataFrame) -> Path:
    """A DataFrame is read as its CSV would be, in the working folder."""
    return Path("the DataFrame") if isinstance(source, pd.DataFrame) else source


def respelled(names: pd.Series, spell: Callable[[str], str]) -> pd.Series:
    """A column of text or of categories, with each distinct name spelled once. Categories stay in order."""
    column = names.astype("category")
    typed = column.cat.categories.tolist()
    if (spelled := list(map(spell, typed))) == typed == sorted(typed):
        return names
    places, categories = pd.factorize(np.array(spelled, dtype=object), sort=True)
    codes = places.astype(np.min_scalar_type(-1 - len(places)))[column.cat.codes]
    coded = pd.Series(pd.Categorical.from_codes(codes, pd.Index(categories, dtype=str)), names.index)
    return coded if isinstance(names.dtype, pd.CategoricalDtype) else coded.astype(str)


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


def _parsed(path: Path, content: bytes, layout: Layout) -> pd.DataFrame:
    """Every line below the header, in numbered columns. Numbers stay text if any is not as a program writes them."""
    lines_above, start = layout.above[-1][:2] if layout.above else (0, 0)
    numeric = set(np.flatnonzero(pd.Index(layout.names).isin(layout.numeric)).tolist())
    no_value = [cell for cell in NO_VALUE if cell or not _needs_full_rows(layout)]

    def parse(width: int, number_type: type) -> pd.DataFrame:
        if width * _CELL_OVERHEAD > 4 * MAX_PADDING:  # short rows are filled up
            _refuse_padding(path, content.count(b"\n") * width * _CELL_OVERHEAD, len(content))
        # pandas 3.1 reads the categories 007 and 7 as one number, unless their column has some text.
        first_row = layout.separator.join("0" if place in numeric else _SOME_TEXT for place in range(width))
        types: dict[Any, Any] = {place: number_type if place in numeric else "category" for place in range(width)}
        no_values: dict[Any, Any] = {place: no_value for place in numeric if number_type is float}

        def parse_piece(piece: slice) -> pd.DataFrame:
            return pd.read_csv(
                io.BytesIO(f"{first_row}\n".encode() + memoryview(content)[piece]),
                sep=r"\s+" if layout.separator == SPACES else layout.separator,
                names=range(width),
                dtype=types,
                keep_default_na=False,
                na_values=no_values,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=piece.stop - piece.start > 2 * _PIECE_BYTES,
            ).iloc[1:]

        rows = _stacked(list(parallel_map(parse_piece, _pieces(content, start))))
        return rows.set_axis(rows.index + 1 + lines_above)

    # Without a column of text, a row of NaN could not be told from an empty line.
    with suppress(ValueError):
        rows = parse(len(layout.names), float if len(numeric) < len(layout.names) else object)
        if not np.isinf(rows.select_dtypes(float).to_numpy()).any():
            return rows
    separator = None if layout.separator == SPACES else layout.separator.encode()
    try:
        return parse(max(len(layout.names), *(len(line.split(separator)) for line in io.BytesIO(content))), object)
    except pd.errors.ParserError as error:
        if open_quote := re.search(r"inside string starting at row (\d+)", str(error)):
            raise line_error(path, lines_above + int(open_quote[1]), _OPEN_QUOTE) from None
        raise InputError(f"cannot read {path} as a table: {' '.join(str(error).split())}") from None


def _pieces(content: bytes, start: int) -> list[slice]:
    """Runs of whole lines. A file with quotation marks stays whole, as a cell of it may span lines."""
    edges, size = [start], min(max(len(content) // 2, _LEAST_PIECE_BYTES), _PIECE_BYTES)
    if b'"' not in content:
        while 0 < (edge := content.find(b"\n", edges[-1] + size) + 1) < len(content):
            edges.append(edge)
    return list(starmap(slice, pairwise([*edges, len(content)])))


def _stacked(pieces: list[pd.DataFrame]) -> pd.DataFrame:
    """With sorted categories, and without the text that was put above each piece."""

    def joined(place: object) -> pd.Categorical:
        columns = [piece[place].cat for piece in pieces]
        typed = {cell for own in columns for cell in own.categories.tolist()} - {_SOME_TEXT}
        categories, small = pd.Index(sorted(typed), dtype=str), np.min_scalar_type(-1 - len(typed))
        codes = [categories.get_indexer(own.categories).astype(small).take(own.codes) for own in columns]
        return pd.Categorical.from_codes(np.concatenate(codes), categories, validate=False)

    texts = pieces[0].select_dtypes("category").columns
    numbers = pd.concat([piece.drop(columns=texts) for piece in pieces], ignore_index=True)
    cells = pd.DataFrame({place: joined(place) for place in texts}, numbers.index, copy=False)
    return pd.concat([cells, numbers], axis=1)[pieces[0].columns]


def _data_rows(path: Path, layout: Layout, rows: pd.DataFrame) -> pd.DataFrame:
    """Under their names, without empty rows. A first column with no name is a row number."""
    texts: list[int] = np.flatnonzero(rows.dtypes == "category").tolist()
    rows = _with_true_lines(path, layout, rows, texts)
    for place in texts:
        # A byte-order mark stays where files were joined end to end, and so does their header.
        rows[place] = respelled(rows[place], lambda cell: unguarded(cell.lstrip("\ufeff").strip()))
    named = {place: name for place, name in enumerate(layout.names) if name}
    dropped = _rows_that_read(rows, dict.fromkeys(rows.columns, ""), str.strip)
    if layout.has_header:
        dropped |= _rows_that_read(rows, dict(enumerate(map(column_name, layout.above[-1].cells))), column_name)
    rows = _kept_rows(rows, ~dropped)
    if rows.empty:
        raise line_error(path, layout.above[-1].line if layout.above else 1, "there are no rows under the header")
    for place in range(min(named), rows.shape[1]):
        if place not in named and (filled := rows[place] != "").any():
            cause = "a cell has no heading; name its column in a header, or quote text that holds the separator"
            raise line_error(path, filled.idxmax(), cause)
    if _needs_full_rows(layout) and (short := rows[max(named)] == "").any():
        raise line_error(path, short.idxmax(), "a cell is missing, and spaces do not show which; use commas or tabs")
    return rows[list(named)].rename(columns=named)


def _needs_full_rows(layout: Layout) -> bool:
    return layout.has_header and layout.separator == SPACES


def _with_true_lines(path: Path, layout: Layout, rows: pd.DataFrame, texts: list[int]) -> pd.DataFrame:
    """A quoted cell may span lines. One that holds a row's worth of separators too was opened by a stray quote."""
    if not (spanning := [place for place in texts if "\n" in "".join(rows[place].cat.categories.tolist())]):
        return rows
    breaks = sum(rows[place].str.count("\n").to_numpy() for place in spanning)
    rows = rows.set_axis(rows.index + np.cumsum(breaks) - breaks)
    for place in spanning:
        separators = rows[place].str.partition("\n")[2].str.count(layout.separator)
        if (swallowed := separators >= max(len(layout.names) - 1, 1)).any():
            raise line_error(path, swallowed.idxmax(), _OPEN_QUOTE)
    return rows


def _rows_that_read(rows: pd.DataFrame, cells: dict[Any, str], spell: Callable[[str], str]) -> Bools:
    """Which rows have these `cells` when spelled so. Each column narrows the search, those of text first."""
    found = np.ones(len(rows), bool)
    for place in sorted(cells, key=lambda place: rows[place].dtype != "category"):
        column = rows[place] if found.all() else rows[place][found]
        if column.dtype == float:
            found[found] = column.isna() & (cells[place] == "")
        else:
            column = column.astype("category")
            fits = np.array([spell(cell) == cells[place] for cell in column.cat.categories.tolist()], bool)
            found[found] = fits[column.cat.codes] if fits.any() else False
        if not found.any():
            break
    return found


def _kept_rows(rows: pd.DataFrame, kept: Bools) -> pd.DataFrame:
    if kept.all():
        return rows
    rows = rows[kept].copy()
    for name in rows.select_dtypes("category"):
        column = rows[name].cat
        rows[name] = column.set_categories(
            column.categories[np.bincount(column.codes, None, len(column.categories)) > 0]
        )
    return rows


def _numbers(path: Path, typed: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    if (typed.dtypes == "float64").all():
        return typed
    cells = [cell.strip() for cell in typed.to_numpy().ravel().tolist()]
    numbers = to_numbers(cells)
    gaps = np.flatnonzero(np.isnan(numbers)).tolist()
    fault, cause = next((place for place in gaps if not means_no_value(cells[place])), None), "is not a number"
    if fault is None:
        fault = doubtful_number(cells, (cell for name in others for cell in others[name].cat.categories))
        cause = "may be thousands or a decimal; write it with no mark for thousands"
    if fault is not None:
        row, column = divmod(fault, typed.shape[1])
        raise line_error(path, typed.index[row], f"{typed.columns[column]} {cells[fault][:200]!r} {cause}")
    return pd.DataFrame(numbers.reshape(typed.shape), typed.index, typed.columns)


def _refuse_padding(path: Path, padded_size: int, size: int) -> None:
    """Artifacts store text at its column's full width."""
    if padded_size > _FREE_PADDING + MAX_PADDING * size:
        raise InputError(
            f"{path}: with full rows and even columns, the table is over the limit of {MAX_PADDING} times the file's "
            "size; remove unused columns, or shorten the longest cells"
        )
