"""MediaPipe's face mesh (Kartynnik and others 2019), which places 468 points in 3D on a face that fills a square."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from pifr.arrays import Bools, Floats, Pixels
from pifr.landmarks.alignment import warp
from pifr.landmarks.detectors.opencv_networks import ThreadNetwork
from pifr.landmarks.head_pose import HeadPose, hidden_points, pose_of_mesh
from pifr.landmarks.models import find_model
from pifr.numerics.face_template import MIRRORED, as_complex

_SIDE = 192
_OUTPUTS = ("conv2d_21", "conv2d_31")  # the vertices, and the logit
_FOREHEAD, _CHIN = 10, 152
_SETTLED_LOGIT = 6
_MARGIN = 1.5  # the network was trained on squares of this many times the mesh's extent

# fmt: off
# The vertices that stand for dlib's 68 points.
_AS_68 = np.array([
    127, 234, 132, 58, 172, 136, 149, 148, 152, 377, 378, 365, 397, 288, 361, 454, 356,  # jaw
    70, 63, 105, 66, 55, 285, 296, 334, 293, 300,  # brows
    168, 197, 5, 4, 75, 97, 2, 326, 305,  # nose
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,  # eyes
    61, 40, 37, 0, 267, 270, 291, 321, 314, 17, 84, 91, 78, 82, 13, 312, 308, 317, 14, 87,  # lips
])
# fmt: on


class Square(NamedTuple):
    """The part of an image that the network is shown."""

    centre: complex
    side: float
    roll: float  # in radians, clockwise

    def distance(self, other: Square) -> float:
        """How far their corners lie apart, roughly, as a share of the side."""
        edges = self.side * np.exp(1j * self.roll) - other.side * np.exp(1j * other.roll)
        return float((abs(self.centre - other.centre) + abs(edges) / 2) / self.side)


class Mesh:
    """Points are x, y and depth in the image's pixels; depth grows away from the camera."""

    def __init__(self, vertices: Floats, points: Floats, logit: float, shown: Square) -> None:
        self.vertices, self.points, self.shown = vertices, points, shown
        self.logit = logit  # above 0 where the network sees a face

    @cached_property
    def pose(self) -> HeadPose:
        return pose_of_mesh(self.points)

    @cached_property
    def square(self) -> Square:
        """The square that suits this face best."""
        places = as_complex(self.vertices)
        roll = float(np.angle((places[_CHIN] - places[_FOREHEAD]) / 1j))
        upright = places * np.exp(-1j * roll)
        low, high = complex(upright.real.min(), upright.imag.min()), complex(upright.real.max(), upright.imag.max())
        return Square((low + high) / 2 * np.exp(1j * roll), _MARGIN * max((high - low).real, (high - low).imag), roll)

    @property
    def visible(self) -> Bools:
        return ~hidden_points(self.points, self.vertices)


class FaceMesh:
    def __init__(self, models: Path | None) -> None:
        self.network = ThreadNetwork(find_model("mesh", models), _load)

    def fit(self, image: Pixels, square: Square, mirror: bool = False) -> Mesh:
        """The mesh in a square of an RGB image. With `mirror`, the network is shown that square's mirror image."""
        down = 1j * square.side / _SIDE * np.exp(1j * square.roll)
        across = 1j * down if mirror else -1j * down
        origin = square.centre - (across + down) * (_SIDE - 1) / 2
        to_image = np.array([[across.real, down.real, origin.real], [across.imag, down.imag, origin.imag]])
        network, to_square = self.network.get(), np.asarray(cv2.invertAffineTransform(to_image), float)
        shown = warp(image, to_square, (_SIDE, _SIDE))
        network.setInput(np.array([cv2.split(shown)]) * np.float32(1 / 255))  # blobFromImage takes ten times as long
        values, logit = network.forward(_OUTPUTS)
        values = values.reshape(-1, 3).astype(float)
        # The network counts from the first pixel's corner, and pifr from its centre.
        places = (values[:, :2] - 0.5) @ to_image[:, :2].T + to_image[:, 2]
        vertices = np.column_stack([places, values[:, 2] * abs(down)])
        return Mesh(vertices, vertices[_AS_68[MIRRORED] if mirror else _AS_68], logit.item(), square)

    def refine(self, image: Pixels, first: Mesh) -> Mesh:
        """Look again, in a mirror and in the square that the first look suggests, and average the two.

        If that look is still unsure, a third replaces the first.
        """
        second = self.fit(image, first.square, mirror=True)
        if second.logit < _SETTLED_LOGIT:
            first, second = second, self.fit(image, second.square)
        points = (first.points + second.points) / 2
        return Mesh(second.vertices, points, (first.logit + second.logit) / 2, second.shown)


def _load(content: Pixels) -> cv2.dnn.Net:
    return cv2.dnn.readNetFromTFLite(content)
