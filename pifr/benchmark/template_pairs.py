"""IJB's list of pairs of templates. It has 15 million lines, on which pandas would spend a quarter of the whole run."""

import codecs
from pathlib import Path

import numpy as np

from pifr.arrays import Array, Ints
from pifr.errors import InputError
from pifr.io.text_files import line_error
from pifr.numerics.compiled import kernel

_SHORTEST_LINE = len("1 2 0\n")
_LARGEST = 10**9
_ZERO, _NINE, _NEWLINE, _SPACE = b"09\n "


def read_template_pairs(path: Path) -> tuple[Ints, Ints, Ints]:
    """The three columns: two templates and a label."""
    try:
        content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    content += b"\n" * (not content.endswith(b"\n"))
    columns = np.empty((3, len(content) // _SHORTEST_LINE + 1), np.int32)  # pages that stay unused take no memory
    rows, stop = _parse(np.frombuffer(content, np.uint8), columns)
    if stop >= 0:
        cause = "the list is truncated or damaged here; each line needs two templates' numbers and a label"
        raise line_error(path, content.count(b"\n", 0, stop) + 1, cause)
    return columns[0, :rows], columns[1, :rows], columns[2, :rows]


@kernel()
def _parse(text: Array, columns: Ints) -> tuple[int, int]:
    """Fills the columns from text that ends a line. Returns their length, and the place of the first fault or -1."""
    row = column = 0
    number = -1  # between two numbers
    for place, byte in enumerate(text):
        if _ZERO <= byte <= _NINE:
            number = 10 * max(number, 0) + byte - _ZERO
            if number < _LARGEST:
                continue
        if byte > _SPACE or (number >= 0 and column == 3):
            return row, place
        if number >= 0:
            columns[column, row], column, number = number, column + 1, -1
        if byte == _NEWLINE and column:
            if column < 3:
                return row, place
            row, column = row + 1, 0
    return row, -1
