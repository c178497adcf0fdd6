"""Principal components, from whichever small matrix gives them soonest."""

from typing import NamedTuple

import numpy as np

from pifr import memory
from pifr.arrays import Floats
from pifr.errors import InputError
from pifr.numerics.linalg import eigh_descending, gram, product, with_fixed_signs

EXACT_UP_TO = 2500  # samples or dimensions, whichever is fewer
_OVERSAMPLING = 0.2
_POWER_ITERATIONS = 2
# Float32 features carry about seven digits, so weaker directions are rounding noise.
_NOISE_FLOOR = 1e-10


class Components(NamedTuple):
    mean: Floats  # (width,)
    basis: Floats  # (width, count), orthonormal columns
    variances: Floats  # (count,), falling


def principal_components(rows: Floats, count: int | None = None, centre: bool = True) -> Components:
    """The leading `count` components of (n, width) rows, or fewer where their rank is lower. All in float64.

    Exact up to `EXACT_UP_TO` samples or dimensions; beyond that, a few components come from subspace iteration.
    """
    samples, width = rows.shape
    memory.require(pca_bytes(samples, width, count), f"PCA of {samples:,} rows of {width:,} values")
    mean = rows.mean(axis=0, dtype=np.float64) if centre else np.zeros(width)
    if count is not None and _iterates(samples, width, count):
        energies, basis = _by_subspace_iteration(rows, mean, count)
    else:
        energies, basis = _exactly(rows - mean, count)
    return Components(mean, with_fixed_signs(basis), energies / max(samples - centre, 1))


def pca_bytes(samples: int, width: int, count: int | None) -> int:
    """About how much memory `principal_components` takes beside its input."""
    smaller = min(samples, width)
    count = min(count or smaller, smaller)
    if _iterates(samples, width, count):
        return 24 * (samples + width) * _oversampled(count)
    # A full solver holds the Gram matrix, a copy, the vectors and twice as much work space.
    return 8 * (samples * width + max((2 if 3 * count <= smaller else 5) * smaller**2, 2 * width * count))


def _iterates(samples: int, width: int, count: int) -> bool:
    return min(samples, width) > max(EXACT_UP_TO, 3 * count)


def _oversampled(count: int) -> int:
    return count + max(10, int(count * _OVERSAMPLING))


def _exactly(centred: Floats, count: int | None) -> tuple[Floats, Floats]:
    if len(centred) >= centred.shape[1]:
        return _leading(centred, count)
    energies, weights = _leading(centred.T, count)
    return energies, product(centred.T, weights / np.sqrt(energies))


def _by_subspace_iteration(rows: Floats, mean: Floats, count: int) -> tuple[Floats, Floats]:
    """Halko, Martinsson and Tropp's randomised method. The mean comes off each product, so the rows are not copied."""
    mean = mean.astype(rows.dtype)

    def project(basis: Floats) -> Floats:
        basis = basis.astype(rows.dtype, copy=False)
        return product(rows, basis) - mean @ basis

    # Random sums of separate rows start as well as dense random sums would, and save a product.
    random = np.random.default_rng(0)
    groups = np.array_split(random.permutation(len(rows)), _oversampled(count))
    basis: Floats = np.stack([random.standard_normal(len(group)) @ (rows[group] - mean) for group in groups], axis=1)
    for _ in range(_POWER_ITERATIONS):
        scores = _orthonormal(project(_orthonormal(basis.astype(rows.dtype, copy=False))))
        basis = product(rows.T, scores) - np.outer(mean, scores.sum(axis=0))
    basis = _orthonormal(basis.astype(np.float64))
    energies, rotation = _leading(project(basis), count)
    return energies, product(basis, rotation)


def _orthonormal(columns: Floats) -> Floats:
    energies, rotation = _leading(columns, None)
    return product(columns, (rotation / np.sqrt(energies)).astype(columns.dtype))


def _leading(rows: Floats, count: int | None) -> tuple[Floats, Floats]:
    """The sums of squares along the rows' leading axes, and those axes."""
    values, vectors = eigh_descending(gram(rows.astype(np.float64, copy=False)), count)
    rank = int(np.sum(values > max(values[0], 0) * _NOISE_FLOOR))
    if rank == 0:
        raise InputError("the training features are all the same, so nothing can be learned from them")
    return values[:rank], vectors[:, :rank]
