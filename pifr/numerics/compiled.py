"""Compiling inner loops with Numba."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from pifr.io.files import cache_folder


class _StoredKernels(FunctionCache):
    """Numba's own cache first imports all that its compiler knows, SciPy included, which takes a third of a second.

    Compiled code needs only the runtime, and the compiler still makes those imports when it has work to do.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` with these options, for a function that frees the interpreter lock and is compiled only once."""

    def compiled(function: Callable[..., Any]) -> Any:
        njit = numba.njit(cache=True, nogil=True, **options)
        try:
            dispatcher = njit(function)
        except RuntimeError:  # Numba can write neither beside pifr's source nor in the home folder
            numba.config.CACHE_DIR = str(cache_folder() / "numba")
            dispatcher = njit(function)
        dispatcher._cache = _StoredKernels(function)
        return dispatcher

    return compiled
