"""dlib's HOG face detector and 68-point predictor, with cheap looks before costly ones."""

import threading
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from pifr.arrays import Floats, Pixels
from pifr.errors import InputError
from pifr.images import resize
from pifr.landmarks.faces import Face
from pifr.landmarks.fitting import fallback_face, fit_template
from pifr.landmarks.models import import_dlib

# The detector sees faces of about 70 pixels and more, and its time grows with the area that it scans.
_GLANCE_SHARE = 0.66  # of the shorter side
_GLANCE_SIDE = 128
_GLANCE_SCORE = 0.3  # a glance may cut a face off, so it must be surer than dlib's own threshold of 0
_FIRST_AREA = 250**2
_MAX_AREA = 2000**2
_MIN_FINEST_AREA = 500**2

_scanning = threading.Lock()  # a detector keeps the image that it is scanning


def detect_face(image: Pixels, predictor_file: Path) -> Face:
    """The face over the middle of a grey image, else the largest, else the fallback."""
    image = np.ascontiguousarray(image)  # dlib misreads other strides, and says nothing
    predictor = _predictor(predictor_file, predictor_file.stat().st_mtime_ns)
    box = find_box(image)
    if box is None:
        return fallback_face(image.shape[1], image.shape[0])
    shape = predictor(image, import_dlib().rectangle(*map(round, box.tolist())))
    points = np.array([(point.x, point.y) for point in shape.parts()], float)
    return Face(points, box, fit_template(points).yaw, "detected")


def find_box(image: Pixels) -> Floats | None:
    height, width = image.shape
    side = max(1, round(min(width, height) * _GLANCE_SHARE))
    left, top = (width - side) // 2, (height - side) // 2

    def scan_middle(scale: float, least_score: float) -> Floats:
        return _scan(image[top : top + side, left : left + side], scale, least_score) + np.tile([left, top], 2)

    def over_middle(boxes: Floats) -> Floats:
        middle = np.array([width, height]) / 2
        return boxes[((boxes[:, :2] <= middle) & (middle <= boxes[:, 2:])).all(axis=1)]

    if len(central := over_middle(scan_middle(_GLANCE_SIDE / side, _GLANCE_SCORE))):
        return central[0]
    for scale in _scales(width * height):
        if len(boxes := _scan(image, scale, 0.0)):
            # Before settling for a bystander, look closer for someone in the middle.
            if len(central := over_middle(boxes)) or len(central := over_middle(scan_middle(2 * scale, 0.0))):
                return central[0]
            return boxes[np.argmax(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1))]
    return None


def _scales(area: int) -> Iterator[float]:
    """Ever closer looks, until the image has been doubled, or more than that if it is small."""
    scanned, finest = _FIRST_AREA, min(max(4 * area, _MIN_FINEST_AREA), _MAX_AREA)
    while scanned < finest:
        yield (scanned / area) ** 0.5
        scanned *= 4
    yield (finest / area) ** 0.5


def _scan(image: Pixels, scale: float, least_score: float) -> Floats:
    """(n, 4) boxes in the image's own pixels, the surest first."""
    size = np.maximum(1, np.rint(np.array(image.shape[::-1]) * scale)).astype(int)
    scaled = np.ascontiguousarray(resize(image, (int(size[0]), int(size[1]))))
    with _scanning:
        found, _, _ = _detector().run(scaled, 0, least_score)
    edges = np.array([(box.left(), box.top(), box.right(), box.bottom()) for box in found]).reshape(-1, 4)
    return (edges + 0.5) * np.tile(image.shape[::-1] / size, 2) - 0.5


@cache
def _detector() -> Any:
    return import_dlib().get_frontal_face_detector()


@lru_cache(maxsize=1)
def _predictor(path: Path, _modified: int) -> Any:
    dlib = import_dlib()
    try:
        predictor = dlib.shape_predictor(str(path))
    except RuntimeError:
        raise InputError(f"{path} is truncated, or not a dlib shape predictor") from None
    if (count := predictor(np.zeros((8, 8), np.uint8), dlib.rectangle(0, 0, 7, 7)).num_parts) != 68:
        raise InputError(f"{path} predicts {count} points, not 68")
    return predictor
