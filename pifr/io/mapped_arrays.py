"""Reading parts of arrays that are mapped from a file, without the file piling up in the process's memory."""

import mmap
import zlib

import numpy as np
from numpy.lib.array_utils import byte_bounds

from pifr.arrays import Array, Ints

_WINDOW_BYTES = 32 << 20
_MARGIN_BYTES = 2 << 20  # reading one page may map its neighbours, up to a huge page


def take_rows(array: Array, rows: Ints) -> Array:
    """`array[rows]`. A mapped array is read a window at a time, and each window's pages are then handed back."""
    mapping = _mapping_of(array)
    if mapping is None or not len(rows):
        return array[rows]
    origin = byte_bounds(np.frombuffer(mapping, np.uint8))[0]

    def take(some: Ints) -> Array:
        taken = array[some]
        start, stop = byte_bounds(array[some.min() : some.max() + 1])
        _release(mapping, start - origin, stop - origin)
        return taken

    rows = np.where(rows < 0, rows + len(array), rows).astype(np.int64)
    windows = rows * array.strides[0] // _WINDOW_BYTES
    order = np.argsort(windows, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(windows[order])) + 1)
    if len(groups) == 1:
        return take(rows)
    gathered = np.empty((len(rows), *array.shape[1:]), array.dtype)
    for positions in groups:
        gathered[positions] = take(rows[positions])
    return gathered


def checksum(mapping: mmap.mmap, span: range) -> int:
    """The CRC-32 of these bytes."""
    crc = 0
    with memoryview(mapping) as view:
        for start in span[::_WINDOW_BYTES]:
            crc = zlib.crc32(view[start : min(start + _WINDOW_BYTES, span.stop)], crc)
            _release(mapping, start, start + _WINDOW_BYTES)
    return crc


def _mapping_of(array: Array) -> mmap.mmap | None:
    base: object = array
    while isinstance(base, np.ndarray):
        base = base.base
    # Releasing a copy-on-write mapping would lose its changes.
    return base if isinstance(base, mmap.mmap) and memoryview(base).readonly else None


def _release(mapping: mmap.mmap, start: int, stop: int) -> None:
    """The pages stay in the system's file cache, so reading them again costs no disk access."""
    if hasattr(mmap, "MADV_DONTNEED"):
        start = max(start // _MARGIN_BYTES - 1, 0) * _MARGIN_BYTES
        mapping.madvise(mmap.MADV_DONTNEED, start, min(stop + _MARGIN_BYTES, len(mapping)) - start)
