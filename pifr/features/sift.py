"""Upright SIFT descriptors (Lowe 2004) of one fixed size, at given places.

They equal OpenCV's for keypoints of angle 0, octave 0 and size `cell` / 1.5, except that they have unit length and are
not rounded to bytes, and that their centres are not rounded to whole pixels.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, ClassVar, Literal

import cv2
import numpy as np
from numba import njit
from pydantic import Field

from pifr.arrays import Array, Floats, Pixels
from pifr.features.extractor import Extractor
from pifr.features.recipe import Size
from pifr.numerics.face_template import FIDUCIALS

_CAMERA_BLUR = 0.5  # what an image is taken to have already
_CLIP = 0.2


@dataclass
class Sift(Extractor):
    """One block of 4 x 4 cells x 8 directions per place; RootSIFT if `root`.

    The places are 15 fiducial points, by default in an aligned frame, or else a `grid` of (columns, rows).
    """

    sizes: ClassVar[Mapping[str, tuple[int, int]]] = dict.fromkeys(("whole", "box", "aligned"), (50, 60))

    at: Literal["grid", "landmarks"] | None = None
    grid: Size = (3, 5)
    cell: Annotated[float, Field(ge=1, le=128)] = 4.0
    blur: Annotated[float, Field(ge=_CAMERA_BLUR, le=32)] = 1.6
    root: bool = False

    @property
    def needs_points(self) -> bool:
        return self.at == "landmarks"

    def settle(self, frame: str, size: tuple[int, int]) -> None:
        self.at = self.at or ("landmarks" if frame in ("aligned", "five-point") else "grid")

    def describe(self, frame: Pixels, points: Floats | None) -> Floats:
        if points is not None and self.needs_points:
            return self.describe_at(frame, points[FIDUCIALS])
        return self.describe_at(frame, _grid_centres(self.grid, frame.shape[::-1]))

    def describe_at(self, frame: Pixels, centres: Floats) -> Floats:
        """(n, 128) descriptors, which are all zero where there is no gradient."""
        smooth: Array = frame.astype(np.float32)
        if self.blur > _CAMERA_BLUR:
            smooth = cv2.GaussianBlur(smooth, (0, 0), (self.blur**2 - _CAMERA_BLUR**2) ** 0.5)
        descriptors = np.zeros((len(centres), 128), np.float32)
        if min(frame.shape) > 2:
            across, up = smooth[1:-1, 2:] - smooth[1:-1, :-2], smooth[:-2, 1:-1] - smooth[2:, 1:-1]
            strength, angle = cv2.cartToPolar(across, up)
            _describe(
                _by_direction(strength, angle), centres.astype(float) - 1, float(self.cell), self.root, descriptors
            )
        return descriptors


@cache
def _grid_centres(grid: tuple[int, int], size: tuple[int, int]) -> Floats:
    x, y = ((np.arange(count) + 0.5) * side / count - 0.5 for count, side in zip(grid, size, strict=True))
    return np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)


@njit(cache=True, nogil=True)
def _by_direction(strength: Array, angle: Array) -> Array:
    """(height, width * 8): each pixel's gradient, shared between the two nearest of 8 directions."""
    height, width = strength.shape
    planes = np.zeros((height, width * 8), np.float32)
    for y in range(height):
        for x in range(width):
            turn = angle[y, x] * np.float32(4 / np.pi)
            direction = int(turn)
            second = strength[y, x] * (turn - np.float32(direction))
            planes[y, np.uint64(8 * x + (direction & 7))] = strength[y, x] - second
            planes[y, np.uint64(8 * x + (direction + 1 & 7))] = second
    return planes


@njit(cache=True, nogil=True, fastmath=True)
def _describe(planes: Array, centres: Array, cell: float, root: bool, descriptors: Array) -> None:
    """The Gaussian window and the cells' shares both factor into x and y, so sum down first, and then across."""
    height, width = len(planes), planes.shape[1] // 8
    for place in range(len(centres)):
        x0, y0 = centres[place, 0], centres[place, 1]
        left, right = max(0, int(np.floor(x0 - 2.5 * cell)) + 1), min(width, int(np.ceil(x0 + 2.5 * cell)))
        if left >= right:
            continue
        bands = np.zeros((6, 8 * (right - left)), np.float32)  # the 4 rows of cells, and a rim that is dropped
        for y in range(max(0, int(np.floor(y0 - 2.5 * cell)) + 1), min(height, int(np.ceil(y0 + 2.5 * cell)))):
            row, first, second = _shares((y - y0) / cell)
            line, above, below = planes[y, 8 * left : 8 * right], bands[row], bands[row + 1]
            for i in range(len(line)):
                above[i] += first * line[i]
                below[i] += second * line[i]
        out = descriptors[place]
        for x in range(right - left):
            column, first, second = _shares((left + x - x0) / cell)
            for target, weight in ((column - 1, first), (column, second)):
                if 0 <= target < 4:
                    for row in range(4):
                        for k in range(8):
                            out[np.uint64(32 * row + 8 * target + k)] += weight * bands[row + 1, np.uint64(8 * x + k)]
        _normalise(out, root)


@njit(inline="always")
def _shares(offset: float) -> tuple[int, np.float32, np.float32]:
    """For a pixel so many cells from the centre: the cell before it, and its weights in that cell and the next."""
    cell = min(int(offset + 2.5), 4)
    beyond, window = offset + 2.5 - cell, np.exp(-offset * offset / 8)
    return cell, np.float32(window * (1 - beyond)), np.float32(window * beyond)


@njit(inline="always")
def _normalise(values: Array, root: bool) -> None:
    energy = 0.0
    for value in values:
        energy += value * value
    limit, energy = _CLIP * np.sqrt(energy), 0.0
    for i in range(len(values)):
        value = max(0.0, min(values[i], limit))
        values[i] = np.sqrt(value) if root else value
        energy += values[i] * values[i]
    if energy > 0:
        scale = np.float32(1 / np.sqrt(energy))
        for i in range(len(values)):
            values[i] *= scale
