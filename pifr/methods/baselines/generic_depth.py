"""A generic face in 3D, which stands in for the averaged scans of 3DGEM.

It is a smooth depth map through the points of `pifr.numerics.face_template`, in its units.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.interpolate import RBFInterpolator

from pifr.arrays import Floats
from pifr.numerics.face_template import SHAPE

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
    landmarks = SHAPE[:LANDMARK_COUNT]
    known = np.unique(np.vstack([landmarks, _HALF_SUPPORT, mirror * _HALF_SUPPORT]) + 0.0, axis=0)

    y = np.linspace(-40, 108, _GRID_SIDE)[:, None]
    half_width = np.interp(y, landmarks[:9, 1], -landmarks[:9, 0])
    plane = np.stack(np.broadcast_arrays(half_width * np.linspace(-1, 1, _GRID_SIDE), y), axis=-1).reshape(-1, 2)
    depth = RBFInterpolator(known[:, :2], known[:, 2])(plane)
    elasticity = RBFInterpolator(landmarks[:, :2], np.eye(LANDMARK_COUNT))(plane)
    shape = (_GRID_SIDE, _GRID_SIDE, -1)
    return GenericFace(landmarks, np.column_stack([plane, depth]).reshape(shape), elasticity.reshape(shape))
