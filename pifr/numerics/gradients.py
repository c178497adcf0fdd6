"""Histograms of oriented gradients (Dalal and Triggs 2005), binned and normalised as scikit-image does."""

from functools import cache

import numpy as np

from pifr.arrays import Array, Floats, Pixels
from pifr.numerics.compiled import kernel

_CLIP = 0.2
_EPSILON = 1e-5


def gradient_histograms(windows: Pixels, cell: int, orientations: int = 9, group: int = 2) -> Floats:
    """(windows, groups, values) for (windows, height, width) pixels: overlapping groups of cells, under L2-Hys."""
    count, height, width = windows.shape
    cells = np.zeros((count, height // cell, width // cell, orientations), np.float32)
    _accumulate(windows, cell, _bin_of_gradient(orientations), cells)
    groups = np.lib.stride_tricks.sliding_window_view(cells, (group, group), axis=(1, 2))
    groups = groups.transpose(0, 1, 2, 4, 5, 3).reshape(-1, group**2 * orientations)
    return _unit(np.minimum(_unit(groups / cell**2), _CLIP)).reshape(count, -1, groups.shape[1])


def _unit(rows: Floats) -> Floats:
    return rows / np.sqrt(np.vecdot(rows, rows) + _EPSILON**2)[:, None]


@cache
def _bin_of_gradient(orientations: int) -> Pixels:
    """Differences of 8-bit pixels are few enough to look their direction up, by [255 + down, 255 + across]."""
    steps = np.arange(-255, 256)
    degrees = np.degrees(np.arctan2(steps[:, None], steps)) % 180
    return (degrees * orientations // 180).astype(np.uint8)


@kernel()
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
