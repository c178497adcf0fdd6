"""LAPACK routines that NumPy lacks. SciPy's wrappers hold the interpreter lock, so that workers would take turns.

These call the same compiled routines through SciPy's Cython interface, and ctypes lets go of the lock. All take finite,
symmetric matrices, and raise `LinAlgError` where LAPACK reports a failure.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np

from pifr.arrays import Array, Floats
from pifr.parallel.blas import serial_blas

_BLOCK = 64  # the widest block that LAPACK uses, which sets the size of its work space


def top_eigenpairs(symmetric: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` largest eigenvalues, falling, and their eigenvectors as columns.

    Like a full solver it reduces the matrix to a tridiagonal one, but it then finds only the wanted vectors.
    """
    n = len(symmetric)
    reflectors = np.array(symmetric, np.float64, order="C")  # LAPACK reads its transpose, which is the same
    diagonal, beside, scales, values = np.empty((4, n))
    vectors, supports = np.empty((count, n)), np.empty(2 * count, np.intc)
    work, whole_work = np.empty(_BLOCK * (n + _BLOCK + 1)), np.empty(10 * n, np.intc)
    _call("dsytrd", "L", n, reflectors, n, diagonal, beside, scales, work, len(work))
    wanted = np.zeros(1), np.zeros(1), n - count + 1, n  # by position; the bounds on the values are not read
    found = 0, values, vectors, n, count, supports
    _call("dstemr", "V", "I", n, diagonal, beside, *wanted, *found, 0, work, len(work), whole_work, len(whole_work))
    _call("dormtr", "L", "L", "N", n, count, reflectors, n, scales, vectors, n, work, len(work))
    return values[:count][::-1], np.ascontiguousarray(vectors[::-1].T)


def cholesky_solve(positive: Floats, vector: Floats) -> Floats:
    """The x of `positive @ x = vector`."""
    n = len(positive)
    factor, solution = np.array(positive, np.float64, order="C"), np.array(vector, np.float64).reshape(n)
    _call("dposv", "L", n, 1, factor, n, solution, n)
    return solution


def inverse_cholesky(positive: Floats) -> Floats:
    """The triangular W with `W.T @ positive @ W` = I."""
    n = len(positive)
    factor = np.array(positive, np.float64, order="C")
    _call("dpotrf", "L", n, factor, n)
    _call("dtrtri", "L", "N", n, factor, n)
    return np.triu(factor)


def _call(name: str, *arguments: str | int | Array) -> None:
    """Fortran takes every argument by address, and a status last."""
    status = np.zeros(1, np.intc)
    arrays = [v if isinstance(v, str | np.ndarray) else np.array(v, np.intc) for v in (*arguments, status)]
    routine = _routine(name, len(arrays))
    with serial_blas:  # SciPy's BLAS may have been loaded only now, and must be held to one thread too
        routine(*(value.encode() if isinstance(value, str) else value.ctypes.data for value in arrays))
    if status[0]:
        raise np.linalg.LinAlgError(f"{name} ended with the status {status[0]}")


@cache
def _routine(name: str, argument_count: int) -> Callable[..., None]:
    from scipy import LowLevelCallable
    from scipy.linalg import cython_lapack

    exported = LowLevelCallable.from_cython(cython_lapack, name)
    address_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = address_in(("PyCapsule_GetPointer", ctypes.pythonapi))(exported.function, exported.signature.encode())
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * argument_count)(address)
