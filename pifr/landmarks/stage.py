"""The landmarks stage: images in, one face for each out."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from pifr.arrays import Pixels
from pifr.datasets.dataset import Annotation, Dataset
from pifr.errors import InputError
from pifr.images import ImageFile, refuse_missing
from pifr.io import artifacts
from pifr.landmarks.annotations import read_annotations
from pifr.landmarks.detector import Detector
from pifr.landmarks.faces import Face, Faces
from pifr.landmarks.fitting import check_annotations, faces_from_annotations, fallback_face
from pifr.landmarks.off_image import refuse_off_image
from pifr.landmarks.registry import DEFAULT_DETECTOR, build_detector
from pifr.landmarks.store import LandmarkSet
from pifr.parallel import parallel_map, row_blocks

Use = Literal["auto", "detector", "annotations"]

# In one task.
_SEARCHED_IMAGES = 24
_ANNOTATED_IMAGES = 1024


@dataclass(frozen=True)
class FaceSources:
    """Where faces come from: `annotations`, else the dataset's own, else the detector, as far as `use` allows.

    With `needs_points`, the detector also looks for points in each box that came without any. `detector` is a name in
    `pifr.landmarks.registry.DETECTORS`.
    """

    annotations: Path | None = None
    use: Use = "auto"
    models: Path | None = None
    needs_points: bool = True
    detector: str = DEFAULT_DETECTOR


USUAL_SOURCES = FaceSources()


class Onlooker(Protocol):
    """Other work on the images that the detector has decoded."""

    @property
    def uses(self) -> Mapping[str, Callable[[ImageFile, Faces], Any]]:
        """By sample, a picklable call that a worker makes with the image and its face."""

    def keep(self, sample_id: str, made: Any, /) -> None:
        """Take what that call returned."""


class _Sought(NamedTuple):
    id: str
    file: str
    mark: Annotation | None
    use: Callable[[ImageFile, Faces], Any] | None


def find_landmarks(dataset: Dataset, output: Path, sources: FaceSources = USUAL_SOURCES) -> LandmarkSet:
    """Give each image a face. One with none from any of the sources gets the fallback, and stays in the set."""
    return Finder(dataset, sources).write(output)


class Finder:
    """Reads the annotations and finds the detector once, for both the key and the work."""

    def __init__(self, dataset: Dataset, sources: FaceSources = USUAL_SOURCES) -> None:
        self._dataset, self._sources = dataset, sources
        self._marks, self._detector = _resolved(dataset, sources)
        self._annotations_hash = _hash_annotations(self._marks)

    @property
    def detector(self) -> str | None:
        """The name of the detector, if any image is left to it."""
        return self._sources.detector if self._detector else None

    @property
    def has_bare_boxes(self) -> bool:
        """Whether any face came without points. If none did, `needs_points` changes nothing."""
        return any(mark and mark.points is None for mark in self._marks)

    @property
    def _inputs(self) -> dict[str, str]:
        found_by = {"detector": self._sources.detector, **self._detector.versions()} if self._detector else {}
        return {"annotations": self._annotations_hash, **found_by}

    @property
    def key(self) -> str:
        """A hash of all that decides the landmarks, apart from the images and pifr's own code."""
        return hashlib.sha256(repr((self._inputs, self._sources.needs_points)).encode()).hexdigest()[:32]

    def write(self, output: Path, onlooker: Onlooker | None = None) -> LandmarkSet:
        files = self._dataset.files()
        refuse_missing(files)
        ids, detector = self._dataset.samples["id"].tolist(), self._detector
        uses = map((onlooker.uses if onlooker else {}).get, ids)
        images = list(map(_Sought, ids, files, self._marks, uses, strict=True))
        size = max(_SEARCHED_IMAGES, detector.batch_size) if detector else _ANNOTATED_IMAGES
        tasks = [images[span] for span in row_blocks(len(images), size)]
        find = partial(_find_block, detector, self._sources.needs_points)
        blocks = parallel_map(find, tasks, "landmarks", detector is not None and detector.holds_gil, remote=True)
        digests, found = [], []
        for block_digests, faces, made in blocks:
            digests += block_digests
            found.append(vars(faces))
            if onlooker:
                for sample_id, thing in made.items():
                    onlooker.keep(sample_id, thing)
        arrays = {name: np.concatenate([block[name] for block in found]) for name in found[0]}
        with artifacts.writing(output, "landmarks") as writer:
            self._dataset.store(writer)
            for name, values in {"digests": np.array(digests), **arrays}.items():
                writer.add(name, values)
            writer.metadata |= {"parameters": {"use": self._sources.use}, "inputs": self._inputs}
        return LandmarkSet.load(output)


def _is_open(mark: Annotation | None, needs_points: bool) -> bool:
    return mark is None or (needs_points and mark.points is None)


def _find_block(
    detector: Detector | None, needs_points: bool, images: list[_Sought]
) -> tuple[list[str], Faces, dict[str, Any]]:
    """The images' digests and faces, and what their uses made."""
    digests, faces, made = [], faces_from_annotations([sought.mark for sought in images]), {}
    waiting: dict[int, ImageFile] = {}
    for row, (_, file, mark, _) in enumerate(images):
        image = ImageFile(file)
        digests.append(image.digest)
        if mark:
            refuse_off_image(mark, image.content, file)
        if detector and _is_open(mark, needs_points):
            waiting[row] = image
        elif mark is None:
            faces[row] = fallback_face(*image.pixels().shape[1::-1])
        if detector and waiting and (len(waiting) == detector.batch_size or row == len(images) - 1):
            pixels = [image.pixels(detector.colour) for image in waiting.values()]
            faces.update(zip(waiting, _detect(detector, pixels, [faces.get(place) for place in waiting]), strict=True))
            for place, image in waiting.items():
                if use := images[place].use:
                    made[images[place].id] = use(image, Faces.stack([faces[place]]))
            waiting = {}
    return digests, Faces.stack([faces[row] for row in range(len(images))]), made


def _detect(detector: Detector, images: list[Pixels], boxed: list[Face | None]) -> Iterator[Face]:
    """A face that came as a box keeps that box, and stays as it is if the detector sees no face there."""
    found, name = detector.detect(images, [face and face.box for face in boxed]), type(detector).__name__
    if len(found) != len(images):
        raise InputError(f"the detector {name} returned {len(found)} faces for {len(images)} images")
    for image, given, face in zip(images, boxed, found, strict=True):
        if face is None:
            yield given or fallback_face(*image.shape[1::-1])._replace(faces_seen=0)
            continue
        if not isinstance(face, Face):
            marks = [Annotation(np.asarray(face, float))]
            check_annotations(marks, lambda _: f"a face from the detector {name}")
            face = faces_from_annotations(marks)[0]._replace(origin="detected")
        yield face._replace(box=given.box) if given else face


def _resolved(dataset: Dataset, sources: FaceSources) -> tuple[list[Annotation | None], Detector | None]:
    """Each sample's annotation, and the detector if any image is left to it."""
    if sources.use == "detector" and sources.annotations:
        raise InputError(f"the detector alone was asked for, so {sources.annotations} would go unused")
    ids = dataset.samples["id"].tolist()
    imported = read_annotations(sources.annotations, dataset) if sources.annotations else {}
    own = dataset.annotation if sources.use != "detector" else None
    marks = [_merged(imported.get(sample_id), own(sample_id) if own else None) for sample_id in ids]
    check_annotations(marks, lambda row: f"the annotation of {ids[row]}")
    if sources.use == "annotations" and not any(marks):
        raise InputError(f"no image in {dataset.root} is annotated; name a file of annotations, or use the detector")
    if sources.use == "annotations" or not any(_is_open(mark, sources.needs_points) for mark in marks):
        return marks, None
    return marks, build_detector(sources.detector, sources.models)


def _merged(first: Annotation | None, second: Annotation | None) -> Annotation | None:
    """The points and the box, each from the first annotation that has it."""
    given = [mark for mark in (first, second) if mark]
    points = next((np.asarray(mark.points, float) for mark in given if mark.points is not None), None)
    box = next((np.asarray(mark.box, float) for mark in given if mark.box is not None), None)
    return None if points is None and box is None else Annotation(points, box)


def _hash_annotations(marks: Sequence[Annotation | None]) -> str:
    hashed = hashlib.sha256()
    for mark in marks:
        for values in (mark.points, mark.box) if mark else (None, None):
            hashed.update(b"-" if values is None else b"%d:" % values.size + values.tobytes())
    return hashed.hexdigest()[:32]
