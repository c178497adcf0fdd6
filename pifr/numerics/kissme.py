"""The KISSME metric (Koestinger et al., 2012), from every pair of samples without listing one."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.linalg import inv
from pydantic import Field

from pifr.arrays import Array, Floats
from pifr.numerics.linalg import eigh_descending, gram, with_fixed_signs, with_ridge
from pifr.numerics.scatter import group_means

# A smaller ridge would leave the inverse of a singular covariance to rounding.
Ridge = Annotated[float, Field(ge=1e-6)]
# Keeps the metric in scale with the features where each subject's images are all the same.
_LEAST_MATCHED_SHARE = 1e-10


class PairCovariances(NamedTuple):
    """The mean outer product of a pair's difference."""

    matched: Floats
    mismatched: Floats

    def projected(self, columns: Floats) -> PairCovariances:
        """The same for `rows @ columns`."""
        return PairCovariances(columns.T @ self.matched @ columns, columns.T @ self.mismatched @ columns)


def pair_covariances(rows: Floats, subjects: Array) -> PairCovariances:
    """Over all pairs of rows with one subject, and all with two. There must be some of each."""
    matched, matched_count = _pair_scatter(rows, subjects)
    every, every_count = _pair_scatter(rows, np.zeros(len(rows), int))
    return PairCovariances(matched / matched_count, (every - matched) / (every_count - matched_count))


def _pair_scatter(rows: Floats, labels: Array) -> tuple[Floats, int]:
    """The summed outer products over pairs under one label, and their count. A group gives its size x its scatter."""
    groups = group_means(rows, labels)
    weighted = (rows - groups.means[groups.index]) * np.sqrt(groups.counts)[groups.index, None]
    return gram(weighted), int(groups.counts @ (groups.counts - 1)) // 2


def kissme(covariances: PairCovariances, ridge: float) -> tuple[Floats, Floats]:
    """The positive eigenvalues of M = matched^-1 - mismatched^-1, falling, and their eigenvectors as columns.

    Leaving out the others makes M a metric. Each covariance first gains `ridge` times its mean eigenvalue.
    """
    matched, mismatched = covariances
    matched = matched + _LEAST_MATCHED_SHARE * mismatched
    values, vectors = eigh_descending(inv(with_ridge(matched, ridge)) - inv(with_ridge(mismatched, ridge)))
    return values[values > 0], with_fixed_signs(vectors[:, values > 0])
