"""Where the face is in each of some images, and how that is known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from pifr.arrays import Bools, Floats, Ints, Texts

Origin = Literal[
    "detected",  # dlib found the face and placed the points
    "doubtful",  # dlib found the face, but at such a turn, or so faintly, that its points may be far off
    "annotated",  # the points were given
    "fitted",  # a few points were given, and the template supplies the rest
    "box",  # only a box was given; the points are the frontal template's
    "fallback",  # no face is known; the points are the frontal template's, in the middle of the image
]


class Face(NamedTuple):
    points: Floats
    box: Floats
    yaw: float
    origin: Origin


@dataclass(frozen=True)
class Faces:
    """`points` is (n, 68, 2) as x, y, and `box` is (n, 4) as left, top, right, bottom, in the upright image's pixels.

    `yaw` is in degrees, signed as in `pifr.poses`, and 0 where the points are only the template's.
    """

    points: Floats
    box: Floats
    yaw: Floats
    origin: Texts

    @classmethod
    def stack(cls, faces: Sequence[Face]) -> Self:
        return cls(
            np.array([face.points for face in faces], np.float32).reshape(-1, 68, 2),
            np.array([face.box for face in faces], np.float32).reshape(-1, 4),
            np.array([face.yaw for face in faces], np.float32),
            np.array([face.origin for face in faces], str),
        )

    @property
    def missed(self) -> Bools:
        return self.origin == "fallback"

    def __getitem__(self, rows: slice | Ints | list[int]) -> Self:
        return type(self)(self.points[rows], self.box[rows], self.yaw[rows], self.origin[rows])
