"""How much of a figure's error each subject brings. One subject's attempts succeed and fail together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pifr.arrays import Array, Bools, Floats, Ints


def linked_groups(first: Ints, second: Ints, images: int) -> Ints:
    """A number from 0 for each image. Images that these genuine pairs link show one subject, and get the same."""
    from scipy.sparse import coo_array, csgraph  # slow to import, and most tests name their subjects

    links = coo_array((np.ones(len(first), bool), (first, second)), (images, images))
    return np.asarray(csgraph.connected_components(links, directed=False)[1])


@dataclass(frozen=True)
class Units:
    """The independent units, usually subjects, that each attempt involves, as numbers from 0 to below `count`.

    A pair involves two, which are equal in a genuine pair. `second` is None for attempts that involve one.
    """

    first: Ints
    second: Ints | None
    count: int

    @classmethod
    def linked(cls, first: Ints, second: Ints, same: Bools, images: int) -> Self:
        """For pairs of numbered images whose subjects are unknown."""
        groups = linked_groups(first[same], second[same], images)
        return cls(groups[first], groups[second], int(groups.max()) + 1)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        seconds = [part.first if part.second is None else part.second for part in parts]
        return cls(np.concatenate([part.first for part in parts]), np.concatenate(seconds), parts[0].count)

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, chosen: Array) -> Self:
        return type(self)(self.first[chosen], None if self.second is None else self.second[chosen], self.count)

    @property
    def own(self) -> Self:
        """Only the first unit of each attempt."""
        return type(self)(self.first, None, self.count)

    @cached_property
    def involve_two(self) -> Bools:
        return np.zeros(len(self), bool) if self.second is None else self.first != self.second

    @cached_property
    def sizes(self) -> Floats:
        """How many attempts involve each unit."""
        return self.totals()

    def totals(self, values: Array | None = None) -> Floats:
        """The sum of `values` over the attempts that involve each unit."""
        totals = np.bincount(self.first, values, self.count).astype(float)
        if self.second is not None and self.involve_two.any():
            alone = ~self.involve_two
            totals += np.bincount(self.second, values, self.count)
            totals -= np.bincount(self.second[alone], None if values is None else values[alone], self.count)
        return totals


@dataclass(frozen=True)
class Influence:
    """A figure's error, to first order, as a sum over independent units.

    `by_unit` has each unit's part. It counts an attempt that involves two units under both, so `by_pair` keeps those
    attempts' own parts, to take them out once. `shares` is each unit's weight in the figure.
    """

    by_unit: Floats
    by_pair: Floats
    shares: Floats

    @classmethod
    def of_mean(cls, credit: Array, units: Units, weights: Floats | None = None) -> Self:
        """For the mean of `credit`, or for its sum under `weights` that add up to 1."""
        if weights is not None:
            residuals, sizes = weights * (credit - weights @ credit), units.totals(weights)
            return cls(units.totals(residuals), residuals[units.involve_two], sizes / sizes.sum())
        # At a low false accept rate, few of millions of impostors have any credit.
        given, sizes, mean = np.flatnonzero(credit), units.sizes, float(credit.mean())
        by_unit = (units[given].totals(credit[given]) - mean * sizes) / len(credit)
        by_pair = np.subtract(credit[units.involve_two], mean, dtype=np.float32)
        by_pair /= len(credit)
        return cls(by_unit, by_pair, sizes / sizes.sum())

    @classmethod
    def mean_of(cls, parts: Sequence[Self]) -> Self:
        """For a mean of figures on different attempts, which may share their units."""
        by_unit, shares = np.mean([(part.by_unit, part.shares) for part in parts], axis=0)
        return cls(by_unit, np.concatenate([part.by_pair for part in parts]) / len(parts), shares)

    def plus(self, other: Self) -> Self:
        """For the sum of two figures on different attempts."""
        total = self.mean_of([self, other]) * 2
        # However many impostors there are, one subject's genuine scores show nothing of how subjects differ.
        return replace(total, shares=self.shares) if self.units < 2 else total

    def __mul__(self, factor: float) -> Self:
        return type(self)(self.by_unit * factor, self.by_pair * factor, self.shares)

    def __sub__(self, other: Self) -> Self:
        """For the difference of two figures on the same attempts, in the same order."""
        return type(self)(self.by_unit - other.by_unit, self.by_pair - other.by_pair, self.shares)

    @property
    def units(self) -> int:
        return int(np.count_nonzero(self.shares))

    @property
    def effective_units(self) -> float:
        """How many units of equal weight would tell as much (Kish's effective size)."""
        return float(1 / (self.shares @ self.shares))

    @cached_property
    def variance(self) -> float:
        """The cluster-robust variance. Counting pairs twice can at most double it.

        Among few units, each pair's residual has gone into the mean at both its ends, so less of it counts twice.
        """
        units = self.effective_units
        summed = float(self.by_unit @ self.by_unit) * (1 + 1 / max(units - 1, 1))
        twice = float(self.by_pair @ self.by_pair) * max(1 - 4 / units, 0)
        return max(summed - twice, summed / 2)

    def correlation(self, other: Self) -> float:
        scale = float(np.linalg.norm(self.by_unit) * np.linalg.norm(other.by_unit))
        return float(self.by_unit @ other.by_unit) / scale if scale > 0 else 0.0
