"""A map over a Dask cluster.

Functions, items and outputs travel as pickled bytes. So the scheduler keeps all that it needs to run a lost worker's
tasks again, which it would not for scattered data, and a worker can load plugins before it meets their classes.
"""

import logging
import pickle
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cloudpickle
import dask
import distributed

from pifr.errors import InputError
from pifr.parallel import machines

logger = logging.getLogger(__name__)

Preparation = Callable[[], object]  # a call that a worker makes before its first task

_QUIET_ON_LARGE_TASKS = {"distributed.admin.large-graph-warning-threshold": "1 PB"}


@contextmanager
def connected(address: str, preparations: Callable[[], Sequence[Preparation]]) -> Iterator[None]:
    """Send the block's `remote` maps to the scheduler at `address`."""
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client, machines(_Cluster(lambda: nullcontext(client), preparations)):
        if not client.nthreads():
            logger.info("the scheduler at %s has no worker yet; tasks will wait for one", address)
        yield


@dataclass(frozen=True)
class _Cluster:
    """`siblings` counts the tasks at this depth, the running one among them; the command itself has none."""

    client: Callable[[], AbstractContextManager[distributed.Client]]
    preparations: Callable[[], Sequence[Preparation]]
    siblings: int = 0

    def takes_tasks(self) -> bool:
        """A task hands on its own tasks, as a fold does its encoders, only where workers would otherwise be idle."""
        return not self.siblings or sum(distributed.get_client().nthreads().values()) > self.siblings

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        siblings, name = len(items) * max(1, self.siblings), uuid.uuid4().hex
        job = name, cloudpickle.dumps(list(self.preparations())), cloudpickle.dumps(function)
        with self.client() as client:
            with dask.config.set(_QUIET_ON_LARGE_TASKS):
                shared = client.submit(tuple, job, key=f"pifr-job-{name}")
                # Futures that are dropped are cancelled, whether by an error, by Ctrl-C or by being done with.
                outputs = deque(
                    client.submit(
                        _run, shared, siblings, cloudpickle.dumps(item), key=(f"pifr-{name}", number), priority=siblings
                    )
                    for number, item in enumerate(items)
                )
            try:
                while outputs:
                    output, messages = pickle.loads(outputs.popleft().result())
                    for level, message in messages:
                        logger.log(level, "%s", message)
                    yield output
            except distributed.KilledWorker:
                raise InputError("one task keeps killing its workers, perhaps for lack of memory") from None
            except CancelledError, distributed.comm.CommClosedError:
                raise InputError("the Dask scheduler was lost, or cancelled the work") from None
            finally:
                outputs.clear()


def _run(job: tuple[str, bytes, bytes], siblings: int, item: bytes) -> bytes:
    preparations, function = _unpacked(*job)
    with machines(_Cluster(distributed.worker_client, lambda: preparations, siblings)):
        with _kept_messages() as messages:
            output = function(pickle.loads(item))
        return cloudpickle.dumps((output, messages))


@contextmanager
def _kept_messages() -> Iterator[list[tuple[int, str]]]:
    """This thread's warnings, which belong to the user and not only in a worker's log."""
    messages: list[tuple[int, str]] = []
    thread = threading.get_ident()

    class Keeper(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                messages.append((record.levelno, record.getMessage()))

    logging.getLogger("pifr").addHandler(keeper := Keeper())
    try:
        yield messages
    finally:
        logging.getLogger("pifr").removeHandler(keeper)


@lru_cache(maxsize=1)
def _unpacked(_name: str, preparing: bytes, function: bytes) -> tuple[list[Preparation], Callable[[Any], Any]]:
    """Once for each map. Another with the same bytes may come after a plugin was edited."""
    preparations = pickle.loads(preparing)
    for prepare in preparations:
        prepare()
    return preparations, pickle.loads(function)
