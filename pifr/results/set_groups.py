"""Sorting a set's cases into groups, by the gap in yaw or by a column of their list."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from pifr.arrays import Ints
from pifr.errors import InputError
from pifr.protocol.columns import column_labels, ordered_columns
from pifr.protocol.schema import Columns
from pifr.tasks.set_test import YAW_GAP, SetTest

_YAW_GAP_EDGES = (15, 30, 45, 60, 75)
_MOST_GROUPS = 50


def groups_of(test: SetTest, cases: Ints, column: str, bins: Sequence[float]) -> dict[str, Ints]:
    """Each group's places among these cases, in the order of the groups' values."""
    labels = _labels(test.group_values(column, cases), column, bins)
    members = labels.groupby(labels).indices
    return {label: np.asarray(members[label]) for label in ordered_columns(map(str, members))}


def refuse_idle_grouping(by: Sequence[str], bins: Sequence[float], tests: Collection[SetTest]) -> None:
    """Before any model has run. The `bins` are those of the first column."""
    if bins and (not by or len(set(bins)) < 2):
        raise InputError("--bins takes at least two edges, and a column to bin, as in --by yaw-gap --bins 0,45,180")
    known = list(dict.fromkeys(column for test in tests for column in test.own_columns))
    for place, column in enumerate(by):
        if column not in known:
            have = f"they have {', '.join(known)}, and " * bool(known)
            raise InputError(f"no set has the column {column!r}; {have}`pifr benchmark --by yaw-gap` suits any set")
        for test in (test for test in tests if column in test.cases):
            values = pd.Series(test.cases[column].unique()).astype(str)
            if (count := _labels(values, column, () if place else bins).nunique()) > _MOST_GROUPS:
                raise InputError(f"{column} would make {count:,} groups of {test.name}; bin it with --bins")


def _labels(values: pd.Series, column: str, bins: Sequence[float]) -> pd.Series:
    if column == YAW_GAP:
        bins = sorted({0, *(bins or _YAW_GAP_EDGES), 180})
    return column_labels({column: values}, Columns(bins=list(bins) or None))
