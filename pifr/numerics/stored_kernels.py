"""Keeping Numba's compiled code from one run to the next."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from pifr.io.files import cache_folder


def stored(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """The function under `numba.njit`. One that only other kernels can call is stored as a part of them."""
    if options.get("no_cpython_wrapper"):
        return numba.njit(**options)(function)
    njit = numba.njit(cache=True, nogil=True, **options)
    try:
        dispatcher = njit(function)
    except RuntimeError:  # Numba can write neither beside pifr's source nor in the home folder
        numba.config.CACHE_DIR = str(cache_folder() / "numba")
        dispatcher = njit(function)
    dispatcher._cache = _QuickCache(function)
    return dispatcher


class _QuickCache(FunctionCache):
    """Numba's own cache first imports all that its compiler knows, SciPy included, which takes a third of a second.

    Compiled code needs only the runtime, and the compiler still makes those imports when it has work to do.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)
