"""A map over local processes, for work that holds the interpreter lock."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from typing import Any

from pifr.errors import InputError

_WATCH_SECONDS = 0.25


def in_processes(function: Callable[[Any], Any], items: Sequence[Any], count: int) -> Iterator[Any]:
    from joblib import Parallel, delayed

    pool = Parallel(count, backend="loky", return_as="generator", initializer=_end_with, initargs=(os.getpid(),))
    try:
        yield from pool(delayed(function)(item) for item in items)
    except BrokenExecutor:
        raise InputError("a worker process was killed, perhaps for lack of memory; try fewer workers (-j)") from None


def _end_with(parent: int) -> None:
    """A command that is killed cannot stop its workers, so each watches for that."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    # On Windows a launcher may stand between the two, and the parent's id never changes.
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
