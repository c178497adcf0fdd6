"""Finding the images that are copies of each other, even after one was resized or compressed again.

Likeness is the correlation of small, high-passed thumbnails. It cannot prove that two files are one photograph, since
neighbouring views of a round object look as alike as copies do.
"""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress

import cv2
import numpy as np

from pifr.arrays import Floats, Ints
from pifr.errors import InputError
from pifr.images import File, digest, load_image, read_file
from pifr.io import artifacts
from pifr.io.files import cache_folder
from pifr.parallel import parallel_map, row_blocks

# A copy at 60% of the size, or at JPEG quality 20, stays above 0.987. Other photographs of a face rarely reach 0.98.
MIN_LIKENESS = 0.98
_SIDE = 32
_BLUR = 1.5  # what a blur of this many thumbnail pixels leaves is lighting and backdrop, which many images share
_COARSE_SIDE = 8
_FILES_PER_TASK, _ROWS_PER_TASK = 64, 256


def look_alikes(files: Sequence[File]) -> Ints:
    """The pairs of files that look alike, as (pairs, 2) positions with the lower first.

    A file that is absent, blank or no image looks like nothing. The answer is cached by the files' content.
    """
    digests = list(map(_digest, files))
    if not any(digests):
        return np.empty((0, 2), np.int32)
    code = map(_digest, [__file__, load_image.__code__.co_filename])
    key = hashlib.sha256(" ".join([*code, *digests]).encode()).hexdigest()[:32]
    entry = cache_folder() / "look-alikes" / f"{key}.npz"
    with suppress(InputError):
        return artifacts.read(entry, "look-alikes")["pairs"]
    pairs = alike_rows(thumbnails(files))
    with suppress(OSError), artifacts.writing(entry, "look-alikes") as writer:  # the stage commands need no cache
        writer.add("pairs", pairs)
    return pairs


def thumbnails(files: Sequence[File]) -> Floats:
    """(files, values), each row of unit length, or zero where there is nothing to see."""
    rows = np.zeros((len(files), _SIDE * _SIDE), np.float32)

    def fill(block: slice) -> None:
        for row, file in zip(rows[block], files[block], strict=True):
            with suppress(InputError):
                small = cv2.resize(load_image(file), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
                detail = (small - cv2.GaussianBlur(small, (0, 0), _BLUR)).ravel()
                if (length := np.linalg.norm(detail)) > 1:
                    row[:] = detail / length

    list(parallel_map(fill, row_blocks(len(files), _FILES_PER_TASK), "Looking for copies"))
    return rows


def alike_rows(rows: Floats) -> Ints:
    """The pairs of `thumbnails` that correlate by `MIN_LIKENESS`, as (pairs, 2) positions with the lower first."""
    visible = np.flatnonzero(rows.any(axis=1))
    cell = _SIDE // _COARSE_SIDE
    # An orthogonal projection never lengthens a difference, so a look at the cells' sums rules out most pairs safely.
    cells = rows.reshape(-1, _COARSE_SIDE, cell, _COARSE_SIDE, cell).sum(axis=(2, 4)) / cell
    coarse = cells[visible].reshape(-1, _COARSE_SIDE**2)
    halves = (coarse**2).sum(axis=1) / 2

    def pairs_from(block: slice) -> Ints:
        products = coarse[block] @ coarse[block.start :].T - halves[block.start :]
        near = np.triu(products >= halves[block, None] - (1 - MIN_LIKENESS), 1)
        firsts, seconds = (visible[block.start + np.flatnonzero(near.any(axis=axis))] for axis in (1, 0))
        first, second = np.nonzero((rows[firsts] @ rows[seconds].T >= MIN_LIKENESS) & (firsts[:, None] < seconds))
        return np.column_stack([firsts[first], seconds[second]]).astype(np.int32)

    found = parallel_map(pairs_from, row_blocks(len(visible), _ROWS_PER_TASK))
    return np.concatenate([np.empty((0, 2), np.int32), *found])


def _digest(file: File) -> str:
    try:
        return digest(read_file(file)) if os.access(file, os.R_OK) else ""  # embeddings often come without images
    except InputError:
        return ""
