"""The default detector against dlib: as its examples use it (colour, one upsampling), and as `--detector dlib` does.

dlib runs in a process on each core. Workers are started and models loaded beforehand. On LFW, an image counts as missed
unless a face covers its middle. The turned faces are Pointing'04's at 60 degrees and more, where dlib needs its CNN.
"""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from joblib import Parallel, cpu_count, delayed

from benchmarks.harness import Agreement, Row, Side, compare
from benchmarks.inputs import first_images
from pifr.arrays import Floats
from pifr.datasets.dataset import Dataset
from pifr.datasets.registry import locate, open_dataset
from pifr.landmarks.faces import Faces
from pifr.landmarks.models import find_model, import_dlib
from pifr.landmarks.stage import FaceSources, find_landmarks
from pifr.numerics.face_template import INNER

SIZES = (300, 2000)
MIDDLE = 125
TURNED = 60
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


def stage(dataset: Dataset, detector: str, output: Path) -> Callable[[], Faces]:
    def work(images: Dataset) -> Faces:
        return find_landmarks(images, output, FaceSources(use="detector", detector=detector)).faces

    work(first_images("lfw", 50 * cpu_count()))
    return partial(work, dataset)


def turned_faces() -> Dataset:
    pointing = open_dataset("pointing04", locate("pointing04", {}))
    samples = pointing.samples[pointing.samples["tilt"] == "0"]
    return replace(pointing.subset(samples["id"][samples["pose"].astype(int).abs() >= TURNED]), annotation=None)


def central_points(faces: Faces) -> Floats:
    central = ((faces.box[:, :2] <= MIDDLE) & (faces.box[:, 2:] >= MIDDLE)).all(axis=1) & ~faces.missed
    return np.where(central[:, None, None], faces.points, np.nan)


def agree_on_lfw(found: Faces, theirs: Faces | Floats) -> Agreement:
    ours, theirs = central_points(found), central_points(theirs) if isinstance(theirs, Faces) else theirs
    eye_span = np.linalg.norm(theirs[:, 36] - theirs[:, 45], axis=1)
    distance = np.nanmedian(np.linalg.norm(ours - theirs, axis=2)[:, INNER].mean(axis=1) / eye_span)
    misses, their_misses = (int(np.isnan(points[:, 0, 0]).sum()) for points in (ours, theirs))
    detail = f"{misses} misses against {their_misses}; points {distance:.3f} of the eyes' span apart"
    return Agreement(bool(misses <= their_misses and distance <= MAX_DISTANCE), detail)


def agree_on_turned(ours: Faces, theirs: Faces) -> Agreement:
    trusted, their_trusted = (int((faces.origin == "detected").sum()) for faces in (ours, theirs))
    detail = f"{ours.missed.sum()} misses against {theirs.missed.sum()}; {trusted} trusted against {their_trusted}"
    return Agreement(bool(ours.missed.sum() <= theirs.missed.sum() and trusted >= their_trusted), detail)


def rows() -> Iterator[Row]:
    import_dlib(), find_model("dlib-68"), find_model("dlib-cnn")
    with tempfile.TemporaryDirectory() as scratch:

        def sides(dataset: Dataset) -> tuple[Side, dict[str, Side]]:
            mesh, dlib = (partial(stage, dataset, name, Path(scratch, "found.npz")) for name in ("mesh", "dlib"))
            return mesh, {"pifr with dlib": dlib}

        for count in SIZES:
            mesh, with_dlib = sides(first_images("lfw", count))
            size, usual = f"{count:,} files", {"dlib": partial(peer, count)}
            yield compare("Landmarks", size, mesh, usual, agree_on_lfw, target=6, repeats=1)
        yield compare("Landmarks", size, mesh, with_dlib, agree_on_lfw, target=1, repeats=1)
        size = f"{len((turned := turned_faces()).samples)} files"
        yield compare("Landmarks of turned faces", size, *sides(turned), agree_on_turned, target=15, repeats=1)
