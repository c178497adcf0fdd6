"""A real `dask scheduler` and two `dask worker` processes on loopback, started in another folder than the command."""

import json
import logging
import os
import pickle
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import dask
import numpy as np
import pytest
from distributed import Client

import pifr as package
from benchmarks.set_stand_ins import pack_content
from pifr import api
from pifr.io import npz
from pifr.parallel import parallel_map

pytestmark = pytest.mark.slow

WITNESS = """
import os, pathlib, signal

class Witness:
    "Notes which process trains, and ends that process once if it is told to."

    def fit(self, features):
        folder = pathlib.Path({folder!r})
        (folder / f"fitted-by-{{os.getpid()}}").touch()
        try:
            (folder / "die").unlink()
        except FileNotFoundError:
            self.mean_ = features.mean(axis=0)
        else:
            os.kill(os.getpid(), signal.SIGKILL)

    def transform(self, features):
        return features - self.mean_
"""


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def running_cluster(folder, workers=2, code=Path(package.__file__).parent.parent):
    """Yields the scheduler's address and the workers' processes. They know nothing of the command's settings."""
    address = free_address()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PIFR_")}
    environment |= {"PYTHONPATH": str(code), "HOME": str(folder)}
    loopback = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--host"]
    worker = ["worker", address, "--nthreads", "1", "--no-nanny", *loopback, "127.0.0.1"]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *words], cwd=folder, env=environment)
        for words in [["scheduler", *loopback, address], *[worker] * workers]
    ]
    try:
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as (address, processes):
        yield address, {process.pid for process in processes[1:]}


@pytest.fixture
def both_ways(pifr, tmp_path, monkeypatch):
    """Run a command locally and on a cluster, each from an empty cache, and require the same arrays, bit for bit."""
    monkeypatch.chdir(tmp_path)

    def run(address, *arguments, output="out.npz", between=lambda: None):
        made = []
        for name, options in {"local": [], "cluster": ["--scheduler", address]}.items():
            monkeypatch.setenv("PIFR_CACHE", f"cache-{name}")
            pifr(*arguments, *options, "-o", output)
            made.append({name: np.array(array) for name, array in npz.Arrays(Path(output)).items()})
            if name == "local":
                between()
        local, remote = made
        assert local.keys() == remote.keys()
        for name in local.keys() - {"metadata"}:
            assert local[name].tobytes() == remote[name].tobytes(), name
        return [json.loads(arrays["metadata"].item()) for arrays in made]

    return run


def tasks_done(address):
    with Client(address, set_as_default=False) as client:
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def witnesses(folder):
    return {int(path.name.rpartition("-")[2]) for path in folder.glob("fitted-by-*")}


def test_every_stage_gives_the_bits_of_a_local_run(cluster, both_ways, heads):
    address, _ = cluster
    manifest = os.path.relpath(heads / "manifest.csv")
    steps = {
        "landmarks.npz": ["landmarks", manifest, "--use", "annotations", "--from", heads / "landmarks.csv"],
        "features.npz": ["features", "landmarks.npz", "--extractor", "sift"],
        "model.npz": ["train-rfsme", "features.npz", "--encoders", 6],
        "result.npz": ["evaluate", "features.npz", "--model", "model.npz"],
    }
    counts = {}
    for output, arguments in steps.items():
        before = tasks_done(address)
        both_ways(address, *arguments, output=output)
        counts[output] = tasks_done(address) - before
    assert counts["features.npz"] > 10
    assert counts["model.npz"] > 6  # the one fit hands its encoders on
    assert counts["result.npz"] > 0


def test_a_benchmark_embeds_on_the_workers(cluster, both_ways, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_FEATURES)
    (tmp_path / "pairs.bin").write_bytes(pickle.dumps(pack_content(150, 200)))
    before = tasks_done(cluster[0])
    both_ways(cluster[0], "benchmark", "pairs.bin", "--model", "mine.py:model", "--model", "hog")
    assert tasks_done(cluster[0]) >= before + 8


OWN_FEATURES = """
import numpy as np

def model(batch):
    return np.tanh(batch[:, :, ::8, ::8]).reshape(len(batch), -1)

class Rows:
    def describe_all(self, frames):
        return frames.mean(axis=2)
"""


@pytest.mark.parametrize("name", ["model", "Rows"])
def test_a_users_network_or_extractor_runs_on_the_workers(cluster, both_ways, heads, tmp_path, name):
    (tmp_path / "mine.py").write_text(OWN_FEATURES)
    before = tasks_done(cluster[0])
    both_ways(
        cluster[0], "features", heads / "manifest.csv", "--extractor", f"mine.py:{name}", "--frame", "whole", "--flip"
    )
    assert tasks_done(cluster[0]) > before + 10


def test_a_live_function_runs_on_the_workers(cluster, heads, tmp_path):
    def process(batch):
        return np.full((len(batch), 2), os.getpid())

    with api.scheduler(cluster[0]):
        found = api.features(heads / "manifest.csv", tmp_path / "f.npz", extractor=process, frame="whole")
    assert set(found.features.ravel()) <= cluster[1]


def test_the_detector_runs_on_the_workers(cluster, both_ways, real_data, dlib, tmp_path):
    images = sorted(real_data("lfw").glob("*/Ab*/*.jpg"))
    (tmp_path / "faces.csv").write_text("path,subject\n" + "".join(f"{path},{path.parent.name}\n" for path in images))
    before = tasks_done(cluster[0])
    both_ways(cluster[0], "landmarks", "faces.csv")
    assert tasks_done(cluster[0]) > before


def test_a_whole_table_equals_a_local_run(cluster, both_ways):
    local, remote = both_ways(cluster[0], "reproduce", "demo")
    assert local["cells"] == remote["cells"]


def test_repeats_equal_a_local_run(cluster, both_ways, pifr):
    pifr("synthesize", "scface", "-o", "scface")
    before = tasks_done(cluster[0])
    local, _ = both_ways(cluster[0], "reproduce", "dpfd-table3", "--data", "scface=scface", "--method", "lsml")
    assert tasks_done(cluster[0]) - before > len(local["trials"]) >= 10


def test_folds_equal_a_local_run(cluster, both_ways, real_data):
    rows = ["--method", "pixels+pca", "--set", "pca.components=20"]
    local, _ = both_ways(cluster[0], "reproduce", "lfw-view2", "--data", f"lfw={real_data('lfw')}", *rows)
    assert len(local["trials"]) == 10


def test_a_worker_takes_up_an_edited_plugin(cluster, cells, head_features, tmp_path):
    (tmp_path / "keep.py").write_text(
        "from width import WIDTH\nclass Keep:\n    def transform(self, features): return features[:, :WIDTH]"
    )
    values = []
    for width in (3, 1500):
        (tmp_path / "width.py").write_text(f"WIDTH = {width}")
        found = cells("run", head_features, "--method", tmp_path / "keep.py", "--scheduler", cluster[0])
        values.append(found["Keep", "average"]["value"])
    assert values[0] < values[1]


def test_tuning_equals_a_local_run(cluster, pifr, head_features):
    arguments = ["tune", head_features, "--method", "pca+lda", "--grid", "pca.components=5,10,20", "--format", "json"]
    before = tasks_done(cluster[0])
    assert pifr(*arguments, "--scheduler", cluster[0]).stdout == pifr(*arguments).stdout
    assert tasks_done(cluster[0]) >= before + 3


def test_a_class_from_python_and_a_workers_error_both_travel(cluster, head_features):
    class Doubled:
        def transform(self, features):
            return 2 * features

    class Broken:
        def transform(self, features):
            return np.nan * features

    with api.scheduler(cluster[0]):
        assert set(parallel_map(lambda _: os.getpid(), range(4), remote=True)) <= cluster[1]
        remote = api.run(head_features, [Doubled, "cosine"]).summary.cells
        with pytest.raises(api.InputError, match=r"Broken\.transform returned NaN"):
            api.run(head_features, [Broken])
    assert len({cell.value for cell in remote if cell.column == "average"}) == 1


def test_a_workers_warning_reaches_the_user_once(cluster, caplog):
    with api.scheduler(cluster[0]):
        list(parallel_map(lambda word: logging.getLogger("pifr.methods").warning("%s 100%%", word), "ab", remote=True))
    assert caplog.messages == ["a 100%", "b 100%"]


def test_killing_a_worker_midway_loses_nothing(both_ways, heads, tmp_path):
    (tmp_path / "witness.py").write_text(WITNESS.format(folder=str(tmp_path)))
    (elsewhere := tmp_path / "elsewhere").mkdir()
    rows = [word for row in ("lda", "lsml", "witness.py", "rfsme", "witness.py+lda") for word in ("--method", row)]
    with running_cluster(elsewhere) as (address, (_, *workers)):
        arguments = ["run", heads / "manifest.csv", "--extractor", "pixels", *rows]
        local, remote = both_ways(address, *arguments, between=(tmp_path / "die").touch)
        assert sorted(worker.poll() or 0 for worker in workers) == [-9, 0]
    assert witnesses(tmp_path) == {os.getpid(), *(worker.pid for worker in workers)}
    assert local["cells"] == remote["cells"]


def test_a_worker_with_other_code_is_refused_and_a_lost_scheduler_is_an_error(pifr, head_features, tmp_path):
    shutil.copytree(Path(package.__file__).parent, tmp_path / "pifr", ignore=shutil.ignore_patterns("__pycache__"))
    with (tmp_path / "pifr/methods/lda.py").open("a") as source:
        source.write("# another version\n")
    with running_cluster(tmp_path, workers=1, code=tmp_path) as (address, (scheduler, worker)):
        refusal = pifr("train", "lda", head_features, "--scheduler", address, "-o", tmp_path / "model.npz", code=2)
        assert "another version of pifr" in refusal.stderr

        worker.kill()
        threading.Timer(2, scheduler.kill).start()
        lost = pifr("train", "lda", head_features, "--scheduler", address, "-o", tmp_path / "model.npz", code=2)
    assert "scheduler" in lost.stderr
    assert not (tmp_path / "model.npz").exists()


def test_an_address_with_no_scheduler_is_one_clear_error(pifr, head_features):
    with dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        for address in (free_address(), "carrier-pigeon://127.0.0.1"):
            assert "cannot reach" in pifr("evaluate", head_features, "--scheduler", address, code=2).stderr
