"""The landmarks stage: images in, one face for each out."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from pifr import artifacts
from pifr.arrays import Pixels
from pifr.datasets.dataset import Annotation, Dataset
from pifr.errors import InputError, UnavailableError
from pifr.images import digest_files, load_image
from pifr.landmarks.annotations import read_annotations
from pifr.landmarks.detector import Detector
from pifr.landmarks.faces import Face, Faces
from pifr.landmarks.fitting import check_annotation, face_from_annotation, fallback_face
from pifr.landmarks.store import LandmarkSet
from pifr.parallel import parallel_map, row_blocks

Use = Literal["auto", "detector", "annotations"]

logger = logging.getLogger(__name__)

_BLOCK_IMAGES = 48


@dataclass(frozen=True)
class Sources:
    """Where faces come from: `annotations`, else the dataset's own, else the detector, as far as `use` allows.

    With `needs_points`, the detector also looks for points in each box that came without any.
    """

    annotations: Path | None = None
    use: Use = "auto"
    models: Path | None = None
    needs_points: bool = True


USUAL_SOURCES = Sources()


def find_landmarks(dataset: Dataset, output: Path, sources: Sources = USUAL_SOURCES) -> LandmarkSet:
    """Give each image a face. One with none from any of the sources gets the fallback, and stays in the set."""
    marks, detector = _resolved(dataset, sources)
    paths = dataset.files()
    digests = digest_files(paths)
    faces = {row: face_from_annotation(mark) for row, mark in enumerate(marks) if mark}
    rows = [row for row, mark in enumerate(marks) if _is_open(mark, bool(detector) and sources.needs_points)]
    tasks = [[(paths[row], faces.get(row)) for row in rows[span]] for span in row_blocks(len(rows), _BLOCK_IMAGES)]
    # dlib holds the interpreter lock.
    blocks = parallel_map(partial(_search, detector), tasks, "landmarks", processes=detector is not None, remote=True)
    faces.update(zip(rows, [face for block in blocks for face in block], strict=True))
    found = Faces.stack([faces[row] for row in range(len(paths))])
    if detector and not detector.network_file and found.missed.any():
        logger.warning(
            "no face was found in %d images; `pifr fetch dlib-cnn` adds a detector for profiles", found.missed.sum()
        )
    with artifacts.writing(output, "landmarks") as writer:
        dataset.store(writer)
        writer.add("digests", digests)
        for name, values in vars(found).items():
            writer.add(name, values)
        writer.metadata |= {"parameters": {"use": sources.use}, "inputs": _describe_sources(marks, detector)}
    return LandmarkSet.load(output)


def sources_key(dataset: Dataset, sources: Sources = USUAL_SOURCES) -> str:
    """A hash of all that decides the landmarks, apart from the images and pifr's own code."""
    described = _describe_sources(*_resolved(dataset, sources)), sources.needs_points
    return hashlib.sha256(repr(described).encode()).hexdigest()[:32]


def _is_open(mark: Annotation | None, needs_points: bool) -> bool:
    return mark is None or (needs_points and mark.points is None)


def _search(detector: Detector | None, images: list[tuple[str, Face | None]]) -> list[Face]:
    def face(image: Pixels, boxed: Face | None) -> Face:
        if detector is None:
            return fallback_face(image.shape[1], image.shape[0])
        return detector.face(image) if boxed is None else detector.face_in(image, boxed.box) or boxed

    return [face(load_image(path), boxed) for path, boxed in images]


def _resolved(dataset: Dataset, sources: Sources) -> tuple[list[Annotation | None], Detector | None]:
    """Each sample's annotation, and the detector if any image is left to it."""
    if sources.use == "detector" and sources.annotations:
        raise InputError(f"the detector alone was asked for, so {sources.annotations} would go unused")
    ids = dataset.samples["id"].tolist()
    imported = read_annotations(sources.annotations, dataset) if sources.annotations else {}
    own = dataset.annotation if sources.use != "detector" else None
    marks = [_merged(imported.get(sample_id), own(sample_id) if own else None) for sample_id in ids]
    for sample_id, mark in zip(ids, marks, strict=True):
        if mark:
            check_annotation(mark, f"the annotation of {sample_id}")
    if sources.use == "annotations" and not any(marks):
        raise InputError(f"no image in {dataset.root} is annotated; name a file of annotations, or use the detector")
    if sources.use == "annotations" or not any(_is_open(mark, sources.needs_points) for mark in marks):
        return marks, None
    try:
        return marks, Detector.find(sources.models)
    except UnavailableError:
        if all(marks):  # every image has its box at least, and its origin will say so
            return marks, None
        raise


def _merged(first: Annotation | None, second: Annotation | None) -> Annotation | None:
    """The points and the box, each from the first annotation that has it."""
    given = [mark for mark in (first, second) if mark]
    points = next((np.asarray(mark.points, float) for mark in given if mark.points is not None), None)
    box = next((np.asarray(mark.box, float) for mark in given if mark.box is not None), None)
    return None if points is None and box is None else Annotation(points, box)


def _describe_sources(marks: Sequence[Annotation | None], detector: Detector | None) -> dict[str, str]:
    digest = hashlib.sha256()
    for mark in marks:
        for values in (mark.points, mark.box) if mark else (None, None):
            digest.update(b"-" if values is None else b"%d:" % values.size + values.tobytes())
    return {"annotations": digest.hexdigest()[:32], **(detector.versions() if detector else {})}
