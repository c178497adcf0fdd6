import os
import signal
import subprocess
import sys
import threading
import time

import pytest
from threadpoolctl import threadpool_info

from pifr.errors import InputError
from pifr.parallel import parallel_map, worker_count, workers


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_tasks_run_at_once_and_come_back_in_order():
    meeting = threading.Barrier(3, timeout=30)
    with workers(3):
        assert list(parallel_map(lambda item: (meeting.wait(), item)[1], "abc")) == list("abc")


@pytest.mark.parametrize("long_task", [0, 1])
def test_a_worker_that_falls_idle_joins_the_map_inside_another_task(long_task):
    threads, meeting = set(), threading.Barrier(2, timeout=30)

    def inner(_):
        threads.add(threading.get_ident())
        time.sleep(0.01 * (len(threads) < 2))

    def outer(number):
        meeting.wait()
        list(parallel_map(inner, range(3000 * (number == long_task))))

    with workers(2):
        list(parallel_map(outer, range(2)))
    assert len(threads) == 2


def test_nested_maps_keep_to_the_number_of_workers():
    running, counts = [], []

    def inner(item):
        running.append(item)
        counts.append(len(running))
        time.sleep(0.002)
        running.pop()
        return item

    with workers(3):
        sums = list(parallel_map(lambda count: sum(parallel_map(inner, range(count))), [30, 1, 9, 2, 20]))
    assert sums == [435, 0, 36, 1, 190]
    assert max(counts) == 3


@pytest.mark.parametrize("failure", [InputError, SystemExit])
def test_the_first_failure_in_order_is_raised_and_the_rest_never_start(failure):
    started = []

    def task(number):
        started.append(number)
        time.sleep(0.05 * (number == 2))
        if number >= 2:
            raise failure(number)

    with workers(2), pytest.raises(failure, match="2"):
        list(parallel_map(task, range(50)))
    assert max(started) <= 3


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_worker_process_is_one_clear_error_and_the_next_map_works():
    with workers(2):
        with pytest.raises(InputError, match="worker process was killed"):
            list(parallel_map(lambda _: os.kill(os.getpid(), signal.SIGKILL), range(2), processes=True))
        assert list(parallel_map(abs, [-1, -2], processes=True)) == [1, 2]


@pytest.mark.parametrize("variable", ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"])
def test_a_slurm_job_keeps_to_its_cores(monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    assert worker_count() == 1


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_a_container_given_one_core_has_one_worker():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert worker_count() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_blas_is_serial_inside_and_restored_after():
    before = blas_threads()
    assert all(set(threads) == {1} for threads in parallel_map(lambda _: blas_threads(), range(4)))
    assert blas_threads() == before


def test_a_progress_bar_starts_no_process_and_leaves_no_warning_after_an_abrupt_exit():
    program = (
        "import os, psutil; from pifr.parallel import parallel_map; list(parallel_map(abs, [1, 2], 'work'));"
        "os._exit(len(psutil.Process().children()))"
    )
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
