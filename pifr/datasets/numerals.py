"""Numbers as people and spreadsheets write them, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Sequence

import numpy as np

from pifr.arrays import Floats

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
