"""Where the face is in each of some images, and how that is known."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from pifr.arrays import Bools, Floats, Ints, Texts
from pifr.landmarks.schemes import SCHEMES
from pifr.numerics.face_template import as_complex, as_points

Origin = Literal[
    "detected",  # a detector found the face and placed the points
    "doubtful",  # a detector found the face, but its points may be far off
    "annotated",  # the points were given
    "fitted",  # a few points were given, and the template supplies the rest
    "box",  # only a box was given; the points are the frontal template's
    "fallback",  # no face is known; the points are the frontal template's, in the middle of the image
]

NOT_COUNTED = -1


class Face(NamedTuple):
    """One row of `Faces`. Whoever makes it leaves out what they do not estimate."""

    points: Floats
    box: Floats
    yaw: float
    origin: Origin
    pitch: float = math.nan
    roll: float = math.nan
    visible: Bools | None = None
    faces_seen: int = NOT_COUNTED
    five_points: Floats | None = None


@dataclass(frozen=True)
class Faces:
    """Coordinates are in the upright image's pixels, and angles are in degrees."""

    points: Floats  # (n, 68, 2) as x, y
    box: Floats  # (n, 4) as left, top, right, bottom
    yaw: Floats  # signed as in `pifr.poses`, and 0 where the points are only the template's
    origin: Texts
    pitch: Floats  # positive looks up; NaN where it was not estimated
    roll: Floats  # positive is clockwise in the image; NaN where it was not estimated
    visible: Bools  # (n, 68); false for the points that are known to be hidden by the head itself
    faces_seen: Ints  # how many faces the detector saw in the image, or NOT_COUNTED
    five_points: Floats  # (n, 5, 2): eyes, nose and mouth corners, for the five-point frame

    @classmethod
    def stack(cls, faces: Sequence[Face]) -> Self:
        def column(name: str, dtype: type) -> Any:
            return np.array([getattr(face, name) for face in faces], dtype)

        points = column("points", np.float32).reshape(-1, 68, 2)
        visible, five_points = np.ones((len(faces), 68), bool), five_of_68(points)
        for row, face in enumerate(faces):
            if face.visible is not None:
                visible[row] = face.visible
            if face.five_points is not None:
                five_points[row] = face.five_points
        return cls(
            points,
            column("box", np.float32).reshape(-1, 4),
            column("yaw", np.float32),
            column("origin", str),
            column("pitch", np.float32),
            column("roll", np.float32),
            visible,
            column("faces_seen", np.int32),
            five_points,
        )

    @property
    def missed(self) -> Bools:
        return self.origin == "fallback"

    def __getitem__(self, rows: slice | Ints | list[int]) -> Self:
        return type(self)(**{name: values[rows] for name, values in vars(self).items()})


def five_of_68(points: Floats) -> Floats:
    """The eyes' centres, the nose's tip and the mouth's corners of (..., 68, 2) points."""
    return as_points(as_complex(points) @ SCHEMES[5][0].weights.T)
