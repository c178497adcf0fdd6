import threading

import pytest
from threadpoolctl import threadpool_info

from pifr.parallel import parallel_map, worker_count, workers


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_tasks_run_at_once_and_come_back_in_order():
    meeting = threading.Barrier(3, timeout=30)
    with workers(3):
        assert list(parallel_map(lambda item: (meeting.wait(), item)[1], "abc")) == list("abc")


@pytest.mark.parametrize(("total", "tasks", "share"), [(8, 2, 4), (2, 9, 1), (4, 1, 4)])
def test_tasks_share_the_workers(total, tasks, share):
    with workers(total):
        assert set(parallel_map(lambda _: worker_count(), range(tasks))) == {share}


def test_a_slurm_job_keeps_to_its_cores(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert worker_count() == 1


def test_blas_is_serial_inside_and_restored_after():
    before = blas_threads()
    assert all(set(threads) == {1} for threads in parallel_map(lambda _: blas_threads(), range(4)))
    assert blas_threads() == before
