"""Timing one side of a comparison in a process of its own, so that its memory and its threads are its own.

A suite is a module of this package with a function `rows()`, which yields a `Row` for each comparison.
"""

import multiprocessing
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import psutil

# A module-level function, or a partial of one. It loads inputs and warms up, and returns the work to be timed.
Side = Callable[[], Callable[[], Any]]

_SAMPLE_SECONDS = 0.02
_SAMPLES_PER_LISTING = 10  # listing a process's children costs far more than reading their sizes


class Measured(NamedTuple):
    answer: Any
    seconds: float  # the shortest of the repeats
    peak_bytes: int  # resident, of the process and its children together, with inputs and libraries


class Agreement(NamedTuple):
    holds: bool
    detail: str  # such as "cosine 0.9999"


@dataclass(frozen=True)
class Row:
    """`target` is a least ratio where there is a `peer`, and else a most number of seconds."""

    work: str
    size: str
    ours: Measured
    peer: str = ""
    theirs: Measured | None = None
    agreement: Agreement | None = None
    target: float | None = None
    most_bytes: int | None = None
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return self.theirs and self.theirs.seconds / self.ours.seconds

    @property
    def misses_target(self) -> bool:
        if self.most_bytes and self.ours.peak_bytes >= self.most_bytes:
            return True
        if self.target is None:
            return False
        return self.ours.seconds >= self.target if self.ratio is None else self.ratio < self.target


def compare(
    work: str,
    size: str,
    ours: Side,
    peers: Mapping[str, Side],
    agree: Callable[[Any, Any], Agreement],
    target: float | None = 2,
    repeats: int = 3,
    note: str = "",
) -> Row:
    """pifr against the fastest of the peers. `agree` gets pifr's answer and that peer's."""
    measured = measure(ours, repeats)
    others = {name: measure(side, repeats) for name, side in peers.items()}
    peer = min(others, key=lambda name: others[name].seconds)
    return Row(work, size, measured, peer, others[peer], agree(measured.answer, others[peer].answer), target, note=note)


def measure(side: Side, repeats: int = 3) -> Measured:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with _watching(pool.submit(os.getpid).result()) as sizes:
            seconds = pool.submit(_time, side, repeats).result()
        return Measured(pool.submit(_last_answer).result(), seconds, max(sizes))


def measure_command(
    arguments: Sequence[object], repeats: int = 1, environment: Mapping[str, object] | None = None
) -> Measured:
    """A whole command as a shell runs it, start-up included. The answer is what it printed."""
    variables = os.environ | {name: str(value) for name, value in (environment or {}).items()}
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as messages:
            start = time.perf_counter()
            process = subprocess.Popen(list(map(str, arguments)), stdout=printed, stderr=messages, env=variables)
            with _watching(process.pid) as sizes:
                process.wait()
                seconds = time.perf_counter() - start
            printed.seek(0), messages.seek(0)
            if process.returncode:
                raise RuntimeError(f"{process.args} failed: {messages.read()}")
            runs.append(Measured(printed.read(), seconds, max(sizes)))
    return min(runs, key=lambda run: run.seconds)


_answers: list[Any] = []


def _time(side: Side, repeats: int) -> float:
    work, seconds = side(), []
    for _ in range(repeats):
        _answers.clear()
        start = time.perf_counter()
        _answers.append(work())
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def _last_answer() -> Any:
    from joblib.externals.loky import get_reusable_executor

    get_reusable_executor().shutdown()  # or its idle workers keep this process from ending
    return _answers.pop()


@contextmanager
def _watching(pid: int) -> Iterator[list[int]]:
    """Samples of the resident size of a process and its children."""
    sizes, done = [0], threading.Event()

    def watch() -> None:
        family = [psutil.Process(pid)]
        while True:
            with suppress(psutil.Error):  # one of them has just ended
                if len(sizes) % _SAMPLES_PER_LISTING == 0:
                    family[1:] = family[0].children(recursive=True)
            sizes.append(sum(map(_resident, family)))
            if done.wait(_SAMPLE_SECONDS):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield sizes
    finally:
        done.set()
        watcher.join()


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0
