"""Real processes, stopped or starved part-way."""

import errno
import os
import signal
import subprocess
import sys
import time

import pytest

from pifr import artifacts

SLOW = """
import pathlib, time

class Slow:
    def transform(self, features):
        pathlib.Path("started").touch()
        time.sleep(600)
"""


def start(*arguments, cwd):
    command = [sys.executable, "-m", "pifr", *map(str, arguments)]
    environment = os.environ | {"PIFR_CACHE": str(cwd / "cache")}
    # A shell starts background jobs with Ctrl-C ignored, which a child would inherit.
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    return subprocess.Popen(
        command, cwd=cwd, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=restore
    )


def test_ctrl_c_does_not_wait_for_the_workers(head_features, tmp_path):
    (tmp_path / "slow.py").write_text(SLOW)
    process = start("run", head_features, "--method", "slow.py", "--method", "pca+slow.py", "-j", 2, cwd=tmp_path)
    try:
        while not (tmp_path / "started").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    finally:
        process.kill()
    assert (process.returncode, "Traceback" in errors) == (130, False)


def test_two_commands_share_one_cache(heads, tmp_path):
    arguments = ["run", heads / "manifest.csv", "--extractor", "pixels", "--method", "lda"]
    first, second = (process.communicate()[0] for process in [start(*arguments, cwd=tmp_path) for _ in range(2)])
    assert "average" in first
    assert first == second
    assert {artifacts.read(path).kind for path in (tmp_path / "cache").glob("*/*")} == {"features", "outcome"}


@pytest.mark.parametrize("command", [["train", "lda"], ["evaluate"]])
def test_a_full_disk_keeps_the_earlier_output(pifr, head_features, tmp_path, monkeypatch, command):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    pifr(*command, head_features, "-o", tmp_path / "out.npz")
    before = (tmp_path / "out.npz").read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    assert "No space" in pifr(*command, head_features, "-o", tmp_path / "out.npz", code=2).stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
