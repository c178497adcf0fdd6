"""A generic face in 3D, which stands in for the averaged scans of 3DGEM.

It is a smooth depth map through rough adult proportions. Lengths are millimetres: x runs right, y runs down from the
eyes, and z runs toward the viewer from the front of the eyes.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.interpolate import RBFInterpolator

from pifr.arrays import Floats

# The points of dlib's outline, brows, nose, eyes and outer lips that lie on the middle or to its left, with their twins
_HALF_FACE = {
    (0, 16): (-70, 2, -62), (1, 15): (-69, 21, -61), (2, 14): (-66, 39, -59), (3, 13): (-62, 57, -54),
    (4, 12): (-55, 74, -45), (5, 11): (-44, 88, -32), (6, 10): (-31, 99, -17), (7, 9): (-17, 108, -4),
    (8, 8): (0, 111, 1),
    (17, 26): (-56, -13, -15), (18, 25): (-48, -20, -5), (19, 24): (-36, -22, 3), (20, 23): (-24, -20, 8),
    (21, 22): (-12, -16, 10),
    (27, 27): (0, -1, 10), (28, 28): (0, 11, 17), (29, 29): (0, 23, 25), (30, 30): (0, 35, 30),
    (31, 35): (-14, 45, 11), (32, 34): (-7, 47, 15), (33, 33): (0, 49, 17),
    (36, 45): (-44, 0, -8), (37, 44): (-36, -4, 0), (38, 43): (-27, -4, 1), (39, 42): (-18, 2, -2),
    (40, 47): (-27, 4, 0), (41, 46): (-36, 4, -1),
    (48, 54): (-26, 68, 1), (49, 53): (-16, 63, 11), (50, 52): (-7, 61, 16), (51, 51): (0, 62, 17),
    (57, 57): (0, 79, 14), (58, 56): (-8, 78, 13), (59, 55): (-17, 75, 8),
}  # fmt: skip
# Depth where no landmark gives it: forehead, temple, side of the nose, cheek and chin
_HALF_SUPPORT = [
    (0, -45, 8), (-32, -45, 1), (-56, -42, -23), (-68, -25, -58), (-14, 20, 3), (-22, 36, 3), (-38, 25, -1),
    (-57, 22, -18), (-42, 52, -7), (-56, 50, -25), (-36, 78, -12), (0, 89, 8), (0, 101, 9), (-17, 97, 2),
]  # fmt: skip
OUTLINE, INNER = slice(0, 17), slice(17, 60)
LANDMARK_COUNT = 60  # dlib's last eight points, inside the lips, coincide in a closed mouth and are left out
_GRID_SIDE = 37


class GenericFace(NamedTuple):
    """`landmarks` is (60, 3) and `surface` (rows, columns, 3). `elasticity` is (rows, columns, 60): how far each point
    of the surface follows each landmark, by a thin-plate spline."""

    landmarks: Floats
    surface: Floats
    elasticity: Floats


@cache
def generic_face() -> GenericFace:
    mirror = np.array([-1, 1, 1])
    landmarks = np.empty((LANDMARK_COUNT, 3))
    for (left, right), point in _HALF_FACE.items():
        landmarks[left], landmarks[right] = point, mirror * point
    known = np.unique(np.vstack([landmarks, _HALF_SUPPORT, mirror * _HALF_SUPPORT]) + 0.0, axis=0)

    y = np.linspace(-40, 108, _GRID_SIDE)[:, None]
    half_width = np.interp(y, landmarks[:9, 1], -landmarks[:9, 0])
    plane = np.stack(np.broadcast_arrays(half_width * np.linspace(-1, 1, _GRID_SIDE), y), axis=-1).reshape(-1, 2)
    depth = RBFInterpolator(known[:, :2], known[:, 2])(plane)
    elasticity = RBFInterpolator(landmarks[:, :2], np.eye(LANDMARK_COUNT))(plane)
    shape = (_GRID_SIDE, _GRID_SIDE, -1)
    return GenericFace(landmarks, np.column_stack([plane, depth]).reshape(shape), elasticity.reshape(shape))
