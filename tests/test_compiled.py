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


_KERNELS = """
import sys
import numpy as np
from pifr.numerics.compiled import kernel

@kernel()
def stored(values):
    if not len(values):
        raise ValueError("empty")
    return np.sort(np.exp(values)) * len([value for value in values if value > 0]), np.arctan2(values[0], 1)

@kernel()
def new(values):
    return np.cumsum(values)

print(stored(np.array([1.0, 0.0])), "numba.np.arraymath" in sys.modules)
try:
    stored(np.zeros(0))
except ValueError as error:
    print(error, new(np.ones(2, sys.argv[1]))[-1])
"""


@pytest.mark.slow
def test_a_stored_kernel_runs_without_the_compiler_which_still_works_afterwards(tmp_path):
    (tmp_path / "kernels.py").write_text(_KERNELS)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.check_output([sys.executable, tmp_path / "kernels.py", dtype], env=environment, text=True)
        for dtype in ("f8", "f4")
    )
    assert first.endswith("True\nempty 2.0\n")
    assert second == first.replace("True", "False")


def test_the_command_line_still_collects_garbage():
    script = """
import gc, sys, weakref
from pifr.cli import main
sys.argv[1:] = ["--version"]
try:
    main()
except SystemExit:
    import decimal
    gc.collect()
class Circle:
    def __init__(self):
        self.itself = self
gone = weakref.ref(Circle())
lists = [[] for _ in range(100_000)]
sys.exit(gone() is not None)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_no_module_imports_numba_before_a_kernel_is_called():
    script = """
import sys
from pifr.chain.registry import METHODS
from pifr.features.registry import EXTRACTORS
[registry.find(name) for registry in (METHODS, EXTRACTORS) for name in registry.builtin]
sys.exit("numba" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
