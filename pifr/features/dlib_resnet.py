"""dlib's face recognition ResNet, on the 150 x 150 chips that it was trained on."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from pifr.arrays import Floats, Pixels
from pifr.downloads import DOWNLOADS
from pifr.errors import InputError
from pifr.features.extractor import Extractor
from pifr.landmarks.alignment import alignment
from pifr.landmarks.faces import Faces
from pifr.landmarks.models import find_model, import_dlib, weights_hash

_SIDE = 150
_PADDING = 0.25
_CORNERS = np.array([0, 1, 1 + 1j, 1j])

_running = threading.Lock()  # a network keeps its layers' outputs


@dataclass
class DlibResnet(Extractor):
    """One block of 128 values, as the network gives them."""

    sizes: ClassVar[Mapping[str, tuple[int, int]]] = dict.fromkeys(("whole", "box", "aligned"), (_SIDE, _SIDE))
    face_frame = "aligned"
    holds_gil = True
    pretrained = True
    colour = True

    def settle(self, frame: str, size: tuple[int, int]) -> None:
        if size != (_SIDE, _SIDE):
            raise InputError(f"dlib-resnet takes the size {_SIDE}x{_SIDE}, not {size[0]}x{size[1]}")

    def prepare(self, models: Path | None) -> None:
        import_dlib()
        self._file = find_model("dlib-resnet", models)
        # Only these weights go by this name, so a recipe need not record their hash.
        if weights_hash(self._file) != DOWNLOADS["dlib-resnet"].files[0].sha256:
            raise InputError(f"{self._file} is not dlib's published ResNet: its checksum differs")

    def align(self, faces: Faces, size: tuple[int, int]) -> Floats:
        dlib, corners = import_dlib(), []
        for points in np.rint(faces.points).astype(int).tolist():
            shape = dlib.full_object_detection(dlib.rectangle(), [dlib.point(x, y) for x, y in points])
            chip = dlib.get_face_chip_details(shape, _SIDE, _PADDING)
            low, high = complex(chip.rect.left(), chip.rect.top()), complex(chip.rect.right(), chip.rect.bottom())
            corners.append((low + high) / 2 + (_CORNERS - 0.5 - 0.5j) * (high - low).real * np.exp(1j * chip.angle))
        return alignment(np.array(corners), _CORNERS * (_SIDE - 1))

    def describe(self, frame: Pixels, points: Floats | None) -> Floats:
        with _running:
            return np.array(_network(self._file).compute_face_descriptor(frame), np.float32)[None]


@lru_cache(maxsize=1)
def _network(path: Path) -> Any:
    return import_dlib().face_recognition_model_v1(str(path))
