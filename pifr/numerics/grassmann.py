"""Shortest paths between subspaces of equal dimension. A subspace is given by orthonormal columns."""

from typing import NamedTuple

import numpy as np

from pifr.arrays import Floats
from pifr.numerics.linalg import svd

# Below this sine, a residual is rounding noise and has no direction.
_SMALLEST_SINE = 1e-10


class Geodesic(NamedTuple):
    """Column i turns from `start[:, i]` towards `direction[:, i]`, by `angles[i]` in unit time."""

    start: Floats  # (width, dimensions): the first subspace's principal vectors
    direction: Floats  # (width, dimensions), orthogonal to `start`; a column is zero where its angle is
    angles: Floats  # (dimensions,): the principal angles in radians, rising

    def at(self, time: float) -> Floats:
        """An orthonormal basis: of the first subspace at time 0, and of the second at time 1."""
        return self.start * np.cos(time * self.angles) + self.direction * np.sin(time * self.angles)


def geodesic(first: Floats, second: Floats) -> Geodesic:
    """The geodesic between two (width, dimensions) bases, which may share directions.

    The usual formula takes its directions from the orthogonal complement of `first`. What is left of `second` after
    projecting on `first` gives the same ones without that (width, width - dimensions) matrix.
    """
    first, second = first.astype(np.float64, copy=False), second.astype(np.float64, copy=False)
    left, cosines, right = svd(first.T @ second)
    start = first @ left
    residual = second @ right.T - start * cosines
    sines = np.linalg.norm(residual, axis=0)
    sines[sines < _SMALLEST_SINE] = 0
    return Geodesic(start, residual / np.where(sines > 0, sines, np.inf), np.arctan2(sines, cosines))


def along_path(bases: Floats, positions: Floats) -> Floats:
    """Sample the geodesics that join (stops, width, dimensions) bases in turn. Position k is stop k."""
    legs = np.clip(np.floor(positions), 0, len(bases) - 2).astype(int)
    geodesics = {leg: geodesic(bases[leg], bases[leg + 1]) for leg in set(legs)}
    return np.stack([geodesics[leg].at(position - leg) for leg, position in zip(legs, positions, strict=True)])
