"""A generic, symmetric 3D face with the 68 points that dlib and Multi-PIE use.

Units are millimetres from the spot between the eyes: x to the image's right, y down, z toward the camera. The
coordinates are round figures for adult proportions, and come from no scan. 2D points are often complex, x + iy, which
makes a similarity transform one multiplication and one addition.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pifr.arrays import Floats

type Complex = NDArray[np.complexfloating[Any, Any]]

# fmt: off
# The middle line and the half on the image's left, which is the subject's right.
_HALF = {
    0: (-71, 2, -72), 1: (-70, 21, -70), 2: (-67, 40, -67), 3: (-63, 58, -61), 4: (-55, 75, -50),  # jaw
    5: (-44, 89, -36), 6: (-31, 101, -20), 7: (-16, 110, -6), 8: (0, 113, 0),
    17: (-57, -14, -14), 18: (-48, -21, -3), 19: (-36, -23, 5), 20: (-24, -21, 10), 21: (-12, -17, 12),  # brow
    27: (0, -1, 12), 28: (0, 11, 19), 29: (0, 23, 26), 30: (0, 35, 33),  # nose
    31: (-14, 45, 13), 32: (-7, 47, 18), 33: (0, 49, 21),
    36: (-45, 0, -8), 37: (-37, -4, 0), 38: (-27, -4, 0), 39: (-18, 1, -2), 40: (-27, 3, 0), 41: (-37, 3, -1),  # eye
    48: (-26, 70, 2), 49: (-17, 65, 12), 50: (-7, 62, 18), 51: (0, 63, 19),  # lips, outside
    57: (0, 80, 16), 58: (-8, 79, 15), 59: (-17, 76, 10),
    60: (-22, 70, 4), 61: (-7, 68, 15), 62: (0, 69, 16), 66: (0, 71, 15), 67: (-7, 70, 14),  # lips, inside
}
# The point that each one becomes in a mirror.
MIRRORED = np.array([
    *range(16, -1, -1), *range(26, 16, -1), 27, 28, 29, 30, *range(35, 30, -1),
    45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40,
    *range(54, 47, -1), *range(59, 54, -1), *range(64, 59, -1), 67, 66, 65,
])
# fmt: on

SHAPE = np.zeros((68, 3))
SHAPE[list(_HALF)] = list(_HALF.values())
SHAPE[MIRRORED[list(_HALF)]] = SHAPE[list(_HALF)] * (-1, 1, 1)

# Brows, eye corners, the nose's bridge, tip and wings, mouth corners, lips and chin.
FIDUCIALS = np.array([19, 24, 36, 39, 42, 45, 27, 30, 31, 35, 48, 54, 51, 57, 8])
# All but the jaw line, which follows the silhouette and so slides over the face as it turns. The chin stays.
INNER = np.array([8, *range(17, 68)])


def projection(yaw: ArrayLike, pitch: ArrayLike = 0.0) -> Complex:
    """(..., 3) weights that take x, y, z to the image, for a head turned by `yaw` and then nodded by `pitch`."""
    turn, nod = np.radians(yaw), np.radians(pitch)
    across = np.cos(turn) - 1j * np.sin(turn) * np.sin(nod)
    forward = np.sin(turn) + 1j * np.cos(turn) * np.sin(nod)
    return np.stack(np.broadcast_arrays(across, 1j * np.cos(nod), forward), axis=-1)


def as_complex(points: Floats) -> Complex:
    return points[..., 0] + 1j * points[..., 1].astype(float)


def as_points(values: Complex) -> Floats:
    return np.stack([values.real, values.imag], axis=-1)


def similarity(source: Complex, target: Complex) -> tuple[Complex, Complex]:
    """The least-squares `factor` and `shift` in `target = factor * source + shift`, over the last axis."""
    source_mean, target_mean = source.mean(axis=-1), target.mean(axis=-1)
    centred = source - source_mean[..., None]
    factor = np.vecdot(centred, target) / (np.vecdot(centred, centred) + 1e-12)
    return factor, target_mean - factor * source_mean
