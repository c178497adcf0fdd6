"""The average head: its surface, its landmarks, and the ways in which a shape departs from it.

Lengths are centimetres. Seen from the front, x runs right, y runs down from the eyes, and z runs toward the viewer
from the middle of the skull. The surface is a grid: each row is a level ring, which starts and ends behind the head.
"""

from functools import cache

import cv2
import numpy as np

from pifr.arrays import Floats
from pifr.numerics.face_template import MIRRORED

ROWS, COLUMNS = 88, 81
CROWN, COLLAR = -11.0, 18.0
EYE_X, MOUTH_Y = 3.15, 6.8

# y, half width, z of the front, z of the back
_RINGS = np.array([
    (-11.0, 0.0, -1.0, -1.0), (-10.7, 2.4, 2.0, -4.0), (-10.0, 4.0, 4.0, -6.0), (-8.5, 5.7, 6.1, -8.2),
    (-6.0, 7.0, 7.8, -9.7), (-2.5, 7.4, 8.7, -10.2), (1.0, 7.3, 8.6, -9.8), (4.0, 6.9, 8.9, -8.6),
    (7.0, 6.3, 9.1, -7.2), (9.0, 5.7, 8.7, -6.8), (10.5, 5.2, 8.6, -6.6), (12.0, 4.6, 7.2, -6.6),
    (18.0, 4.6, 7.2, -6.6),
])  # fmt: skip

_TORSO = [(20.5, 17.0, 8.0), (25.0, 20.0, 10.0), (70.0, 20.0, 10.0)]  # y, and half of the width and depth

# Swellings of the face, mirrored about its middle: x, y, radius in x, radius in y, height
_RELIEF = [
    (0.0, 1.4, 0.9, 2.0, 1.1),  # bridge of the nose
    (0.0, 3.5, 1.1, 1.2, 2.0),  # its tip
    (1.3, 4.0, 0.6, 0.6, 0.7),  # its wings
    (3.0, 0.0, 1.9, 1.2, -0.9),  # eye socket
    (EYE_X, 0.0, 1.1, 0.7, 0.45),  # eyeball
    (2.8, -1.9, 2.4, 0.8, 0.3),  # brow
    (4.5, 2.8, 1.8, 1.6, 0.5),  # cheek
    (0.0, 6.2, 2.0, 0.55, 0.5),  # upper lip
    (0.0, 7.4, 1.8, 0.45, 0.5),  # lower lip
    (0.0, 10.0, 2.0, 1.1, 0.5),  # chin
]

# Ways to move a part of the face, mirrored likewise: x, y, radius in x, radius in y, standard deviation as (x, y, z)
_IDENTITY_MOVES = [
    (EYE_X, -0.5, 2.5, 2.5, (0.22, 0, 0)), (EYE_X, 0.0, 2.5, 1.8, (0, 0.15, 0)), (EYE_X, 0.0, 2.0, 1.5, (0, 0, 0.25)),
    (4.6, 0.0, 1.2, 1.0, (0, 0.13, 0)), (4.6, 0.0, 1.2, 1.0, (0.14, 0, 0)), (EYE_X, -0.6, 1.5, 0.6, (0, 0.1, 0)),
    (3.2, -2.2, 3.0, 1.2, (0, 0.25, 0)), (5.2, -2.0, 1.6, 1.3, (0, 0.25, 0)), (2.5, -2.0, 3.0, 1.3, (0, 0, 0.25)),
    (0.0, 3.8, 2.2, 2.0, (0, 0.3, 0)), (0.0, 3.5, 1.2, 1.5, (0, 0, 0.35)), (0.0, 0.8, 1.0, 1.6, (0, 0, 0.25)),
    (1.6, 3.9, 1.3, 1.3, (0.22, 0, 0)), (0.0, 3.7, 0.9, 1.0, (0, 0.16, 0)),
    (0.0, MOUTH_Y, 4.0, 2.0, (0, 0.28, 0)), (2.6, MOUTH_Y, 1.6, 1.4, (0.25, 0, 0)), (0.0, 6.8, 2.5, 1.5, (0, 0, 0.3)),
    (0.0, 6.0, 2.0, 0.6, (0, 0.12, 0)), (0.0, 7.8, 2.0, 0.7, (0, 0.15, 0)),
    (0.0, 11.0, 5.0, 3.0, (0, 0.45, 0)), (0.0, 10.5, 3.0, 2.0, (0, 0, 0.45)), (3.0, 10.5, 2.5, 2.0, (0.35, 0, 0)),
    (6.2, 7.5, 3.0, 3.0, (0.4, 0, 0)), (6.5, 2.0, 2.5, 2.5, (0.28, 0, 0)), (4.2, 3.5, 2.0, 2.2, (0, 0, 0.35)),
    (0.0, -6.5, 6.0, 3.5, (0, 0, 0.45)),
]  # fmt: skip
_EXPRESSION_MOVES = [
    (2.7, MOUTH_Y, 1.6, 1.6, (0.14, -0.18, -0.05)), (0.0, 9.5, 4.0, 2.4, (0, 0.15, 0)),
    (3.0, -2.2, 3.0, 1.2, (0, 0.14, 0)), (EYE_X, -0.6, 1.5, 0.6, (0, 0.08, 0)),
]  # fmt: skip
_PROPORTION_SPREAD = 0.035

# dlib's points 17-21, 27-33, 36-41 and half of the mouth, as (x, y) from the front. The others mirror them.
_FRONT_POINTS = {
    17: (-5.5, -1.4), 18: (-4.7, -2.05), 19: (-3.6, -2.25), 20: (-2.4, -2.1), 21: (-1.3, -1.75),
    27: (0, -0.2), 28: (0, 1.05), 29: (0, 2.3), 30: (0, 3.5), 31: (-1.35, 4.45), 32: (-0.7, 4.65), 33: (0, 4.85),
    36: (-4.5, 0), 37: (-3.65, -0.45), 38: (-2.7, -0.45), 39: (-1.8, 0.1), 40: (-2.7, 0.4), 41: (-3.65, 0.4),
    48: (-2.55, 6.8), 49: (-1.6, 6.3), 50: (-0.65, 6.05), 51: (0, 6.15), 57: (0, 7.85), 58: (-0.75, 7.8),
    59: (-1.7, 7.5), 60: (-2.15, 6.8), 61: (-0.7, 6.72), 62: (0, 6.75), 66: (0, 6.9), 67: (-0.7, 6.88),
}  # fmt: skip
# dlib's points 0-8, as (degrees round the ring, y)
_JAW = np.array([(80, 0.3), (79, 2.2), (76, 4.1), (71, 5.9), (61, 7.6), (47, 9.0), (33, 10.2), (18, 11.0), (0, 11.2)])


def smooth_step(distance: Floats, width: float) -> Floats:
    """Rises from 0 to 1 over about `width`, as `distance` passes zero."""
    return 0.5 + 0.5 * np.tanh(distance * (2 / width))


def grid(density: int = 1) -> tuple[Floats, Floats]:
    """Degrees round the ring (1, columns) and y (rows, 1). Columns crowd on the face, where the detail is."""
    along = np.linspace(-1, 1, (COLUMNS - 1) * density + 1, dtype=np.float32)
    heights = np.linspace(CROWN, COLLAR, (ROWS - 1) * density + 1, dtype=np.float32)
    return 180 * (0.45 * along + 0.55 * along**3)[None], heights[:, None]


def spot(x: Floats, y: Floats, centre_x: float, centre_y: float, radius_x: float, radius_y: float) -> Floats:
    """A Gaussian of height 1, and its mirror image."""
    return np.exp(-(((np.abs(x) - centre_x) / radius_x) ** 2) - ((y - centre_y) / radius_y) ** 2)


def frontness(angle: Floats) -> Floats:
    """1 on the face and 0 behind the ears, so that what is placed by x and y does not show on the back too."""
    return smooth_step(105 - np.abs(angle), 30)


@cache
def average_surface() -> Floats:
    """(ROWS, COLUMNS, 3)."""
    angle, y = grid()
    rings = np.column_stack([np.interp(y[:, 0], _RINGS[:, 0], values) for values in _RINGS.T[1:]])
    rings[3:] = cv2.GaussianBlur(rings, (1, 7), 1.5)[3:]
    half_width, front, back = rings.T[:, :, None]
    sine, cosine = np.sin(np.radians(angle)), np.cos(np.radians(angle))
    # A face is flatter than an ellipse, and narrows to the chin.
    roundness = np.interp(y, (-8, -2, 3, 10), (1.0, 0.85, 1.0, 1.35))
    x = half_width * sine
    z = (front + back) / 2 + (front - back) / 2 * np.sign(cosine) * np.abs(cosine) ** roundness
    z += frontness(angle) * sum(height * spot(x, y, *place) for *place, height in _RELIEF)
    x += np.sign(angle) * 1.2 * ear(angle, y)

    flare = 0.1 * np.maximum(y - 14, 0) ** 2
    neck = below_jaw(angle, y)
    x += neck * ((5.0 + 2 * flare) * sine - x)
    z += neck * ((5.2 + 0.4 * flare) * cosine - 1.6 - z)
    surface = np.stack(np.broadcast_arrays(x, y, z), axis=-1).astype(np.float32)
    # The last rings are drawn out into shoulders and a chest, which distant cameras see.
    for row, (level, radius_x, radius_z) in enumerate(_TORSO, ROWS - len(_TORSO)):
        surface[row] = np.column_stack([radius_x * sine[0], np.full(COLUMNS, level), radius_z * cosine[0] - 1.6])
    return surface


def ear(angle: Floats, y: Floats) -> Floats:
    """1 on the ears, and 0 elsewhere."""
    return smooth_step(1 - np.hypot((np.abs(angle) - 97) / 11, (y - 1.7) / 2.9), 0.4)


def below_jaw(angle: Floats, y: Floats) -> Floats:
    """1 on the neck, and 0 on the head."""
    edge = np.interp(np.abs(angle), (0, 18, 33, 47, 61, 80, 100, 180), (11.9, 11.7, 11.1, 10.3, 9.4, 8.2, 6.5, 6.5))
    return smooth_step(y - edge, 1.0)


@cache
def identity_modes() -> Floats:
    """(modes, ROWS, COLUMNS, 3): displacements of one standard deviation that tell people apart."""
    proportions = _PROPORTION_SPREAD * average_surface() * np.eye(3, dtype=np.float32)[:, None, None]
    return np.concatenate([proportions, _modes(_IDENTITY_MOVES)])


@cache
def expression_modes() -> Floats:
    """As `identity_modes`, for what changes between sittings."""
    return _modes(_EXPRESSION_MOVES)


def _modes(moves: list[tuple[float, float, float, float, tuple[float, float, float]]]) -> Floats:
    x, y, _ = np.moveaxis(average_surface(), -1, 0)
    outward = np.stack([np.tanh(x), np.ones_like(x), np.ones_like(x)], axis=-1) * frontness(grid()[0])[..., None]
    return np.array([spot(x, y, *place)[..., None] * outward * move for *place, move in moves], np.float32)


@cache
def landmark_cells() -> Floats:
    """(68, 2): each of dlib's points as a fractional (column, row) of the grid."""
    angle, heights = (values.ravel() for values in grid())
    cells = np.empty((68, 2), np.float32)
    cells[:9, 0] = np.interp(-_JAW[:, 0], angle, np.arange(COLUMNS))
    cells[:9, 1] = np.interp(_JAW[:, 1], heights, np.arange(ROWS))
    face = np.flatnonzero(np.abs(angle) < 75)
    for point, (x, y) in _FRONT_POINTS.items():
        row = np.interp(y, heights, np.arange(ROWS))
        cells[point] = np.interp(x, average_surface()[round(row), face, 0], face), row
    for point in set(range(9, 68)) - _FRONT_POINTS.keys():
        cells[point] = COLUMNS - 1 - cells[MIRRORED[point], 0], cells[MIRRORED[point], 1]
    return cells
