"""Sets of subspaces as points in a Euclidean space (Basri, Hassner and Zelnik-Manor's mapping).

A subspace with the orthonormal basis G is the upper triangle of G G', with the diagonal divided by sqrt(2). Two such
points have the inner product |G'H|^2 / 2, so they can be compared without being built.

Bases are held as (n, vectors, subspaces, width); a vector is zero where its subspace has a lower dimension. In that
order, one subspace's vectors over all samples form a matrix that BLAS reads in place.
"""

from itertools import product

import cv2
import numpy as np

from pifr.arrays import Floats
from pifr.parallel import parallel_map, row_blocks

# A tile of inner products and its running sum should stay in the processor's cache.
_TILE_VECTORS = 384
# A vector with less of its squared length outside the earlier ones' span has, in float32, no direction of its own.
_DEPENDENT_BELOW = 1e-8


def orthonormalise(vectors: Floats) -> None:
    """Gram-Schmidt, in place, over the first axis of (vectors, ..., width)."""
    for index, vector in enumerate(vectors):
        floor = _DEPENDENT_BELOW * _inner(vector, vector)
        for earlier in vectors[:index]:
            vector -= _inner(vector, earlier) * earlier
        remaining = _inner(vector, vector)
        vector *= np.where(remaining > floor, remaining, np.inf) ** -0.5


def as_points(bases: Floats) -> Floats:
    """The explicit vectors: (n, subspaces x width (width + 1) / 2)."""
    rows, columns = np.triu_indices(bases.shape[-1])
    scale = np.where(rows == columns, np.sqrt(0.5), 1).astype(bases.dtype)
    points = np.empty((len(bases), bases.shape[2], len(rows)), bases.dtype)
    for point, basis in zip(points, bases, strict=True):
        point[:] = (basis.transpose(1, 2, 0) @ basis.transpose(1, 0, 2))[:, rows, columns] * scale
    return points.reshape(len(bases), -1)


def squared_distances(first: Floats, second: Floats) -> Floats:
    """Between the points of each of `first` and each of `second`."""
    distances = _squared_lengths(first)[:, None] + _squared_lengths(second)

    def subtract_overlaps(tile: tuple[slice, slice]) -> None:
        distances[tile] -= _overlaps(first[tile[0]], second[tile[1]])

    size = max(1, _TILE_VECTORS // first.shape[1])
    list(parallel_map(subtract_overlaps, list(product(row_blocks(len(first), size), row_blocks(len(second), size)))))
    return distances


def paired_squared_distances(first: Floats, second: Floats) -> Floats:
    """Between the points of `first[i]` and `second[i]`."""
    cosines = first.transpose(0, 2, 1, 3) @ second.transpose(0, 2, 3, 1)
    return _squared_lengths(first) + _squared_lengths(second) - np.square(cosines).sum(axis=(1, 2, 3))


def _overlaps(first: Floats, second: Floats) -> Floats:
    """|G'H|^2, summed over the subspaces."""
    vectors = first.shape[1]
    left, right = first.reshape(-1, *first.shape[2:]), second.reshape(-1, *second.shape[2:])
    total = np.zeros((len(left), len(right)), first.dtype)
    cosines = np.empty_like(total)
    for subspace in range(first.shape[2]):
        np.matmul(left[:, subspace], right[:, subspace].T, out=cosines)
        cv2.accumulateSquare(cosines, total)  # one pass, where NumPy would take two
    by_second = total.reshape(len(first), vectors, -1).sum(axis=1)
    return sum((by_second[:, vector::vectors] for vector in range(1, vectors)), by_second[:, ::vectors])


def _squared_lengths(bases: Floats) -> Floats:
    """Half the number of basis vectors. Rounding to that keeps float32 error out of every distance."""
    return np.rint(np.einsum("nvsw,nvsw->n", bases, bases)) / 2


def _inner(first: Floats, second: Floats) -> Floats:
    return np.einsum("...i,...i->...", first, second)[..., None]
