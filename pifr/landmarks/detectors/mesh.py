"""The default detector: YuNet finds the face, and the face mesh places its points."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pifr.arrays import Floats, Pixels
from pifr.landmarks.detector import Detector, surroundings
from pifr.landmarks.detectors.mesh_search import Candidate, MeshSearch
from pifr.landmarks.faces import Face, Origin, five_of_68
from pifr.landmarks.fitting import square_around
from pifr.numerics.face_template import as_complex, as_points

_PROFILE_LEAN, _PROFILE_YAW = 4, 65  # degrees


class MeshDetector(Detector):
    """Finds faces out to full profile, at any of the four quarter turns of an image, with OpenCV alone."""

    def prepare(self, models: Path | None) -> None:
        self._search = MeshSearch(models)

    def versions(self) -> dict[str, str]:
        return {"yunet": self._search.yunet.network.sha256, "mesh": self._search.mesh.network.sha256}

    def detect(self, images: Sequence[Pixels], boxes: Sequence[Floats | None]) -> list[Face | None]:
        return [
            self._face(image) if box is None else self._face_in(image, box)
            for image, box in zip(images, boxes, strict=True)
        ]

    def _face(self, image: Pixels) -> Face | None:
        found = self._search.subject(image)
        return found and _as_face(found, np.zeros(2))

    def _face_in(self, image: Pixels, box: Floats) -> Face | None:
        around, corner = surroundings(image, box)
        found = self._search.subject(around, complex(*(box[:2] + box[2:]) / 2 - corner)) if around.size else None
        if found is None:
            return None
        face = _as_face(found, corner)
        middle = face.points.mean(axis=0)
        return face if ((box[:2] <= middle) & (middle <= box[2:])).all() else None


def _as_face(found: Candidate, corner: Floats) -> Face:
    points, (yaw, pitch, roll) = found.mesh.points[:, :2] + corner, found.mesh.pose
    origin: Origin = "detected" if found.is_trusted else "doubtful"
    five_points = _five_points(points, yaw)
    return Face(points, _box(points), yaw, origin, pitch, roll, found.mesh.visible, found.faces_seen, five_points)


def _five_points(points: Floats, yaw: float) -> Floats:
    """On a profile they lean a little forward, which gave SFace fewer errors on CFP's development pairs."""
    five, lean = as_complex(five_of_68(points)), np.radians(_PROFILE_LEAN * np.clip(yaw / _PROFILE_YAW, -1, 1) ** 3)
    return as_points(five.mean() + (five - five.mean()) * np.exp(1j * lean))


def _box(points: Floats) -> Floats:
    """The square round the points, moved toward most of them, as a profile's features are all at one edge of it."""
    square = square_around(points)
    return square + np.tile(points.mean(axis=0) - (square[:2] + square[2:]) / 2, 2) / 2
