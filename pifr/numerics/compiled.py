"""Compiling inner loops with Numba."""

from collections.abc import Callable
from typing import Any

import numba

from pifr.io.files import cache_folder


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` with these options, for a function that frees the interpreter lock and is compiled only once."""

    def compiled(function: Callable[..., Any]) -> Any:
        njit = numba.njit(cache=True, nogil=True, **options)
        try:
            return njit(function)
        except RuntimeError:  # Numba can write neither beside pifr's source nor in the home folder
            numba.config.CACHE_DIR = str(cache_folder() / "numba")
            return njit(function)

    return compiled
