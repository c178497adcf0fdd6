"""The box columns of a manifest or a table of landmarks."""

import numpy as np

from pifr.arrays import Floats
from pifr.errors import InputError
from pifr.io.text_tables import TextTable

_EDGES, _CORNER_AND_SIZE = ["left", "top", "right", "bottom"], ["x", "y", "width", "height"]


def box_columns(header: list[str]) -> list[str]:
    for columns in (_EDGES, _CORNER_AND_SIZE):
        missing = [column for column in columns if column not in header]
        if not missing:
            return columns
        if len(missing) == 1:
            raise InputError(f"there is no column {missing[0]!r}; a box needs {', '.join(columns)}")
    return []


def read_boxes(table: TextTable) -> Floats:
    """Left, top, right and bottom for each row, or NaN where it has no box."""
    columns = box_columns(list(table.numbers.columns))
    if not columns:
        return np.full((len(table.cells), 4), np.nan)
    boxes = table.numbers[columns].copy()
    given = boxes.notna().any(axis="columns")
    for column in columns:
        table.refuse(given & boxes[column].isna(), column, "is missing, while the rest of the box is given")
    for start, end in zip(columns[:2], columns[2:], strict=True):
        if columns == _CORNER_AND_SIZE:
            boxes[end] += boxes[start]
        table.refuse(boxes[end] <= boxes[start], end, "leaves the box no area")
    return np.ascontiguousarray(boxes)
