"""YuNet (Wu, Peng and Yu 2023), which says roughly where the faces in an image are."""

from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from pifr.arrays import Pixels
from pifr.landmarks.detectors.opencv_networks import ThreadNetwork
from pifr.landmarks.models import find_model
from pifr.numerics.face_template import as_complex

_LEAST_SCORE = 0.5
_BORDER = 8  # pixels; without one, it misses faces that fill the image
_STRIDE = 32  # the network takes multiples of this
_LEAST_SIDE = 64  # on a narrower image, OpenCV 4.12 reports boxes that are not finite


class Sighting(NamedTuple):
    """A face's box. Places and directions in the image are complex, x + iy."""

    centre: complex
    half_size: complex  # half the width and half the height, along the image's axes
    roll: float  # in radians, clockwise
    nose: float  # how far it is to the right of the centre, after the roll is undone, in sides of the box
    score: float  # from 0 to 1

    @property
    def side(self) -> float:
        return 2 * max(self.half_size.real, self.half_size.imag)

    def covers(self, spot: complex) -> bool:
        offset = spot - self.centre
        return abs(offset.real) <= self.half_size.real and abs(offset.imag) <= self.half_size.imag


class YuNet:
    """It sees upright faces of about 10 to 300 pixels."""

    def __init__(self, models: Path | None) -> None:
        self.network = ThreadNetwork(find_model("yunet", models), _load)

    def look(self, image: Pixels, side: int, quarter_turns: tuple[int, ...] = (0,)) -> list[list[Sighting]]:
        """For each anticlockwise turn of an RGB image, scaled to this longer side, the faces in it, the surest first.

        They are placed in the image as it was given.
        """
        extent = np.array(image.shape[1::-1])
        size = np.maximum(1, np.rint(extent * side / extent.max())).astype(int)
        smoothing = cv2.INTER_AREA if side < extent.max() else cv2.INTER_LINEAR
        canvas_size = np.maximum(_LEAST_SIDE, -(-(size + 2 * _BORDER) // _STRIDE) * _STRIDE)
        left, top = (canvas_size - size) // 2
        canvas = np.zeros((canvas_size[1], canvas_size[0], 3), np.uint8)
        scaled = cv2.resize(image, size.tolist(), interpolation=smoothing)
        canvas[top : top + size[1], left : left + size[0]] = cv2.cvtColor(scaled, cv2.COLOR_RGB2BGR)
        shift, scale = complex(*(canvas_size / 2 - (left, top))), float(extent.max() / side)
        return [
            [
                face._replace(centre=(face.centre + shift) * scale, half_size=face.half_size * scale)
                for face in self._from_middle(canvas, turns)
            ]
            for turns in quarter_turns
        ]

    def _from_middle(self, canvas: Pixels, turns: int) -> list[Sighting]:
        turned, network = np.ascontiguousarray(np.rot90(canvas, turns)), self.network.get()
        network.setInputSize(turned.shape[1::-1])
        rows, back, found = network.detect(turned)[1], 1j**turns, []
        for row in () if rows is None else rows:
            corner, size, *points = as_complex(row[:14].reshape(7, 2)).tolist()
            centre = (corner + size / 2 - complex(*turned.shape[1::-1]) / 2) * back
            half, eyes_to_mouth = size / 2 * back, (sum(points[3:]) - sum(points[:2])) * back
            roll = float(np.angle(eyes_to_mouth / 1j))
            nose = ((points[2] - corner - size / 2) * back * np.exp(-1j * roll)).real / max(size.real, size.imag)
            found.append(Sighting(centre, complex(abs(half.real), abs(half.imag)), roll, nose, float(row[14])))
        return found


def _load(content: Pixels) -> Any:
    return cv2.FaceDetectorYN.create("onnx", content, np.empty(0, np.uint8), (_STRIDE, _STRIDE), _LEAST_SCORE)
