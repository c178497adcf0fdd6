"""Real processes that are interrupted, lose a worker, or share a cache."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from pifr.errors import UnavailableError
from pifr.io import artifacts
from pifr.io.files import is_partial
from pifr.landmarks.registry import build_detector

# One long call into compiled code, as an eigenproblem or an SVM is, during which Python handles no signal.
SLOW = """
import hashlib, pathlib

class Slow:
    def transform(self, features):
        pathlib.Path("started").touch()
        hashlib.pbkdf2_hmac("sha512", b"", b"", 2_000_000_000)
"""
WAITING = """
import pathlib, time

class Waiting:
    def transform(self, features):
        pathlib.Path("started").touch()
        while not pathlib.Path("go").exists():
            time.sleep(0.02)
        return features
"""
HANG_SECONDS = 60


@pytest.fixture
def start(tmp_path):
    """A function that starts a command as a terminal would, in a process group of its own."""
    processes = []

    def run(*arguments):
        processes.append(
            subprocess.Popen(
                [sys.executable, "-m", "pifr", *map(str, arguments)],
                cwd=tmp_path,
                env=os.environ | {"PIFR_CACHE": str(tmp_path / "cache")},
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                process_group=0,
                # A shell starts background jobs with Ctrl-C ignored, which a child would inherit.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        )
        return processes[-1]

    yield run
    for process in processes:
        with process:
            process.kill()


def wait_for(condition, process):
    deadline = time.monotonic() + HANG_SECONDS
    while not (found := condition()):
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_ctrl_c_does_not_wait_for_a_long_call(start, inputs, tmp_path, workers):
    (tmp_path / "slow.py").write_text(SLOW)
    process = start("run", inputs / "features.npz", "--method", "slow.py", "--method", "pca+slow.py", "-j", workers)
    wait_for((tmp_path / "started").exists, process)
    time.sleep(0.2)
    os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate(timeout=HANG_SECONDS)
    assert (process.returncode, errors.count("Interrupted"), "Traceback" in errors) == (130, 1, False)


@pytest.mark.slow
def test_sigterm_in_a_long_call_leaves_no_unfinished_file(pifr, start, inputs, tmp_path):
    (tmp_path / "slow.py").write_text(
        SLOW.replace(
            "        pathlib", "        if not pathlib.Path('slow').exists(): return features\n        pathlib"
        )
    )
    pifr("train", tmp_path / "slow.py", inputs / "features.npz", "-o", tmp_path / "model.npz")
    (tmp_path / "slow").touch()
    process = start(
        "export",
        "descriptors",
        inputs / "features.npz",
        "--model",
        "model.npz",
        "--plugin",
        "slow.py",
        "-o",
        "out/out.npz",
    )
    wait_for((tmp_path / "started").exists, process)
    assert list(map(is_partial, (tmp_path / "out").iterdir())) == [True]
    time.sleep(0.2)
    process.terminate()
    assert (process.communicate(timeout=HANG_SECONDS), process.returncode) == (("", ""), 143)
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["kill the command", "kill a worker", "ctrl-c"])
def test_no_worker_process_outlives_its_command(start, dlib, heads, tmp_path, fault):
    try:
        build_detector("dlib")
    except UnavailableError as error:
        pytest.skip(str(error))
    process = start(
        "landmarks", heads / "manifest.csv", "--use", "detector", "--detector", "dlib", "-j", 2, "-o", "out.npz"
    )
    command = psutil.Process(process.pid)

    def busy_workers():
        busy = [child for child in command.children() if any("dlib" in part.path for part in child.memory_maps())]
        return busy if len(busy) == 2 else None

    workers, children = wait_for(busy_workers, process), command.children(recursive=True)
    if fault == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    else:
        (workers[0] if "worker" in fault else command).kill()
    _, errors = process.communicate(timeout=HANG_SECONDS)  # it returns once the workers have closed their pipes too
    _, left = psutil.wait_procs(children, 1)
    assert [child for child in left if child.status() != psutil.STATUS_ZOMBIE] == []
    assert process.returncode == {"kill the command": -9, "kill a worker": 2, "ctrl-c": 130}[fault], errors
    assert "Traceback" not in errors
    assert not list(tmp_path.iterdir())


def test_two_commands_share_one_cache(start, inputs, tmp_path):
    arguments = ["run", inputs / "heads/manifest.csv", "--extractor", "pixels", "--method", "lda"]
    first, second = (process.communicate()[0] for process in [start(*arguments) for _ in range(2)])
    assert "average" in first
    assert first == second
    assert {artifacts.read(path).kind for path in (tmp_path / "cache").glob("*/*")} >= {"features", "outcome"}


def test_clearing_the_cache_does_not_disturb_a_run(pifr, start, inputs, tmp_path, monkeypatch):
    (tmp_path / "waiting.py").write_text(WAITING)
    arguments = ["run", inputs / "heads/manifest.csv", "--extractor", "pixels", "--method", "waiting.py"]
    process = start(*arguments)
    wait_for((tmp_path / "started").exists, process)
    monkeypatch.setenv("PIFR_CACHE", str(tmp_path / "cache"))
    assert "features: 1 files" in pifr("cache", "--clear").stdout
    assert not list(tmp_path.glob("cache/*/*"))
    (tmp_path / "go").touch()
    printed, _ = process.communicate(timeout=HANG_SECONDS)
    monkeypatch.chdir(tmp_path)
    pifr("cache", "--clear")
    assert printed == pifr(*arguments).stdout
