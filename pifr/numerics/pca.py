"""Principal components, from whichever small matrix gives them soonest."""

from typing import NamedTuple

import numpy as np

from pifr.arrays import Floats
from pifr.errors import InputError
from pifr.numerics.linalg import eigh_descending, product, with_fixed_signs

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
    mean = rows.mean(axis=0, dtype=np.float64) if centre else np.zeros(rows.shape[1])
    smaller = min(rows.shape)
    if count is not None and smaller > max(EXACT_UP_TO, 3 * count):
        energies, basis = _by_subspace_iteration(rows, mean, count)
    else:
        energies, basis = _exactly(rows - mean, count)
    return Components(mean, with_fixed_signs(basis), energies / max(len(rows) - centre, 1))


def _exactly(centred: Floats, count: int | None) -> tuple[Floats, Floats]:
    if len(centred) >= centred.shape[1]:
        return _leading(centred.T @ centred, count)
    energies, weights = _leading(centred @ centred.T, count)
    return energies, product(centred.T, weights / np.sqrt(energies))


def _by_subspace_iteration(rows: Floats, mean: Floats, count: int) -> tuple[Floats, Floats]:
    """Halko, Martinsson and Tropp's randomised method. The mean comes off each product, so the rows are not copied."""
    mean = mean.astype(rows.dtype)

    def project(basis: Floats) -> Floats:
        basis = basis.astype(rows.dtype, copy=False)
        return product(rows, basis) - mean @ basis

    # Random sums of separate rows start as well as dense random sums would, and save a product.
    random = np.random.default_rng(0)
    groups = np.array_split(random.permutation(len(rows)), count + max(10, int(count * _OVERSAMPLING)))
    basis: Floats = np.stack([random.standard_normal(len(group)) @ (rows[group] - mean) for group in groups], axis=1)
    for _ in range(_POWER_ITERATIONS):
        scores = _orthonormal(project(_orthonormal(basis))).astype(rows.dtype)
        basis = product(rows.T, scores) - np.outer(mean, scores.sum(axis=0))
    basis = _orthonormal(basis)
    scores = project(basis).astype(np.float64)
    energies, rotation = _leading(scores.T @ scores, count)
    return energies, product(basis, rotation)


def _orthonormal(columns: Floats) -> Floats:
    columns = columns.astype(np.float64, copy=False)
    energies, rotation = _leading(columns.T @ columns, None)
    return product(columns, rotation / np.sqrt(energies))


def _leading(gram: Floats, count: int | None) -> tuple[Floats, Floats]:
    values, vectors = eigh_descending(gram)
    rank = int(np.sum(values > max(values[0], 0) * _NOISE_FLOOR))
    if rank == 0:
        raise InputError("the training features are all the same, so nothing can be learned from them")
    kept = rank if count is None else min(rank, count)
    return values[:kept], vectors[:, :kept]
