"""Dense linear algebra that survives rank-deficient data and gives the same bits with any number of workers."""

import numpy as np

from pifr.arrays import Floats
from pifr.parallel import parallel_map, row_blocks

_PRODUCT_ROWS = 512
_THREADED_FROM_OPERATIONS = 5e8


def product(left: Floats, right: Floats) -> Floats:
    """`left @ right` for two matrices, on all workers when it is large."""
    if left.size * right.shape[1] < _THREADED_FROM_OPERATIONS:
        return left @ right
    result = np.empty((len(left), right.shape[1]), np.result_type(left, right))
    left, right = left.astype(result.dtype, copy=False), right.astype(result.dtype, copy=False)
    blocks = row_blocks(len(left), _PRODUCT_ROWS if len(left) > 2 * _PRODUCT_ROWS else _PRODUCT_ROWS // 4)
    list(parallel_map(lambda rows: np.matmul(left[rows], right, out=result[rows]), blocks))
    return result


def svd(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """The thin SVD. LAPACK's fast driver can fail to converge on rank-deficient data; its QR driver does not."""
    try:
        left, values, right = np.linalg.svd(matrix, full_matrices=False)
    except np.linalg.LinAlgError:
        import scipy.linalg

        left, values, right = scipy.linalg.svd(matrix, full_matrices=False, lapack_driver="gesvd")
    return left, values, right


def eigh_descending(symmetric: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues from largest to smallest, and eigenvectors as columns, in float64."""
    values, vectors = np.linalg.eigh(symmetric.astype(np.float64, copy=False))
    return values[::-1], np.ascontiguousarray(vectors[:, ::-1])


def with_fixed_signs(columns: Floats) -> Floats:
    """Flip each column so that its largest entry is positive, as eigenvectors come with either sign."""
    largest = np.take_along_axis(columns, np.abs(columns).argmax(axis=0)[None], axis=0)
    return np.where(largest < 0, -columns, columns)


def with_ridge(covariance: Floats, ridge: float) -> Floats:
    """Add `ridge` times the mean eigenvalue to the diagonal; an all-zero matrix becomes a multiple of the identity."""
    mean_eigenvalue = np.trace(covariance) / len(covariance)
    return covariance + ridge * (mean_eigenvalue or 1.0) * np.eye(len(covariance))


def whitener(covariance: Floats) -> Floats:
    """W with W' covariance W = I, leaving out directions that have no variance."""
    values, vectors = eigh_descending(covariance)
    kept = values > max(values[0], 0) * len(values) * np.finfo(np.float64).eps
    return vectors[:, kept] / np.sqrt(values[kept])


def generalised_eigh(numerator: Floats, denominator: Floats) -> tuple[Floats, Floats]:
    """Solve numerator v = value denominator v, largest value first, with V' denominator V = I."""
    whitening = whitener(denominator)
    values, vectors = eigh_descending(whitening.T @ numerator @ whitening)
    return values, with_fixed_signs(whitening @ vectors)


def unit_rows(rows: Floats) -> Floats:
    """Scale the last axis to length 1; a zero row stays zero."""
    lengths = np.sqrt(np.einsum("...i,...i->...", rows, rows))[..., None]
    return rows / np.where(lengths > 0, lengths, 1)
