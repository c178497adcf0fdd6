"""The numeric columns of a table, and whether a comma or point in them could mean thousands."""

import re
from collections.abc import Collection, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from pifr.arrays import Floats
from pifr.datasets.numerals import to_numbers
from pifr.datasets.text_files import line_error
from pifr.errors import InputError

_NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "-nan", "+nan", "null", "none"})
# These four find a whole cell among cells that have a line each.
_MAYBE_THOUSANDS = {mark: re.compile(rf"^ *[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}} *$", re.MULTILINE) for mark in ",."}
_SURELY_DECIMAL = {
    mark: re.compile(
        rf"^(?! *[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}} *$) *+[+-]?[\d{other}]*+[{mark}]\d++(?:[eE][+-]?\d+)? *$",
        re.MULTILINE,
    )
    for mark, other in (",.", ".,")
}


class NumberColumns:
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
            if _SURELY_DECIMAL[mark].search(listed):
                self._decimal_marks.add(mark)
            elif mark not in self._doubts and _MAYBE_THOUSANDS[mark].search(listed):
                place = next(place for place, cell in enumerate(cells) if _MAYBE_THOUSANDS[mark].search(cell))
                self._doubts[mark] = error(place, "may be thousands or a decimal; write it with no mark for thousands")

    def finish(self, texts: Collection[list[str]]) -> Floats:
        """1,250 is a decimal only where a cell such as 1,5 shows that commas are. 1.250 is, unless only commas are."""
        marks = self._decimal_marks
        if "," in self._doubts and "," not in marks:
            if not any(_SURELY_DECIMAL[","].fullmatch(cell) for cells in texts for cell in set(cells)):
                raise self._doubts[","]
        elif "." in self._doubts and marks == {","}:
            raise self._doubts["."]
        return np.concatenate(self._blocks)
