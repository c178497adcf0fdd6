"""Class means and scatter matrices, in float64."""

from dataclasses import dataclass

import numpy as np

from pifr.arrays import Array, Floats, Ints
from pifr.numerics.linalg import gram


@dataclass(frozen=True)
class Groups:
    names: Array  # (groups,), sorted
    index: Ints  # (n,): each row's group
    counts: Ints  # (groups,)
    means: Floats  # (groups, width)


def group_means(rows: Floats, labels: Array) -> Groups:
    """The mean of the rows under each label."""
    names, index, counts = np.unique(labels, return_inverse=True, return_counts=True)
    members = np.split(np.argsort(index, kind="stable"), np.cumsum(counts)[:-1])
    return Groups(names, index, counts, np.stack([rows[group].mean(axis=0, dtype=np.float64) for group in members]))


def class_scatters(rows: Floats, labels: Array) -> tuple[Floats, Floats]:
    """The within-class and between-class scatter, as sums that add up to the total scatter."""
    groups = group_means(rows, labels)
    residuals = rows - groups.means[groups.index]
    offsets = (groups.means - groups.counts @ groups.means / len(rows)) * np.sqrt(groups.counts)[:, None]
    return gram(residuals), gram(offsets)
