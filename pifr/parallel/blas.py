"""Holding BLAS at one thread for as long as any thread asks, since the limit belongs to the whole process."""

import sys
import threading
from contextlib import ExitStack
from functools import lru_cache

from threadpoolctl import ThreadpoolController


class _SerialBlas:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._limits = ExitStack()
        self._scipy_seen = False

    def __enter__(self) -> None:
        with self._lock:
            # SciPy brings a BLAS of its own, which a limit set before it is loaded does not reach.
            scipy_loaded = "scipy.linalg.cython_blas" in sys.modules
            if self._depth == 0 or scipy_loaded != self._scipy_seen:
                self._limits.enter_context(_libraries(len(sys.modules)).limit(limits=1))
                self._scipy_seen = scipy_loaded
            self._depth += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                self._limits.close()


@lru_cache(maxsize=1)
def _libraries(_module_count: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import brings a new one."""
    return ThreadpoolController()


serial_blas = _SerialBlas()
