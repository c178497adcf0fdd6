"""Finding the subject's face with dlib's detectors, with cheap looks before costly ones."""

import threading
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pifr.arrays import Floats, Pixels
from pifr.errors import InputError
from pifr.images import resize
from pifr.landmarks.models import import_dlib

# The detectors see faces of about 70 pixels and more, and their time grows with the area that they scan.
_GLANCE_SHARE = 0.66  # of the shorter side
_GLANCE_SIDE = 128
_GLANCE_SCORE = 0.3  # a glance may cut a face off, so it must be surer than dlib's own threshold of 0
_FIRST_AREA = 250**2
_MAX_AREA = 2000**2
_MIN_FINEST_AREA = 500**2
_NETWORK_AREAS = (250**2, 500**2)
_HINT_SCORE = -1.0
_HINT_OVERLAP = 0.2
_FAINT_SCORE = -2.0
_FAINT_SIDES = (85, 95, 110)  # pixels across the network's box, in each look
_FAINT_SHARPNESS = 4
_SAME_FACE_OVERLAP = 0.3

_scanning = threading.Lock()  # a detector keeps the image that it is scanning


class Sighting(NamedTuple):
    """`score` is the HOG detector's, which is sure above 0."""

    box: Floats
    score: float


def find_face(image: Pixels, network_file: Callable[[], Path] | None = None) -> Sighting | None:
    """The face over the middle of a grey image, else the largest. The CNN runs only for what HOG has missed."""
    found = _by_hog(image)
    if network_file is not None and found is None:
        found = _by_network(image, network_file())
    elif network_file is not None and found is not None and _may_be_a_bystander(found, image):
        second = _by_network(image, network_file())
        found = second if second is not None and len(_over_middle(second[None], image)) else found
    return None if found is None else Sighting(found[:4], float(found[4]))


def overlap(boxes: Floats, box: Floats) -> Floats:
    """Intersection over union of each of `boxes` with `box`."""
    sides = np.minimum(boxes[..., 2:4], box[2:4]) - np.maximum(boxes[..., :2], box[:2])
    shared = np.prod(np.maximum(sides, 0), axis=-1)
    return shared / (_areas(boxes) + _areas(box) - shared)


def _by_hog(image: Pixels) -> Floats | None:
    height, width = image.shape
    side = max(1, round(min(width, height) * _GLANCE_SHARE))
    left, top = (width - side) // 2, (height - side) // 2

    def scan_middle(scale: float, least_score: float) -> Floats:
        found = _scan(image[top : top + side, left : left + side], scale, least_score)
        return _over_middle(found + np.array([left, top, left, top, 0]), image)

    if len(central := scan_middle(_GLANCE_SIDE / side, _GLANCE_SCORE)):
        return central[0]
    for scale in _scales(width * height):
        if len(found := _scan(image, scale, 0.0)):
            # Before settling for a bystander, look closer for someone in the middle.
            if len(central := _over_middle(found, image)) or len(central := scan_middle(2 * scale, 0.0)):
                return central[0]
            return found[np.argmax(_areas(found))]
    return None


def _may_be_a_bystander(found: Floats, image: Pixels) -> bool:
    """Whether the face is off the middle, while HOG has a hint of another one there."""
    if len(_over_middle(found[None], image)):
        return False
    hints = _over_middle(_scan(image, (_FIRST_AREA / image.size) ** 0.5, _HINT_SCORE), image)
    return bool((overlap(hints, found) < _HINT_OVERLAP).any())


def _by_network(image: Pixels, network_file: Path) -> Floats | None:
    network = _network(network_file, network_file.stat().st_mtime_ns)
    # Each look costs as much as a hundred by HOG, so a small image gets one.
    for area in _NETWORK_AREAS[: 1 + (image.size > _NETWORK_AREAS[0])]:
        scale = (area / image.size) ** 0.5
        scaled, factors = _scaled(image, scale)
        if min(scaled.shape) < _GLANCE_SIDE // 2:
            continue
        with _scanning:
            boxes = _in_image([face.rect for face in network(np.dstack([scaled] * 3), 0)], factors)
        if len(boxes):
            central = _over_middle(boxes, image)
            box = central[0] if len(central) else boxes[np.argmax(_areas(boxes))]
            return _placed_by_hog(image, box)
    return None


def _placed_by_hog(image: Pixels, box: Floats) -> Floats:
    """The network centres a profile on the ear. HOG's faint responses nearby sit on the face, as its sure ones do."""
    side = int(box[2] - box[0])
    left, top = (box[:2] - side // 2).astype(int)
    around = image.take(range(top, top + 2 * side), 0, mode="clip").take(range(left, left + 2 * side), 1, mode="clip")
    looks = [
        _scan(around, pixels / side, _FAINT_SCORE) + np.array([left, top, left, top, 0]) for pixels in _FAINT_SIDES
    ]
    nearby = [found[:1] for look in looks if len(found := look[overlap(look, box) > _SAME_FACE_OVERLAP])]
    if not nearby:
        return np.append(box, _FAINT_SCORE)
    best = np.concatenate(nearby)
    return np.average(best, axis=0, weights=np.exp(_FAINT_SHARPNESS * best[:, 4]))


def _scales(area: int) -> Iterator[float]:
    """Ever closer looks, until the image has been doubled, or more than that if it is small."""
    scanned, finest = _FIRST_AREA, min(max(4 * area, _MIN_FINEST_AREA), _MAX_AREA)
    while scanned < finest:
        yield (scanned / area) ** 0.5
        scanned *= 4
    yield (finest / area) ** 0.5


def _scan(image: Pixels, scale: float, least_score: float) -> Floats:
    """(n, 5): boxes in the image's own pixels with their scores, the surest first."""
    scaled, factors = _scaled(image, scale)
    with _scanning:
        rectangles, scores, _ = _hog().run(scaled, 0, least_score)
    return np.column_stack([_in_image(rectangles, factors), scores])


def _scaled(image: Pixels, scale: float) -> tuple[Pixels, Floats]:
    size = np.maximum(1, np.rint(np.array(image.shape[::-1]) * scale)).astype(int)
    return np.ascontiguousarray(resize(image, (int(size[0]), int(size[1])))), image.shape[::-1] / size


def _in_image(rectangles: Any, factors: Floats) -> Floats:
    edges = np.array([(box.left(), box.top(), box.right(), box.bottom()) for box in rectangles]).reshape(-1, 4)
    return (edges + 0.5) * np.tile(factors, 2) - 0.5


def _over_middle(boxes: Floats, image: Pixels) -> Floats:
    middle = np.array(image.shape[::-1]) / 2
    return boxes[((boxes[:, :2] <= middle) & (middle <= boxes[:, 2:4])).all(axis=1)]


def _areas(boxes: Floats) -> Floats:
    return np.prod(boxes[..., 2:4] - boxes[..., :2], axis=-1)


@cache
def _hog() -> Any:
    return import_dlib().get_frontal_face_detector()


@lru_cache(maxsize=1)
def _network(path: Path, _modified: int) -> Any:
    try:
        return import_dlib().cnn_face_detection_model_v1(str(path))
    except RuntimeError:
        raise InputError(f"{path} is truncated, or not dlib's CNN face detector") from None
