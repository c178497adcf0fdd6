"""The yardstick for pifr's kernels: how fast BLAS multiplies large matrices here, on all cores."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from benchmarks.harness import measure

_SIDE = 2500


def beside_multiply_rate(operations: float, seconds: float, dtype: str = "float32") -> str:
    """A multiplication and an addition count as two operations."""
    rate, best = operations / seconds, _rate(dtype)
    return f"{rate / 1e9:.0f} GFLOP/s, {rate / best:.0%} of the {best / 1e9:.0f} of a {dtype} matrix product"


@cache
def _rate(dtype: str) -> float:
    return 2 * _SIDE**3 / measure(partial(_multiplying, dtype), repeats=4).seconds


def _multiplying(dtype: str) -> Callable[[], float]:
    left, right, result = np.random.default_rng(0).random((3, _SIDE, _SIDE), dtype)
    return lambda: np.matmul(left, right, out=result)[0, 0]
