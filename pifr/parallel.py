"""Spreading work over cores without changing its result.

BLAS rounds differently with each thread count, and an optimiser amplifies the difference. So BLAS always runs on one
thread here, and callers cut their work into pieces whose size does not depend on the number of workers.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import joblib
from threadpoolctl import threadpool_limits
from tqdm import tqdm

Item = TypeVar("Item")
Output = TypeVar("Output")

_budget: ContextVar[int | None] = ContextVar("workers", default=None)
_inside_task: ContextVar[bool] = ContextVar("inside_task", default=False)
# A terminal redraws one line; a log gets a line every so often.
_LOG_INTERVAL_SECONDS = 20


def worker_count() -> int:
    """How many workers the current task may use."""
    return _budget.get() or _cores()


def _cores() -> int:
    """joblib respects CPU affinity and container quotas, which Slurm does not always set."""
    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return min(joblib.cpu_count(), int(granted) if granted.isdecimal() and int(granted) else sys.maxsize)


@contextmanager
def workers(count: int | None = None) -> Iterator[None]:
    """Run the block with `count` workers (default: those of the enclosing block, or all cores) and serial BLAS."""
    token = _budget.set(count or _budget.get())
    try:
        with _serial_blas:
            yield
    finally:
        _budget.reset(token)


def parallel_map(
    function: Callable[[Item], Output],
    items: Sequence[Item],
    label: str | None = None,
    processes: bool = False,
    remote: bool = False,
) -> Iterator[Output]:
    """Yield `function(item)` for each item, in order, with a progress bar if there is a `label`.

    Workers are threads, which suits NumPy, OpenCV and `nogil` Numba; ask for `processes` where the work holds the
    interpreter lock. A map inside a task shares that task's part of the workers and shows no bar.
    """
    count = max(1, min(worker_count(), len(items)))
    share = worker_count() // count
    hidden = label is None or len(items) < 2 or _inside_task.get()
    quiet_for = 1.0 if sys.stderr.isatty() else _LOG_INTERVAL_SECONDS
    with _serial_blas:
        if count == 1:
            outputs = (_run_task(function, item, share, len(items) > 1) for item in items)
        else:
            pool = joblib.Parallel(count, backend="loky" if processes else "threading", return_as="generator")
            outputs = pool(joblib.delayed(_run_task)(function, item, share, True) for item in items)
        yield from tqdm(
            outputs, desc=label, total=len(items), disable=hidden, delay=quiet_for, mininterval=quiet_for / 4
        )


def row_blocks(count: int, size: int) -> list[slice]:
    """Slices that cut `count` rows into blocks of `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def _run_task(function: Callable[[Item], Output], item: Item, share: int, one_of_many: bool) -> Output:
    token = _inside_task.set(one_of_many or _inside_task.get())
    try:
        with workers(share):
            return function(item)
    finally:
        _inside_task.reset(token)


class _SerialBlas:
    """Holds BLAS at one thread for as long as any thread is inside, since the limit belongs to the whole process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._limits: list[threadpool_limits] = []
        self._scipy_seen = False

    def __enter__(self) -> None:
        with self._lock:
            # SciPy brings a BLAS of its own, which a limit set before its import does not reach.
            scipy_loaded = "scipy.linalg" in sys.modules
            if self._depth == 0 or scipy_loaded != self._scipy_seen:
                self._limits.append(threadpool_limits(1))
                self._scipy_seen = scipy_loaded
            self._depth += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            while self._depth == 0 and self._limits:
                self._limits.pop().restore_original_limits()


_serial_blas = _SerialBlas()
