"""Whole commands on 300 of LFW's images, which are mostly start-up, against another installation of pifr.

$OTHER_PIFR names that installation's `pifr` program. The two take turns, each run from an empty cache, after a run
that compiles their kernels and bytecode.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np

from benchmarks.harness import Agreement, Measured, Row, measure_command
from benchmarks.inputs import PIFR, first_images
from benchmarks.photographs import write_manifest
from pifr.errors import UnavailableError
from pifr.features.store import FeatureSet

FILES, REPEATS = 300, 5
LINES = {
    "`features`, SIFT": "features lfw.csv --extractor sift --crop 51x55 -o lfw.npz",
    "`features`, LBP": "features lfw.csv --extractor lbp --crop 120x150 -o lfw.npz",
    "`features`, pixels": "features lfw.csv --extractor pixels --crop 120x150 -o lfw.npz",
    "`run`, HOG": "run lfw.csv --extractor hog --crop 120x150 --method cosine --method lda --format json",
}


def run_in(folder: Path, program: tuple[str, ...], line: str) -> Measured:
    with chdir(folder):
        shutil.rmtree("cache", ignore_errors=True)
        # With this checkout on its path, the other program would run this checkout's code.
        own_path = {} if program == PIFR else {"PYTHONPATH": ""}
        measured = measure_command([*program, *line.split()], environment={"PIFR_CACHE": "cache", **own_path})
        if line.startswith("features"):
            return measured._replace(answer=np.array(FeatureSet.load(Path("lfw.npz")).features))
    cells = json.loads(measured.answer)["cells"]
    return measured._replace(answer=np.array([cell["value"] for cell in cells if cell["method"] == "cosine"][:1]))


def rows() -> Iterator[Row]:
    if not (other := shutil.which(os.environ.get("OTHER_PIFR", ""))):
        raise UnavailableError("set OTHER_PIFR to the `pifr` program of the installation to compare with")
    with tempfile.TemporaryDirectory() as scratch:
        sides = {Path(scratch, "ours"): PIFR, Path(scratch, "theirs"): (other,)}
        for folder in sides:
            folder.mkdir()
            write_manifest(first_images("lfw", FILES), folder / "lfw.csv")
        for work, line in LINES.items():
            _, *turns = ([run_in(*side, line) for side in sides.items()] for _ in range(1 + REPEATS))
            ours, theirs = (min(runs, key=lambda run: run.seconds) for runs in zip(*turns, strict=True))
            gap = np.abs(ours.answer - theirs.answer).max()
            agreement = Agreement(bool(gap < 1e-5), f"largest difference {gap:.1g}")
            yield Row(work, f"{FILES} files", ours, "$OTHER_PIFR", theirs, agreement, 2)
