"""Dense linear algebra that survives rank-deficient data and gives the same bits with any number of workers."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from pifr.arrays import Floats
from pifr.parallel import parallel_map, row_blocks
from pifr.parallel.blas import serial_blas

_PRODUCT_ROWS = 768
_KERNEL_ROWS = 32  # BLAS works on this many, or a divisor of it, at once; it is slower on a remainder
_THREADED_FROM_OPERATIONS = 2e8
# Smaller matrices would gain less than importing SciPy costs.
_SCIPY_FROM = 200
_ALWAYS_SCIPY_FROM = 1200  # even if most eigenvectors are wanted
_LAPACK_BLOCK = 64


def product(left: Floats, right: Floats, out: Floats | None = None) -> Floats:
    """`left @ right` for two matrices, on all workers when it is large."""
    if left.size * right.shape[1] < _THREADED_FROM_OPERATIONS:
        return np.matmul(left, right, out=out)
    result = np.empty((len(left), right.shape[1]), np.result_type(left, right)) if out is None else out
    left, right = left.astype(result.dtype, copy=False), right.astype(result.dtype, copy=False)
    list(parallel_map(lambda rows: np.matmul(left[rows], right, out=result[rows]), _pieces(len(left))))
    return result


def gram(matrix: Floats) -> Floats:
    """`matrix.T @ matrix`, on all workers when it is large."""
    width = matrix.shape[1]
    if matrix.size * width < 2 * _THREADED_FROM_OPERATIONS:
        return matrix.T @ matrix
    result = np.empty((width, width), matrix.dtype)

    def fill(tile: tuple[slice, slice]) -> None:
        rows, columns = tile
        result[rows, columns] = inner = matrix[:, rows].T @ matrix[:, columns]
        result[columns, rows] = inner.T

    list(parallel_map(fill, list(combinations_with_replacement(_pieces(width), 2))))
    return result


def _pieces(count: int) -> list[slice]:
    """Nearly equal runs, mostly an even number. Each is a call of BLAS, which is the faster the longer they are."""
    pieces = 2 * math.ceil(count / (2 * _PRODUCT_ROWS))
    return row_blocks(count, _KERNEL_ROWS * math.ceil(count / (pieces * _KERNEL_ROWS)))


def solve_positive(positive: Floats, vector: Floats) -> Floats:
    """The x of `positive @ x = vector`, for a matrix that is positive definite but for rounding."""
    if len(positive) >= _SCIPY_FROM:
        with suppress(np.linalg.LinAlgError), _scipy_linalg() as scipy:
            return scipy.cho_solve(scipy.cho_factor(positive.astype(np.float64), lower=True), vector)
    return np.linalg.solve(positive, vector)


def svd(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """The thin SVD. LAPACK's fast driver can fail to converge on rank-deficient data; its QR driver does not."""
    try:
        left, values, right = np.linalg.svd(matrix, full_matrices=False)
    except np.linalg.LinAlgError:
        with _scipy_linalg() as scipy:
            left, values, right = scipy.svd(matrix, full_matrices=False, lapack_driver="gesvd")
    return left, values, right


def eigh_descending(symmetric: Floats, count: int | None = None, single: bool = False) -> tuple[Floats, Floats]:
    """The `count` largest eigenvalues or all of them, falling, and their eigenvectors as columns, in float64.

    With `single`, seven digits of the largest eigenvalue are enough. The vectors are orthonormal in full all the same.
    """
    size = len(symmetric)
    if count is None or size < _SCIPY_FROM or not (single or size >= min(3 * count, _ALWAYS_SCIPY_FROM)):
        values, vectors = np.linalg.eigh(symmetric.astype(np.float64, copy=False))
        return values[::-1][:count], np.ascontiguousarray(vectors[:, ::-1][:, :count])
    values, vectors = _top_eigenpairs(symmetric.astype(np.float32 if single else np.float64, copy=False), count)
    return values[::-1].astype(np.float64), fully_orthonormal(np.ascontiguousarray(vectors[:, ::-1]))


def fully_orthonormal(columns: Floats) -> Floats:
    """In float64, from columns that are orthonormal but for rounding. A Newton-Schulz step squares their error."""
    if columns.dtype == np.float64:
        return columns
    columns = columns.astype(np.float64)
    return product(columns, 1.5 * np.eye(columns.shape[1]) - 0.5 * gram(columns))


def _top_eigenpairs(symmetric: Floats, count: int) -> tuple[Floats, Floats]:
    """The steps of LAPACK's `syevd`, but only the wanted vectors are turned back. Its subset solvers are slower."""
    with _scipy_linalg() as scipy:
        reduce, turn_back = scipy.get_lapack_funcs(("sytrd", "ormqr"), [symmetric])
        work = _LAPACK_BLOCK * (len(symmetric) + 2 * _LAPACK_BLOCK)
        reflectors, diagonal, beside, scales, _ = reduce(symmetric.T, lower=1, lwork=work)
        values, vectors = scipy.eigh_tridiagonal(diagonal, beside, lapack_driver="stevd")
        vectors = vectors[:, -count:]
        vectors[1:] = turn_back("L", "N", reflectors[1:, :-1], scales, vectors[1:], work)[0]
    return values[-count:], vectors


def with_fixed_signs(columns: Floats) -> Floats:
    """Flip each column so that its largest entry is positive, as eigenvectors come with either sign."""
    lead = columns.max(axis=0) + columns.min(axis=0)
    tied = columns[:, lead == 0]
    lead[lead == 0] = tied.argmin(axis=0) - tied.argmax(axis=0)  # the first of equals decides
    return columns * np.where(lead < 0, -1, 1).astype(columns.dtype)


def with_ridge(covariance: Floats, ridge: float) -> Floats:
    """Add `ridge` times the mean eigenvalue to the diagonal; an all-zero matrix becomes a multiple of the identity."""
    mean_eigenvalue = np.trace(covariance) / len(covariance)
    return covariance + ridge * (mean_eigenvalue or 1.0) * np.eye(len(covariance))


def whitener(covariance: Floats) -> Floats:
    """W with W' covariance W = I, leaving out directions that have no variance."""
    least_share = len(covariance) * np.finfo(np.float64).eps
    if len(covariance) >= _SCIPY_FROM:
        with suppress(np.linalg.LinAlgError), _scipy_linalg() as scipy:
            whitening = np.ascontiguousarray(
                scipy.lapack.dtrtri(np.linalg.cholesky(covariance.astype(np.float64)), lower=1)[0].T
            )
            # The traces of a matrix and of its inverse bound its condition, so then no direction is to be left out.
            if np.trace(covariance) * np.vdot(whitening, whitening) * least_share < 1:
                return whitening
    values, vectors = eigh_descending(covariance)
    kept = values > max(values[0], 0) * least_share
    return vectors[:, kept] / np.sqrt(values[kept])


def generalised_eigh(numerator: Floats, denominator: Floats) -> tuple[Floats, Floats]:
    """Solve numerator v = value denominator v, largest value first, with V' denominator V = I."""
    whitening = whitener(denominator)
    values, vectors = eigh_descending(whitening.T @ numerator @ whitening)
    return values, with_fixed_signs(whitening @ vectors)


def unit_rows(rows: Floats) -> Floats:
    """Scale the last axis to length 1; a zero row stays zero."""
    return rows / row_lengths(rows)


def row_lengths(rows: Floats) -> Floats:
    """What `unit_rows` divides by: the length along the last axis, which stays, or 1 for a zero row."""
    lengths = np.sqrt(np.einsum("...i,...i->...", rows, rows))[..., None]
    return np.where(lengths > 0, lengths, 1)


@contextmanager
def _scipy_linalg() -> Iterator[Any]:
    """SciPy brings a BLAS of its own, which can be held to one thread only once it is loaded."""
    import scipy.linalg

    with serial_blas:
        yield scipy.linalg
