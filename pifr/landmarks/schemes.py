"""What the points of each annotation scheme mean. A scheme is known by its number of points."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pifr.arrays import Floats
from pifr.numerics.face_template import MIRRORED, SHAPE

_REACH_MILLIMETRES = 25.0  # how far round it a marked point moves the template
_SLACK = 1e-3

# "Right" is the subject's, on the image's left. An eye's centre is the mean of its outline.
_RIGHT_EYE, _LEFT_EYE, _MOUTH = range(36, 42), range(42, 48), (48, 54, 62, 66)
Mark = int | Sequence[int] | None


class Scheme:
    """For each given point, the template points whose mean it is, or None if it goes unused."""

    def __init__(self, marks: Sequence[Mark], yaws: tuple[int, int] = (-100, 100)) -> None:
        self.marks, self.yaws = marks, yaws
        self.used = [place for place, mark in enumerate(marks) if mark is not None]
        self.weights = np.zeros((len(self.used), 68))
        for row, place in zip(self.weights, self.used, strict=True):
            row[np.array(marks[place])] = 1 / np.size(np.array(marks[place]))

    def mirrored(self) -> Scheme:
        marks = [None if mark is None else MIRRORED[np.array(mark)].tolist() for mark in self.marks]
        return Scheme(marks, (-self.yaws[1], -self.yaws[0]))

    @cached_property
    def spreading(self) -> Floats:
        """(68, used) weights that carry the used points' offsets from the template smoothly to all 68."""
        nearness = np.exp(-np.linalg.norm(SHAPE[:, None] - SHAPE, axis=-1) / _REACH_MILLIMETRES)
        among_marks = self.weights @ nearness @ self.weights.T + _SLACK * np.eye(len(self.used))
        return np.linalg.solve(among_marks, self.weights @ nearness).T


def _either_side(marks: Sequence[Mark], least_yaw: int) -> list[Scheme]:
    """A scheme for the visible half of a face. Which half that is shows in the fit."""
    right_half = Scheme(marks, (least_yaw, 100))
    return [right_half, right_half.mirrored()]


_EYES = [_RIGHT_EYE, _LEFT_EYE]
_PROFILE = {0: 27, 3: 30, 10: 36, 18: 48, 30: 8}  # the five of Multi-PIE's 39 whose meaning is documented
# CFP's two lower-eyelid points come in either order.
_CFP: list[Mark] = [*range(9), 17, 19, 21, 36, 37, 38, 39, None, None, 27, 28, 29, 30, 33, 32, 31, 48, 51, 62, 57, 66]

SCHEMES: dict[int, list[Scheme]] = {
    68: [Scheme(range(68))],
    66: [Scheme([point for point in range(68) if point not in (60, 64)])],
    39: _either_side([_PROFILE.get(place) for place in range(39)], 45),
    30: _either_side(_CFP, -45),
    16: [Scheme([*_EYES, 36, 39, 42, 45, 30, 48, 54, 51, 57, 8, 17, 21, 22, 26])],
    8: [Scheme([*_EYES, 30, 48, 54, 51, 57, 8])],
    6: _either_side([_RIGHT_EYE, 30, 48, 51, 57, 8], 45),
    5: [Scheme([*_EYES, 30, 48, 54])],
    4: [Scheme([*_EYES, 30, _MOUTH])],
    2: [Scheme(_EYES, (0, 0))],
}
