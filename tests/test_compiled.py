"""Numba's kernels give the same bits in the run that compiles them as in later runs, which load them."""

import os
import subprocess
import sys

import pytest

from pifr.io import npz


@pytest.mark.slow
def test_the_first_run_equals_the_second(heads, tmp_path):
    rows = ["sift+rfsme", "folded-sift", "lbp", "hog+csml", "pixels+elastic-model"]
    options = ["--landmarks", heads / "landmarks.csv", *(word for row in rows for word in ("--method", row))]
    scores = []
    for run in ("first", "second"):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "numba"), "PIFR_CACHE": str(tmp_path / run)}
        command = [sys.executable, "-m", "pifr", "run", heads / "manifest.csv", *options, "-o", tmp_path / "result.npz"]
        subprocess.run(command, env=environment, check=True)
        arrays = npz.Arrays(tmp_path / "result.npz")
        scores.append([array.tobytes() for name, array in arrays.items() if name.endswith(".scores")])
    assert len(scores[0]) == len(rows)
    assert [first == second for first, second in zip(*scores, strict=True)] == [True] * len(rows)
