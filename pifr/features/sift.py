"""Upright SIFT descriptors (Lowe 2004) of one fixed size, at given places.

They equal OpenCV's for keypoints of angle 0, octave 0 and size `cell` / 1.5, except that they have unit length and are
not rounded to bytes, and that their centres are not rounded to whole pixels.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import cv2
import numpy as np
from numba import njit
from pydantic import Field

from pifr.arrays import Array, Floats, Pixels
from pifr.features.extractor import Extractor
from pifr.features.recipe import Size
from pifr.landmarks.template import FIDUCIALS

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
        x, y = ((np.arange(n) + 0.5) * side / n - 0.5 for n, side in zip(self.grid, frame.shape[::-1], strict=True))
        return self.describe_at(frame, np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2))

    def describe_at(self, frame: Pixels, centres: Floats) -> Floats:
        """(n, 128) descriptors, which are all zero where there is no gradient."""
        smooth: Array = frame.astype(np.float32)
        if self.blur > _CAMERA_BLUR:
            smooth = cv2.GaussianBlur(smooth, (0, 0), (self.blur**2 - _CAMERA_BLUR**2) ** 0.5)
        descriptors = np.zeros((len(centres), 128), np.float32)
        if min(frame.shape) > 2:
            across, up = smooth[1:-1, 2:] - smooth[1:-1, :-2], smooth[:-2, 1:-1] - smooth[2:, 1:-1]
            strength, angle = cv2.cartToPolar(across, up)
            _describe(strength, angle, centres.astype(float) - 1, float(self.cell), self.root, descriptors)
        return descriptors


@njit(cache=True, nogil=True, fastmath=True)
def _describe(strength: Array, angle: Array, centres: Array, cell: float, root: bool, descriptors: Array) -> None:
    height, width = strength.shape
    # A rim of cells, and directions 8 and 9 for 0 and 1, spare the inner loop every test.
    bins = np.empty((6, 6, 10), np.float32)
    line = np.empty((6, 10), np.float32)
    cells, lower, upper = np.empty(width, np.uint64), np.empty(width, np.float32), np.empty(width, np.float32)
    one = np.uint64(1)
    for place in range(len(centres)):
        x0, y0 = centres[place, 0], centres[place, 1]
        left, right = max(0, int(np.floor(x0 - 2.5 * cell)) + 1), min(width, int(np.ceil(x0 + 2.5 * cell)))
        for x in range(left, right):
            cells[x], lower[x], upper[x] = _shares((x - x0) / cell)
        bins.fill(0)
        for y in range(max(0, int(np.floor(y0 - 2.5 * cell)) + 1), min(height, int(np.ceil(y0 + 2.5 * cell)))):
            line.fill(0)
            for x in range(left, right):
                turn = angle[y, x] * np.float32(4 / np.pi)
                direction, column = np.uint64(turn), cells[x]
                second = strength[y, x] * (turn - np.float32(direction))
                first = strength[y, x] - second
                line[column, direction] += lower[x] * first
                line[column, direction + one] += lower[x] * second
                line[column + one, direction] += upper[x] * first
                line[column + one, direction + one] += upper[x] * second
            row, above, below = _shares((y - y0) / cell)
            for i in range(1, 5):
                for k in range(10):
                    bins[row, i, k] += above * line[i, k]
                    bins[row + 1, i, k] += below * line[i, k]
        out = descriptors[place]
        for i in range(128):
            histogram, k = bins[1 + i // 32, 1 + i // 8 % 4], i % 8
            out[i] = histogram[k] + (histogram[k + 8] if k < 2 else 0)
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
