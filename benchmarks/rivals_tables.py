"""Each row of DPFD's four tables against DPFD's own: its tuning, fitting and scoring, on features that are ready."""

import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Measured, Row, measure
from pifr.api.arguments import protocol_to_run
from pifr.datasets.synthetic.trees import write_tree
from pifr.parallel import workers
from pifr.runner.jobs import prepared
from pifr.runner.plan import make_plan, open_data
from pifr.runner.training import Trainer

MOST_TIMES_DPFD = 10
STAND_INS = {"multipie": (24, (80, 60)), "pie": (16, (80, 61)), "scface": (60, (120, 160))}
TABLES = {
    "dpfd-table1": {"subjects": 24, "train_subjects": 24, "pie_subjects": 16},
    "dpfd-table2": {"subjects": 24, "train_subjects": 12},
    "dpfd-table3": {"subjects": 60, "train_subjects": 40, "repeats": 1},
    "dpfd-table4": {},
}


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, workers():
        roots = {name: write_tree(name, Path(folder, name), *sizes) for name, sizes in STAND_INS.items()}
        for table, settings in TABLES.items():
            whole = measure(partial(_timing_rows, table, settings, roots, folder), repeats=1)
            times = {row: Measured(None, seconds, whole.peak_bytes) for row, seconds in whole.answer.items()}
            data, dpfd = "a small stand-in" if settings else "COIL-20", times.pop("dpfd")
            for row, own in times.items():
                note = f"{own.seconds / dpfd.seconds:.1f} times as long; the memory is the whole table's"
                yield Row(f"{table}, {row}", data, own, "pifr's DPFD", dpfd, target=1 / MOST_TIMES_DPFD, note=note)


def _timing_rows(table: str, settings: dict[str, Any], roots: dict[str, Path], cache: str) -> Callable[[], Counter]:
    os.environ["PIFR_CACHE"] = cache
    protocol = protocol_to_run(table, settings=settings)
    with workers(), prepared(make_plan(protocol, open_data(protocol, roots))) as ready:
        jobs = ready.jobs
    import scipy.linalg  # noqa: F401  or the first row to need it would pay for that

    @workers()
    def work() -> Counter:
        seconds: Counter = Counter()
        for job in jobs:
            started = time.perf_counter()
            Trainer(job.split, job.lookup).test(job.row)
            seconds[job.row_id] += time.perf_counter() - started
        return seconds

    return work
