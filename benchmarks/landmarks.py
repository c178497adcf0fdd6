"""Landmarks on LFW against dlib as its examples use it (colour, one upsampling), in a process on each core.

Workers are started and models loaded beforehand. An image counts as missed unless a face covers its middle.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
from joblib import Parallel, cpu_count, delayed

from benchmarks.harness import Agreement, Row, compare
from benchmarks.inputs import first_images
from pifr.arrays import Floats
from pifr.landmarks.models import find_model, import_dlib
from pifr.landmarks.stage import find_landmarks
from pifr.landmarks.store import LandmarkSet

SIZES = (300, 3000)
MIDDLE = 125
MAX_DISTANCE = 0.05  # the median, as a share of the span of the eyes' outer corners


@cache
def models(predictor_file: Path) -> tuple:
    return import_dlib().get_frontal_face_detector(), import_dlib().shape_predictor(str(predictor_file))


def usual_loop(predictor_file: Path, files: list[str]) -> Floats:
    """(n, 68, 2) points of the face over each image's middle, or NaN."""
    detector, predictor = models(predictor_file)
    points = np.full((len(files), 68, 2), np.nan)
    for row, file in enumerate(files):
        image = import_dlib().load_rgb_image(file)
        if boxes := [box for box in detector(image, 1) if box.contains(MIDDLE, MIDDLE)]:
            points[row] = [(point.x, point.y) for point in predictor(image, boxes[0]).parts()]
    return points


def peer(count: int) -> Callable[[], Floats]:
    def work(files: list[str]) -> Floats:
        loop = partial(delayed(usual_loop), find_model("dlib-68"))
        return np.concatenate(Parallel(-1)(loop(files[at : at + 25]) for at in range(0, len(files), 25)))

    work(first_images("lfw", 50 * cpu_count()).files())
    return partial(work, first_images("lfw", count).files())


def ours(count: int, output: Path) -> Callable[[], LandmarkSet]:
    find_landmarks(first_images("lfw", 150 * cpu_count()), output)
    return partial(find_landmarks, first_images("lfw", count), output)


def agree(found: LandmarkSet, theirs: Floats) -> Agreement:
    central = ((found.box[:, :2] <= MIDDLE) & (found.box[:, 2:] >= MIDDLE)).all(axis=1) & ~found.missed
    eye_span = np.linalg.norm(theirs[:, 36] - theirs[:, 45], axis=1)
    distance = np.nanmedian(np.linalg.norm(found.points - theirs, axis=2).mean(axis=1) / eye_span)
    misses, their_misses = int((~central).sum()), int(np.isnan(eye_span).sum())
    detail = f"{misses} misses against {their_misses}; points {distance:.3f} of the eyes' span apart"
    return Agreement(bool(misses <= their_misses and distance <= MAX_DISTANCE), detail)


def rows() -> Iterator[Row]:
    import_dlib(), find_model("dlib-68")
    with tempfile.TemporaryDirectory() as scratch:
        for count in SIZES:
            side, peers = partial(ours, count, Path(scratch, "found.npz")), {"dlib": partial(peer, count)}
            yield compare("Landmarks", f"{count:,} files", side, peers, agree, target=6, repeats=1)
