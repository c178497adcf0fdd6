"""Compiling inner loops with Numba, which is slow to import and so waits until one of them is called."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` with these options, for a function that frees the interpreter lock and is compiled only once."""
    return partial(_Kernel, options=options)


class _Kernel:
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self.py_func, self._options = function, options

    def __call__(self, *arguments: Any) -> Any:
        return self._dispatcher(*arguments)

    @property
    def _numba_type_(self) -> Any:
        """What Numba asks of an object that a kernel refers to, so that one kernel can call another."""
        return self._dispatcher._numba_type_

    @cached_property
    def _dispatcher(self) -> Any:
        from pifr.numerics.stored_kernels import stored

        return stored(self.py_func, self._options)
