"""SIFT's arithmetic, from pixels to descriptors, in one call that holds no lock.

Frames are small, so each pass runs over the flattened frame, where it vectorises well, and leaves nonsense in margins
that nothing reads. Unsigned indices spare Numba its test for negative ones.
"""

from functools import cache

import numpy as np
from numpy import float32 as f32
from numpy import uint64

from pifr.arrays import Array, Floats, Ints, Pixels
from pifr.numerics.compiled import kernel

_CLIP = 0.2
# Arctangent on [0, 1], to 1e-5 (Abramowitz and Stegun 4.4.47), in eighths of a turn.
_A1, _A3, _A5, _A7, _A9 = (np.array([0.9998660, -0.3302995, 0.1801410, -0.0851330, 0.0208351]) * 4 / np.pi).astype("f")
# Parts are only called from compiled code, and wrappers for Python would only add to the time of the first run.
# No fastmath: a part would then round one way when just compiled, and another when loaded from the cache.
_part = kernel(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


def sift_descriptors(frames: Pixels, centres: Floats, cell: float, sigma: float, root: bool) -> Floats:
    """(frames, places, 128) for (frames, places, 2) centres, after a Gaussian blur of `sigma`."""
    descriptors, shape = np.zeros((*centres.shape[:2], 128), np.float32), frames[0].shape
    if min(shape) > 2:
        stack, places = np.array(frames, order="C"), np.array(centres, float, order="C")
        _describe_frames(stack, *_blur_plan(sigma, shape), places, float(cell), root, descriptors)
    return descriptors


@cache
def _blur_plan(sigma: float, shape: tuple[int, ...]) -> tuple[Floats, Ints, Ints]:
    """OpenCV's taps for a float image, and the rows and columns of the frame with a mirrored margin."""
    radius = round(8 * sigma + 1) // 2
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / (sigma or 1)) ** 2)
    rows, columns = (np.pad(np.arange(side, dtype=np.uint64), radius, "reflect") for side in shape)
    return (taps / taps.sum()).astype(np.float32), rows, columns


@kernel(error_model="numpy", no_cfunc_wrapper=True)
def _describe_frames(
    frames: Array, taps: Array, rows: Array, columns: Array, centres: Array, cell: float, root: bool, descriptors: Array
) -> None:
    stride, (count, height, width) = len(columns), frames.shape
    padded = np.empty(len(rows) * stride, f32)
    for frame in range(count):
        for y in range(len(rows)):
            line, target = frames[frame, rows[y]], padded[y * stride :]
            for x in range(stride):
                target[x] = line[columns[x]]
        smooth = padded
        for step in (stride, 1):
            smooth = _convolved(smooth, taps, step)
        _pool(_by_direction(smooth, stride, height - 2, width - 2), centres[frame], cell, descriptors[frame])
        for place in range(centres.shape[1]):
            _normalise(descriptors[frame, place], root)


@_part
def _convolved(values: Array, taps: Array, step: int) -> Array:
    radius = len(taps) // 2
    out, middle, tap = np.empty(len(values) - 2 * radius * step, f32), values[radius * step :], taps[radius]
    for i in range(len(out)):
        out[i] = tap * middle[i]
    for k in range(radius):
        before, after, tap = values[k * step :], values[(2 * radius - k) * step :], taps[k]
        for i in range(len(out)):
            out[i] += tap * (before[i] + after[i])
    return out


@_part
def _by_direction(smooth: Array, stride: int, height: int, width: int) -> Array:
    """(height, width * 8): each inner pixel's gradient, shared between the two nearest of 8 directions."""
    count = (height - 1) * stride + width
    strength, turn = np.empty(count, f32), np.empty(count, f32)
    above, left, right, below = smooth[1:], smooth[stride:], smooth[stride + 2 :], smooth[2 * stride + 1 :]
    for i in range(count):
        across, up = right[i] - left[i], above[i] - below[i]
        strength[i] = np.sqrt(across * across + up * up)
        slope = min(abs(across), abs(up)) / (max(abs(across), abs(up)) + f32(1e-20))
        square = slope * slope
        eighths = slope * (_A1 + square * (_A3 + square * (_A5 + square * (_A7 + square * _A9))))
        eighths = f32(2) - eighths if abs(up) > abs(across) else eighths
        eighths = f32(4) - eighths if across < 0 else eighths
        turn[i] = f32(8) - eighths if up < 0 else eighths
    planes = np.zeros((height, width * 8), f32)
    for y in range(height):
        line, strengths, turns = planes[y], strength[y * stride :], turn[y * stride :]
        for x in range(width):
            direction = np.int32(turns[x])
            second = strengths[x] * (turns[x] - f32(direction))
            line[uint64(8 * x + (direction & 7))] = strengths[x] - second
            line[uint64(8 * x + (direction + 1 & 7))] = second
    return planes


@_part
def _pool(planes: Array, centres: Array, cell: float, descriptors: Array) -> None:
    """The Gaussian window and the cells' shares both factor into x and y, so sum down first, and then across."""
    span = int(5 * cell) + 2
    down, across = np.empty((4, span), f32), np.empty((4, span), f32)
    down_ranges, across_ranges = np.empty((4, 2), np.int64), np.empty((4, 2), np.int64)
    band, flat, stride = np.empty(8 * span, f32), planes.reshape(-1), uint64(planes.shape[1])
    for place in range(len(centres)):
        left, width = _shares(centres[place, 0] - 1, cell, planes.shape[1] // 8, across, across_ranges)
        top, _ = _shares(centres[place, 1] - 1, cell, len(planes), down, down_ranges)
        for row in range(4):
            for i in range(8 * width):
                band[i] = 0
            for y in range(down_ranges[row, 0], down_ranges[row, 1]):
                start, weight = uint64(top + y) * stride + uint64(8 * left), down[row, uint64(y)]
                for i in range(uint64(8 * width)):
                    band[i] += weight * flat[start + i]
            for column in range(4):
                s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = f32(0)
                for x in range(across_ranges[column, 0], across_ranges[column, 1]):
                    weight, at = across[column, uint64(x)], uint64(8 * x)
                    s0, s1 = s0 + weight * band[at], s1 + weight * band[at + uint64(1)]
                    s2, s3 = s2 + weight * band[at + uint64(2)], s3 + weight * band[at + uint64(3)]
                    s4, s5 = s4 + weight * band[at + uint64(4)], s5 + weight * band[at + uint64(5)]
                    s6, s7 = s6 + weight * band[at + uint64(6)], s7 + weight * band[at + uint64(7)]
                for k, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
                    descriptors[place, 32 * row + 8 * column + k] = total


@_part
def _shares(centre: float, cell: float, length: int, weights: Array, ranges: Array) -> tuple[int, int]:
    """Along one axis: the first pixel in reach, and how many. Fills in each cell's range of those, and weights."""
    first = int(min(max(0.0, np.floor(centre - 2.5 * cell) + 1), length))
    count = int(min(max(first, np.ceil(centre + 2.5 * cell)), length)) - first
    offset, step = (first - centre) / cell, 1 / cell
    # The window exp(-offset^2 / 8), from pixel to pixel by two products.
    near = min(max(offset, -3.0), 3.0)
    window, factor, change = np.exp(-near * near / 8), np.exp(-step * (2 * near + step) / 8), np.exp(-step * step / 4)
    for i in range(count):
        for number in range(4):
            weights[number, i] = window * max(0.0, 1 - abs(offset + i * step + 1.5 - number))
        window, factor = window * factor, factor * change
    for number in range(4):
        ranges[number, 0] = int(min(max(0.0, np.floor(centre + (number - 2.5) * cell) + 1 - first), count))
        ranges[number, 1] = int(min(max(0.0, np.ceil(centre + (number - 0.5) * cell) - first), count))
    return first, count


@_part
def _normalise(values: Array, root: bool) -> None:
    limit = f32(_CLIP) * _length(values)
    for i in range(128):
        value = max(f32(0), min(values[i], limit))
        values[i] = np.sqrt(value) if root else value
    length = _length(values)
    if length > 0:
        for i in range(128):
            values[i] /= length


@_part
def _length(values: Array) -> float:
    """In four sums, so that no addition waits for the last."""
    a = b = c = d = f32(0)
    for i in range(32):
        a, b = a + values[i] * values[i], b + values[i + 32] * values[i + 32]
        c, d = c + values[i + 64] * values[i + 64], d + values[i + 96] * values[i + 96]
    return np.sqrt((a + b) + (c + d))
