"""Landmarks on LFW against the usual dlib loop (colour, one upsampling), with all cores for both.

    python benchmarks/landmarks.py LFW_FOLDER [--images N]... [--workers N]

Each side is warm: workers are started and models loaded. An image counts as missed unless a face covers its middle.
Exits 1 if pifr misses more, or the points disagree.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import click
import dlib
import numpy as np
from dlib_loop import usual_loop
from tabulate import tabulate
from timing import timed

from pifr.arrays import Floats
from pifr.datasets.dataset import Dataset
from pifr.datasets.registry import open_dataset
from pifr.landmarks.models import find_model
from pifr.landmarks.stage import find_landmarks
from pifr.parallel import parallel_map, row_blocks, worker_count, workers

MAX_DISTANCE = 0.05  # the median, as a share of the span of the eyes' outer corners


def run_peer(dataset: Dataset) -> Floats:
    paths = dataset.paths()
    blocks = [paths[rows] for rows in row_blocks(len(paths), 24)]
    return np.concatenate(list(parallel_map(partial(usual_loop, find_model("dlib-68")), blocks, processes=True)))


@click.command(help=__doc__)
@click.argument("root", type=click.Path(exists=True, path_type=Path))
@click.option("--images", multiple=True, type=int, default=(200, 3000))
@click.option("--workers", "count", type=int)
def main(root: Path, images: tuple[int, ...], count: int | None) -> None:
    lfw, rows = open_dataset("lfw", root), []
    with tempfile.TemporaryDirectory() as scratch, workers(count):
        run_pifr = partial(find_landmarks, output=Path(scratch, "landmarks.npz"))
        for warm_up in (run_pifr, run_peer):
            warm_up(lfw.subset(lfw.samples["id"][: 48 * worker_count()]))
        for size in images:
            dataset = lfw.subset(lfw.samples["id"][-size:])
            (ours, our_time), (theirs, their_time) = (timed(partial(run, dataset)) for run in (run_pifr, run_peer))
            central = ((ours.box[:, :2] <= 125) & (ours.box[:, 2:] >= 125)).all(axis=1) & ~ours.missed
            eye_span = np.linalg.norm(theirs[:, 36] - theirs[:, 45], axis=1)
            distance = np.nanmedian(np.linalg.norm(ours.points - theirs, axis=2).mean(axis=1) / eye_span)
            misses = np.isnan(eye_span).sum(), (~central).sum()
            rows.append((len(theirs), their_time, our_time, their_time / our_time, *misses, distance))
        headers = ["images", "dlib (s)", "pifr (s)", "ratio", "dlib misses", "pifr misses", "points apart"]
        print(tabulate(rows, headers, floatfmt=["", ".2f", ".2f", ".1f", "", "", ".3f"]))
        print(f"{worker_count()} workers, dlib {dlib.__version__}")
    sys.exit(any(ours > theirs or not distance <= MAX_DISTANCE for *_, theirs, ours, distance in rows))


if __name__ == "__main__":
    main()
