"""Histograms of uniform local binary patterns (Ojala, Pietikäinen and Mäenpää 2002; Ahonen et al. 2006)."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field

from pifr.arrays import Array, Floats, Ints, Pixels
from pifr.features.extractors.patches import CellHistograms, cut_patches
from pifr.numerics.compiled import kernel

BINS = 59
_WEIGHT_UNIT = 1 << 20  # whole-number weights make a neighbour that equals the centre compare as equal


def _as_list(radii: object) -> object:
    return radii.split(",") if isinstance(radii, str) else [radii] if isinstance(radii, int) else radii


Radii = Annotated[tuple[Annotated[int, Field(ge=1, le=32)], ...], Field(min_length=1), BeforeValidator(_as_list)]


@dataclass
class Lbp(CellHistograms):
    """The share of each pattern of 8 neighbours in each cell, at each of `radii`, square-rooted if `root`.

    A block is one cell of the grid, or all the cells of one landmark's patch.
    """

    radii: Radii = (2,)
    root: bool = True

    def settle(self, frame: str, size: tuple[int, int]) -> None:
        self.require_cells(1, size)

    def describe(self, frame: Pixels, points: Floats | None = None) -> Floats:
        return self.describe_all(frame[None], None if points is None else points[None])[0]

    def describe_all(self, frames: Pixels, points: Floats | None = None) -> Floats:
        margin = max(self.radii)
        if points is not None and self.needs_points:
            side = self.patch + 2 * margin
            windows = np.array([cut_patches(*pair, side) for pair in zip(frames, points, strict=True)])
        else:
            windows = np.pad(frames[:, None], [(0, 0), (0, 0), (margin, margin), (margin, margin)], "edge")
        _, count, height, width = windows.shape
        rows, columns = (height - 2 * margin) // self.cell, (width - 2 * margin) // self.cell
        shares = np.empty((len(frames), count, rows, columns, len(self.radii), BINS), np.float32)
        offsets, weights = (
            np.array(part) for part in zip(*(_taps(radius, width) for radius in self.radii), strict=True)
        )
        _describe(np.ascontiguousarray(windows), offsets, weights, margin, self.cell, self.root, _BIN_OF_CODE, shares)
        return shares.reshape(len(frames), count if self.needs_points else rows * columns, -1)


def _uniform_bins() -> Pixels:
    """The 58 codes with at most two changes round the circle get a bin each, in order; the rest share the last."""
    codes = np.arange(256, dtype=np.uint8)
    uniform = np.bitwise_count(codes ^ (codes >> 1 | codes << 7)) <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, BINS - 1).astype(np.uint8)


_BIN_OF_CODE = _uniform_bins()


@cache
def _taps(radius: int, width: int) -> tuple[Ints, Ints]:
    """(8, 4) offsets in a flattened image, and their bilinear weights, anticlockwise from the right.

    A neighbour on an axis is its first tap alone. On a diagonal, the middle two taps have one weight.
    """
    angles = np.arange(8) * np.pi / 4
    x, y = np.round(radius * np.cos(angles), 9), np.round(-radius * np.sin(angles), 9)
    columns, rows = np.stack([np.floor(x), np.ceil(x)], 1), np.stack([np.floor(y), np.ceil(y)], 1)
    across, down = np.stack([1 - x % 1, x % 1], 1), np.stack([1 - y % 1, y % 1], 1)
    offsets = rows[:, :, None] * width + columns[:, None, :]
    weights = np.rint(down[:, :, None] * across[:, None, :] * _WEIGHT_UNIT)
    for mirrored in (offsets, weights):
        mirrored[[1, 5]] = mirrored[[1, 5], ::-1]
    return offsets.reshape(8, 4).astype(np.int64), weights.reshape(8, 4).astype(np.int32)


@kernel(error_model="numpy")
def _describe(
    windows: Array,
    offsets: Array,
    weights: Array,
    margin: int,
    cell: int,
    root: bool,
    bin_of_code: Array,
    shares: Array,
) -> None:
    codes, area = np.empty(windows.shape[1:], np.uint8), np.float32(cell * cell)
    for frame in range(len(windows)):
        values = shares[frame].reshape(-1)
        for i in range(len(values)):
            values[i] = 0
        for scale in range(len(offsets)):
            _compare(windows[frame].reshape(-1), offsets[scale], weights[scale], codes.reshape(-1))
            _count(codes, margin, cell, bin_of_code, scale, shares[frame])
        for i in range(len(values)):
            values[i] = np.sqrt(values[i] / area) if root else values[i] / area


@kernel()
def _compare(pixels: Array, offsets: Array, weights: Array, codes: Array) -> None:
    """One long run over the flattened windows vectorises well. It leaves nonsense only in their margins."""
    start = offsets.max()
    stop = len(pixels) - start
    centre, out = pixels[start:stop], codes[start:stop]
    for i in range(len(out)):
        out[i] = 0
    for bit in range(8):
        a, b = pixels[start + offsets[bit, 0] :], pixels[start + offsets[bit, 1] :]
        c, d = pixels[start + offsets[bit, 2] :], pixels[start + offsets[bit, 3] :]
        wa, wb, wd, flag = weights[bit, 0], weights[bit, 1], weights[bit, 3], np.uint8(1 << bit)
        if bit % 2 == 0:
            for i in range(len(centre)):
                out[i] |= flag if a[i] >= centre[i] else np.uint8(0)
        else:
            for i in range(len(centre)):
                own = np.int32(centre[i])
                excess = wa * (a[i] - own) + wb * (b[i] + np.int32(c[i]) - 2 * own) + wd * (d[i] - own)
                out[i] |= flag if np.int32(excess) >= 0 else np.uint8(0)


@kernel()
def _count(codes: Array, margin: int, cell: int, bin_of_code: Array, scale: int, counts: Array) -> None:
    windows, rows, columns, scales, _ = counts.shape
    # Unsigned indices spare Numba its test for negative ones.
    flat, step, stride = counts.reshape(-1), np.uint64(cell), np.uint64(scales * BINS)
    for window in range(windows):
        for y in range(rows * cell):
            line = codes[window, margin + y]
            first = np.uint64(((window * rows + y // cell) * columns * scales + scale) * BINS)
            # Neighbours often share a bin; going from cell to cell keeps each addition from waiting for the last.
            for x in range(cell):
                pixel, histogram = np.uint64(margin + x), first
                for _ in range(columns):
                    flat[histogram + bin_of_code[line[pixel]]] += np.float32(1)
                    pixel += step
                    histogram += stride
