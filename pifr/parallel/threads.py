"""A map over threads that shares its cores with the maps inside it.

With a pool for each map, a table's last long row would leave the other cores idle, or the pools would outnumber them.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextvars import copy_context
from typing import Any

from pifr.parallel.cores import Cores


def in_threads(function: Callable[[Any], Any], items: Sequence[Any], cores: Cores) -> Iterator[Any]:
    """The caller works too, and is joined by a thread for each core that is or falls idle."""
    outputs: deque[Future[Any]] = deque(Future() for _ in items)
    waiting = deque(zip(items, outputs, strict=True))
    helpers = 0

    def run_next(before: Callable[[], None] | None = None) -> bool:
        try:
            item, output = waiting.popleft()
        except IndexError:
            return False
        if before:
            before()
        try:
            output.set_result(function(item))
        except BaseException as error:
            waiting.clear()  # every earlier task has started, so the first error in order is still the one raised
            output.set_exception(error)
            if isinstance(error, KeyboardInterrupt):
                raise
        return True

    def help_out() -> None:
        while run_next():
            pass
        cores.change_busy(-1)

    def recruit() -> None:
        nonlocal helpers
        for _ in range(len(waiting)):
            if helpers + 1 >= cores.count or not cores.take_idle():
                return
            helpers += 1
            # A daemon, so that Ctrl-C need not wait for it.
            threading.Thread(target=copy_context().run, args=[help_out], daemon=True).start()

    try:
        while outputs:
            while not outputs[0].done() and run_next(before=recruit):
                pass
            yield _awaited(outputs.popleft(), cores)
    finally:
        waiting.clear()


def _awaited(output: Future[Any], cores: Cores) -> Any:
    """While this thread waits, the task that it waits for may have its core."""
    if output.done():
        return output.result()
    cores.change_busy(-1)
    try:
        return output.result()
    finally:
        cores.change_busy(1)
