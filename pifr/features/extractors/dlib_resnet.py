"""dlib's face recognition ResNet, on the 150 x 150 chips that it was trained on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pifr.arrays import Floats, Pixels
from pifr.features.extractors.published_network import PublishedNetwork
from pifr.landmarks.alignment import alignment
from pifr.landmarks.faces import Faces
from pifr.landmarks.models import import_dlib

_SIDE = 150
_PADDING = 0.25
_CORNERS = np.array([0, 1, 1 + 1j, 1j])


@dataclass
class DlibResnet(PublishedNetwork):
    """One block of 128 values, as the network gives them."""

    name = "dlib-resnet"
    size = (_SIDE, _SIDE)
    face_frame = "aligned"
    parallel = "processes"

    def load(self, path: Path) -> None:
        self._network = import_dlib().face_recognition_model_v1(str(path))

    def align(self, faces: Faces, size: tuple[int, int]) -> Floats:
        dlib, corners = import_dlib(), []
        for points in np.rint(faces.points).astype(int).tolist():
            shape = dlib.full_object_detection(dlib.rectangle(), [dlib.point(x, y) for x, y in points])
            chip = dlib.get_face_chip_details(shape, _SIDE, _PADDING)
            low, high = complex(chip.rect.left(), chip.rect.top()), complex(chip.rect.right(), chip.rect.bottom())
            corners.append((low + high) / 2 + (_CORNERS - 0.5 - 0.5j) * (high - low).real * np.exp(1j * chip.angle))
        return alignment(np.array(corners), _CORNERS * (_SIDE - 1))

    def describe(self, frame: Pixels, points: Floats | None = None) -> Floats:
        return np.array(self._network.compute_face_descriptor(frame), np.float32)
