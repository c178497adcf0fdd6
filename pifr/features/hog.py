"""Histograms of oriented gradients (Dalal and Triggs 2005), binned and normalised as scikit-image does."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated

import numpy as np
from numba import njit
from pydantic import Field

from pifr.arrays import Array, Floats, Pixels
from pifr.features.extractor import Length
from pifr.features.patches import CellHistograms, cut_patches

_CLIP = 0.2
_EPSILON = 1e-5


@dataclass
class Hog(CellHistograms):
    """Unsigned gradient histograms, normalised by L2-Hys in overlapping groups of `group` x `group` cells.

    A block is one group of the grid, or all the groups of one landmark's patch.
    """

    cell: Length = 10
    orientations: Annotated[int, Field(ge=2, le=180)] = 9
    group: Annotated[int, Field(ge=1, le=8)] = 2

    def settle(self, frame: str, size: tuple[int, int]) -> None:
        self.require_cells(self.group, size)

    def describe(self, frame: Pixels, points: Floats | None) -> Floats:
        windows = cut_patches(frame, points, self.patch) if self.needs_points else frame[None].copy()
        count, height, width = windows.shape
        cells = np.zeros((count, height // self.cell, width // self.cell, self.orientations), np.float32)
        _accumulate(windows, self.cell, _bin_of_gradient(self.orientations), cells)
        groups = np.lib.stride_tricks.sliding_window_view(cells, (self.group, self.group), axis=(1, 2))
        groups = groups.transpose(0, 1, 2, 4, 5, 3).reshape(-1, self.group**2 * self.orientations)
        groups = _unit(np.minimum(_unit(groups / self.cell**2), _CLIP))
        return groups.reshape(count, -1) if self.needs_points else groups


def _unit(rows: Floats) -> Floats:
    return rows / np.sqrt(np.vecdot(rows, rows) + _EPSILON**2)[:, None]


@cache
def _bin_of_gradient(orientations: int) -> Pixels:
    """Differences of 8-bit pixels are few enough to look their direction up, by [255 + down, 255 + across]."""
    steps = np.arange(-255, 256)
    degrees = np.degrees(np.arctan2(steps[:, None], steps)) % 180
    return (degrees * orientations // 180).astype(np.uint8)


@njit(cache=True, nogil=True)
def _accumulate(windows: Array, cell: int, bin_of_gradient: Array, cells: Array) -> None:
    count, height, width = windows.shape
    for window in range(count):
        for y in range(cells.shape[1] * cell):
            inside = 0 < y < height - 1
            above, line, below = windows[window, y - inside], windows[window, y], windows[window, y + inside]
            histograms = cells[window, y // cell]
            for column in range(cells.shape[2]):
                for x in range(column * cell, (column + 1) * cell):
                    down = np.int64(below[x]) - np.int64(above[x])
                    across = np.int64(line[x + 1]) - np.int64(line[x - 1]) if 0 < x < width - 1 else np.int64(0)
                    strength = np.sqrt(np.float32(down * down + across * across))
                    histograms[column, bin_of_gradient[255 + down, 255 + across]] += strength
