"""Writing a set of pairs as a pack."""

import logging
from pathlib import Path

import cv2
import numpy as np

from pifr.benchmark.crops import Crops
from pifr.benchmark.pairs import PairSet
from pifr.io.pack_files import write_pack
from pifr.landmarks.alignment import FIVE_POINT_SIZE
from pifr.metrics.community import consecutive_folds
from pifr.parallel import parallel_map, row_blocks

logger = logging.getLogger(__name__)

_TASK_CROPS = 64


def write_as_pack(one: PairSet, output: Path) -> int:
    """Returns the number of pairs. The crops are PNG files, so the pack gives the very figures that the set does."""
    pairs = one.folded_pairs().sort_values("fold", kind="stable")
    if not np.array_equal(pairs["fold"] - 1, consecutive_folds(len(pairs))):
        logger.warning("A pack's folds are ten equal runs of its pairs, so they differ from those of %s.", one.name)
    distinct = one.crops(FIVE_POINT_SIZE).distinct
    tasks = [distinct.crops[span] for span in row_blocks(len(distinct.firsts), _TASK_CROPS)]
    images = [image for block in parallel_map(_encoded, tasks, "crops") for image in block]
    rows = distinct.rows[pairs[["first", "second"]].to_numpy().ravel()]
    write_pack(output, [images[row] for row in rows], pairs["same"].to_numpy())
    for remark in one.remarks(with_images=True):
        logger.info("%s", remark)
    return len(pairs)


def _encoded(crops: Crops) -> list[bytes]:
    frames = crops.cut(FIVE_POINT_SIZE)
    return [cv2.imencode(".png", cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))[1].tobytes() for frame in frames]
