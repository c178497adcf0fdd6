"""Principal components, from whichever small matrix gives them soonest."""

import math
from typing import NamedTuple

import numpy as np

from pifr import memory
from pifr.arrays import Floats
from pifr.errors import InputError
from pifr.numerics.linalg import eigh_descending, fully_orthonormal, gram, product, with_fixed_signs

EXACT_UP_TO = 2500  # samples or dimensions, whichever is fewer
_BLOCKS = 6
_BLOCK_SHARE = 0.32  # of the wanted components
_KERNEL_COLUMNS = 16  # BLAS is slower on a remainder
_NOISE = 1e-3
# Float32 features carry about seven digits, so weaker directions are rounding noise.
_NOISE_FLOOR = 1e-10
_SINGLE_FROM = 500  # dimensions; below, float64 costs little
# Float32 gives each variance to about 1e-7 of the largest, so one of this share still has three or four digits.
_LEAST_SINGLE_SHARE = 1e-4
_SINGLE_RANGE = 1e-20, 1e30  # of a sum of squares


class Components(NamedTuple):
    mean: Floats  # (width,)
    basis: Floats  # (width, count), orthonormal columns
    variances: Floats  # (count,), falling


def principal_components(rows: Floats, count: int | None = None, centre: bool = True) -> Components:
    """The leading `count` components of (n, width) rows, or fewer where their rank is lower. All in float64.

    Exact up to `EXACT_UP_TO` samples or dimensions; beyond that, a few components come from an iteration.
    """
    samples, width = rows.shape
    memory.require(pca_bytes(samples, width, count), f"PCA of {samples:,} rows of {width:,} values")
    mean = rows.mean(axis=0, dtype=np.float64) if centre else np.zeros(width)
    if count is not None and _iterates(samples, width, count):
        energies, basis = _by_block_lanczos(rows, mean, count)
    else:
        energies, basis = _in_single_precision(rows, mean, count) or _exactly(rows - mean, count)
    return Components(mean, with_fixed_signs(basis), energies / max(samples - centre, 1))


def pca_bytes(samples: int, width: int, count: int | None) -> int:
    """About how much memory `principal_components` takes beside its input."""
    smaller = min(samples, width)
    count = min(count or smaller, smaller)
    if _iterates(samples, width, count):
        return 16 * (samples + width + 3 * count) * _searched(count)
    # A solver holds the Gram matrix, a copy, the vectors and up to twice as much work space.
    return 8 * (samples * width + max((4 if 3 * count <= smaller else 5) * smaller**2, 2 * width * count))


def _iterates(samples: int, width: int, count: int) -> bool:
    return min(samples, width) > max(EXACT_UP_TO, 3 * count)


def _searched(count: int) -> int:
    return _BLOCKS * _KERNEL_COLUMNS * math.ceil(_BLOCK_SHARE * count / _KERNEL_COLUMNS)


def _exactly(centred: Floats, count: int | None) -> tuple[Floats, Floats]:
    if len(centred) >= centred.shape[1]:
        return _leading(centred, count)
    energies, weights = _leading(centred.T, count)
    return energies, product(centred.T, weights / np.sqrt(energies))


def _in_single_precision(rows: Floats, mean: Floats, count: int | None) -> tuple[Floats, Floats] | None:
    """In half the time, for many float32 rows whose wanted components all stand well clear of its rounding."""
    if rows.dtype != np.float32 or count is None or not len(rows) > rows.shape[1] >= _SINGLE_FROM:
        return None
    rounded = mean.astype(np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        scatter = gram(rows - rounded)
    if not _SINGLE_RANGE[0] < scatter.diagonal().max() < _SINGLE_RANGE[1]:
        return None
    lost = (mean - rounded).astype(np.float32)
    energies, basis = eigh_descending(scatter - np.outer(len(rows) * lost, lost), count, single=True)
    return (energies, basis) if energies[-1] > _LEAST_SINGLE_SHARE * energies[0] else None


def _by_block_lanczos(rows: Floats, mean: Floats, count: int) -> tuple[Floats, Floats]:
    """The best axes within a Krylov space (Musco and Musco, 2015), which keeps what subspace iteration throws away.

    The mean comes off each product, so the rows are not copied.
    """
    mean, size, random = mean.astype(rows.dtype), _searched(count), np.random.default_rng(0)
    block = size // _BLOCKS
    axes, scores = (np.empty((length, size), rows.dtype, order="F") for length in rows.shape[::-1])
    # Random sums of separate rows start as well as dense random sums would, and save a product.
    groups = np.array_split(random.permutation(len(rows)), block)
    sums = [random.standard_normal(len(group)).astype(rows.dtype) @ (rows[group] - mean) for group in groups]
    new, filled = _orthonormal(np.stack(sums, axis=1)), 0
    while new.size:
        start, filled = filled, filled + new.shape[1]
        axes[:, start:filled] = new
        scores[:, start:filled] = latest = product(rows, new) - mean @ new
        if filled == size:
            break
        # A little noise finds the directions that a block cannot lead to, as where many variances are equal.
        weights = random.uniform(-_NOISE, _NOISE, (len(rows), min(block, size - filled))).astype(rows.dtype)
        leads = _orthonormal(latest)[:, : weights.shape[1]]
        weights[:, : leads.shape[1]] += math.sqrt(len(rows)) * leads
        new = _beyond(axes[:, :filled], product(rows.T, weights) - np.outer(mean, weights.sum(axis=0)))
    energies, rotation = _leading(scores[:, :filled], count)
    return energies, fully_orthonormal(product(axes[:, :filled], rotation.astype(rows.dtype)))


def _beyond(axes: Floats, columns: Floats) -> Floats:
    """Orthonormal columns for what these add to orthonormal `axes`. The second round removes the first's rounding."""
    for least in (0, 0.5):
        columns = columns - product(axes, product(axes.T, columns))
        columns = _orthonormal(columns, least)
    return columns


def _orthonormal(columns: Floats, least: float = 0) -> Floats:
    """Without the directions whose sum of squares is noise, or at most `least`."""
    if not columns.size:
        return columns
    energies, rotation = eigh_descending(gram(columns.astype(np.float64, copy=False)))
    kept = energies > max(energies[0] * _NOISE_FLOOR, least)
    return product(columns, (rotation[:, kept] / np.sqrt(energies[kept])).astype(columns.dtype))


def _leading(rows: Floats, count: int | None) -> tuple[Floats, Floats]:
    """The sums of squares along the rows' leading axes, and those axes."""
    values, vectors = eigh_descending(gram(rows.astype(np.float64, copy=False)), count)
    rank = int(np.sum(values > values.max(initial=0) * _NOISE_FLOOR))
    if rank == 0:
        raise InputError("the training features are all the same, so nothing can be learned from them")
    return values[:rank], vectors[:, :rank]
