"""The landmarks stage: images in, one face for each out."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from pifr import artifacts
from pifr.datasets.dataset import Annotation, Dataset
from pifr.errors import InputError
from pifr.images import digest_files, load_image
from pifr.landmarks.annotations import read_annotations
from pifr.landmarks.detector import detect_face
from pifr.landmarks.faces import Face, Faces
from pifr.landmarks.fitting import check_annotation, face_from_annotation, fallback_face
from pifr.landmarks.models import find_model, import_dlib, weights_hash
from pifr.landmarks.store import LandmarkSet
from pifr.parallel import parallel_map, row_blocks

Use = Literal["auto", "detector", "annotations"]

_BLOCK_IMAGES = 48


def find_landmarks(
    dataset: Dataset, output: Path, *, annotations: Path | None = None, use: Use = "auto", models: Path | None = None
) -> LandmarkSet:
    """Take each face from `annotations`, else from the dataset's own, else from the detector, as far as `use` allows.

    An image with no face from any of them gets the fallback, and stays in the set.
    """
    marks, predictor = _sources(dataset, annotations, use, models)
    paths = dataset.paths()
    digests = digest_files(paths)
    faces = locate_faces(paths, marks, predictor)
    with artifacts.writing(output, "landmarks") as writer:
        dataset.store(writer)
        writer.add("digests", digests)
        for name, values in vars(faces).items():
            writer.add(name, values)
        writer.metadata |= {"parameters": {"use": use}, "inputs": _describe_sources(marks, predictor)}
    return LandmarkSet.load(output)


def sources_key(
    dataset: Dataset, *, annotations: Path | None = None, use: Use = "auto", models: Path | None = None
) -> str:
    """A hash of all that decides the landmarks, apart from the images and pifr's own code."""
    sources = _describe_sources(*_sources(dataset, annotations, use, models))
    return hashlib.sha256(repr(sources).encode()).hexdigest()[:32]


def locate_faces(paths: Sequence[Path], marks: Sequence[Annotation | None], predictor: Path | None) -> Faces:
    """A face for each image: from its mark, else by detection if there is a `predictor`, else the fallback."""
    faces = {row: face_from_annotation(mark) for row, mark in enumerate(marks) if mark}
    rows = [row for row in range(len(paths)) if row not in faces]
    tasks = [([paths[row] for row in rows[span]], predictor) for span in row_blocks(len(rows), _BLOCK_IMAGES)]
    # dlib holds the interpreter lock.
    blocks = parallel_map(_search, tasks, "landmarks", processes=predictor is not None)
    faces.update(zip(rows, [face for block in blocks for face in block], strict=True))
    return Faces.stack([faces[row] for row in range(len(paths))])


def _search(task: tuple[list[Path], Path | None]) -> list[Face]:
    paths, predictor = task
    images = map(load_image, paths)
    return [detect_face(image, predictor) if predictor else fallback_face(*image.shape[::-1]) for image in images]


def _sources(
    dataset: Dataset, annotations: Path | None, use: Use, models: Path | None
) -> tuple[list[Annotation | None], Path | None]:
    """Each sample's annotation, and the predictor's file if any image is left to the detector."""
    if use == "detector" and annotations:
        raise InputError(f"the detector alone was asked for, so {annotations} would go unused")
    ids = dataset.samples["id"].tolist()
    imported: dict[str, Annotation] = {}
    if annotations:
        imported = read_annotations(annotations, dataset)
    own = dataset.annotation if use != "detector" else None
    marks = [_merged(imported.get(sample_id), own(sample_id) if own else None) for sample_id in ids]
    for sample_id, mark in zip(ids, marks, strict=True):
        if mark:
            check_annotation(mark, f"the annotation of {sample_id}")
    if use == "annotations" and not any(marks):
        raise InputError(f"no image in {dataset.root} is annotated; name a file of annotations, or use the detector")
    if use == "annotations" or all(marks):
        return marks, None
    import_dlib()
    return marks, find_model("dlib-68", models)


def _merged(first: Annotation | None, second: Annotation | None) -> Annotation | None:
    """The points and the box, each from the first annotation that has it."""
    given = [mark for mark in (first, second) if mark]
    points = next((np.asarray(mark.points, float) for mark in given if mark.points is not None), None)
    box = next((np.asarray(mark.box, float) for mark in given if mark.box is not None), None)
    return None if points is None and box is None else Annotation(points, box)


def _describe_sources(marks: Sequence[Annotation | None], predictor: Path | None) -> dict[str, str]:
    digest = hashlib.sha256()
    for mark in marks:
        for values in (mark.points, mark.box) if mark else (None, None):
            digest.update(b"-" if values is None else b"%d:" % values.size + values.tobytes())
    detector = {"dlib": import_dlib().__version__, "predictor": weights_hash(predictor)} if predictor else {}
    return {"annotations": digest.hexdigest()[:32], **detector}
