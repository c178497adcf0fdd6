"""Places on the middle line of a face and on its side at the image's left, as weights of the 68 points.

Each row sums to 1. Where the points follow a rigid 3D head, as the face mesh's do, so does every place.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from pifr.arrays import Floats

_POINT = np.eye(68)


def _places(*places: int | Sequence[int] | Mapping[int, float]) -> Floats:
    """Each is a point, the mean of several, or a weighted sum."""
    return np.array(
        [
            list(place.values()) @ _POINT[list(place)]
            if isinstance(place, Mapping)
            else _POINT[np.atleast_1d(place)].mean(axis=0)
            for place in places
        ]
    )


# fmt: off
MAIN_PLACES = _places(
    17, 19, 21, 36, 39, 27, 29, 30, 33, 31, 48, 50, 51, 57, 8, 6, 4, 2, 0,
    (37, 38, 40, 41), (36, 31, 3), (39, 31), (48, 5), (57, 8), (36, 1),  # eye, cheeks and chin
    {19: 2.2, 37: -1.2}, {27: 1.8, 33: -0.8},  # forehead
)
PLACES_BETWEEN = _places(
    18, 20, 28, 32, 49, 58, 7, 5, 3, 1,
    (19, 37), (21, 39), (21, 22), (36, 17, 0), {17: 1.8, 36: -0.8}, {21: 2, 39: -1},  # round the brow
    (39, 28), (29, 31), (41, 31), (33, 51), (31, 48), (48, 3), (31, 2, 48), (58, 7),  # nose, cheek and mouth
)
OUTER_PLACES = _places(
    {0: 1.3, 36: -0.3}, {1: 1.3, 31: -0.3},  # ear
    {3: 1.3, 48: -0.3}, {5: 1.4, 48: -0.4}, {8: 1.5, 57: -0.5},  # below the jaw
    {27: 2.4, 33: -1.4}, {19: 3.6, 37: -2.6}, {17: 1.8, 31: -0.8, 0: 0.4, 36: -0.4},  # hairline
)
# fmt: on
