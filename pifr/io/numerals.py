"""Numbers as people and spreadsheets write them, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from pifr.arrays import Floats

NO_VALUE = ("", "NA", "N/A", "#N/A", "NaN", "nan", "-nan", "+nan", "null", "None")
_MEANS_NO_VALUE = frozenset(map(str.lower, NO_VALUE))
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([,. '\xa0\u202f])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")


def to_number(text: str) -> float | None:
    """A finite number, or None where the text is not one. A lone comma or point is the decimal mark."""
    try:
        number = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        if not (match := _GROUPED.fullmatch(text.strip())):
            return None
        number = float(f"{match[1].replace(match[2], '')}.{match[3] or 0}")
    return number if math.isfinite(number) and "_" not in text else None


def to_numbers(texts: Sequence[str]) -> Floats:
    """`to_number` of each text, with NaN for None."""
    try:
        numbers = np.fromiter(map(float, texts), float, len(texts))
        if np.isfinite(numbers).all() and "_" not in "".join(texts):
            return numbers
    except ValueError:
        pass
    return np.array([to_number(text) if text else None for text in texts], dtype=float)


def to_count(text: str) -> int | None:
    """A whole number from 0 up, such as `12` or a spreadsheet's `12.0`."""
    if len(text) < 10 and text.isdecimal():
        return int(text)
    number = to_number(text)
    return int(number) if number is not None and 0 <= number < 1e9 and number.is_integer() else None


def means_no_value(text: str) -> bool:
    return text.strip().lower() in _MEANS_NO_VALUE


def is_numeric(text: str) -> bool:
    """Whether a cell has a number, or says that it has none."""
    return to_number(text) is not None or means_no_value(text)


def doubtful_number(numbers: Sequence[str], other_cells: Iterable[str]) -> int | None:
    """The place of the first of a table's numbers whose comma or point could be a decimal mark or mean thousands.

    1,250 is a decimal only where a cell such as 1,5 shows that commas are. 1.250 is, unless only commas are.
    """
    listed = "\n".join(numbers)
    if "," not in listed:
        return None
    thousands = {mark: rf"^[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}$" for mark in ",."}

    def is_decimal(mark: str, other: str, cells: str) -> bool:
        decimal = rf"^(?!{thousands[mark]})[+-]?[\d{other}]*+[{mark}]\d++(?:[eE][+-]?\d+)?$"
        return re.search(decimal, cells, re.MULTILINE) is not None

    if is_decimal(",", ".", listed):
        doubtful = None if is_decimal(".", ",", listed) else "."
    else:
        doubtful = None if is_decimal(",", ".", "\n".join(other_cells)) else ","
    found = re.search(thousands[doubtful], listed, re.MULTILINE) if doubtful else None
    return listed.count("\n", 0, found.start()) if found else None
