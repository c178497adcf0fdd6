"""Spreading work over cores and machines without changing its result.

BLAS rounds differently with each thread count, and an optimiser amplifies the difference. So BLAS always runs on one
thread here, and callers cut their work into pieces whose size does not depend on the number of workers.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import partial
from threading import Lock
from typing import Any, Protocol

from pifr.parallel.blas import serial_blas
from pifr.parallel.cores import Cores
from pifr.parallel.processes import in_processes
from pifr.parallel.threads import in_threads


class Machines(Protocol):
    """Somewhere else to run tasks."""

    def takes_tasks(self) -> bool: ...

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]: ...


_cores: ContextVar[Cores | None] = ContextVar("cores", default=None)
_machines: ContextVar[Machines | None] = ContextVar("machines", default=None)
_inside_task: ContextVar[bool] = ContextVar("inside_task", default=False)
# A terminal redraws one line; a log gets a line every so often.
_LOG_INTERVAL_SECONDS = 20


def worker_count() -> int:
    """How many of this machine's cores may work at once."""
    return (_cores.get() or Cores()).count


@contextmanager
def workers(count: int | None = None) -> Iterator[None]:
    """Run the block with `count` workers (default: those of the enclosing block, or all cores) and serial BLAS."""
    with _setting(_cores, Cores(count) if count else _cores.get() or Cores()), serial_blas:
        yield


@contextmanager
def machines(others: Machines) -> Iterator[None]:
    """Send the block's `remote` maps to `others`."""
    with _setting(_machines, others):
        yield


def parallel_map[Item, Output](
    function: Callable[[Item], Output],
    items: Sequence[Item],
    label: str | None = None,
    processes: bool = False,
    remote: bool = False,
) -> Iterator[Output]:
    """Yield `function(item)` for each item, in order, with a progress bar if there is a `label`.

    Workers are threads, which suits NumPy, OpenCV and `nogil` Numba; ask for `processes` where the work holds the
    interpreter lock. A map inside a task takes whichever workers fall idle, and shows no bar.

    `remote` tasks are large enough to send to a cluster. They must pickle, name files by absolute paths, and return
    all their results. `function` is sent once, so it is the place for what the tasks have in common.
    """
    cores, others = _cores.get() or Cores(), _machines.get()
    if remote and items and others and others.takes_tasks():
        outputs = others.map(partial(_run_alone, function), items)
    elif processes and len(items) > 1 and cores.count > 1:
        outputs = in_processes(partial(_run_alone, function), items, cores.count)
    else:
        outputs = in_threads(partial(_run_task, function, cores, len(items) > 1), items, cores)
    with serial_blas, closing(outputs):  # type: ignore[type-var]
        yield from outputs if label is None or len(items) < 2 or _inside_task.get() else _shown(outputs, items, label)


@contextmanager
def holding(lock: Lock) -> Iterator[None]:
    """While this thread waits for the lock, the one that has it may use this core too."""
    cores = _cores.get() or Cores()
    cores.change_busy(-1)
    with lock:
        cores.change_busy(1)
        yield


def row_blocks(count: int, size: int) -> list[slice]:
    """Slices that cut `count` rows into blocks of `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def _shown[Output](outputs: Iterator[Output], items: Sequence[object], label: str) -> Iterator[Output]:
    from pifr.parallel.progress import Progress

    quiet_for = 1.0 if sys.stderr.isatty() else _LOG_INTERVAL_SECONDS
    return iter(Progress(outputs, desc=label, total=len(items), delay=quiet_for, mininterval=quiet_for / 4))


def _run_task[Item, Output](function: Callable[[Item], Output], cores: Cores, one_of_many: bool, item: Item) -> Output:
    with _setting(_cores, cores), _setting(_inside_task, one_of_many or _inside_task.get()), serial_blas:
        return function(item)


def _run_alone[Item, Output](function: Callable[[Item], Output], item: Item) -> Output:
    """In another process, where each task has one core."""
    return _run_task(function, Cores(1), True, item)


@contextmanager
def _setting(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
