"""Descriptors of LFW's images by scikit-image and OpenCV: extractors.py lbp|hog|sift MANIFEST OUTPUT.npy"""

import csv
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from joblib import Parallel, delayed

CELL_OF_PIXEL = np.arange(150)[:, None] // 10 * 12 + np.arange(120) // 10
GRID = [(x, y) for y in range(5, 55, 11) for x in range(8, 51, 17)]  # the 3 x 5 grid of a 51 x 55 frame


def plain_lbp(image: np.ndarray) -> np.ndarray:
    from skimage.feature import local_binary_pattern

    codes = local_binary_pattern(np.pad(image[50:200, 65:185], 2, "edge"), 8, 2, "nri_uniform")[2:-2, 2:-2]
    counts = np.bincount((CELL_OF_PIXEL * 59 + codes.astype(int)).ravel(), minlength=180 * 59)
    return np.sqrt(counts / 100)


def plain_hog(image: np.ndarray) -> np.ndarray:
    from skimage.feature import hog

    return hog(image[61:189, 61:189], 9, (8, 8), (2, 2))


def plain_sift(image: np.ndarray) -> np.ndarray:
    sift, keypoints = sift_at_grid()
    return sift.compute(image[97:152, 99:150], keypoints)[1].ravel()


@cache
def sift_at_grid() -> tuple:
    return cv2.SIFT.create(), [cv2.KeyPoint(x, y, 4 / 1.5, 0) for x, y in GRID]


def describe_files(describe: Callable, files: list[str]) -> np.ndarray:
    return np.array([describe(cv2.imread(file, cv2.IMREAD_GRAYSCALE)) for file in files], np.float32)


# scikit-image holds the interpreter lock, and OpenCV frees it.
LOOPS = {"lbp": (plain_lbp, "loky"), "hog": (plain_hog, "loky"), "sift": (plain_sift, "threading")}


def extract(name: str, files: list[str], output: Path, spread: bool = True) -> np.ndarray:
    """On all cores if `spread`; else in a plain loop, where the library may use threads of its own."""
    describe, backend = LOOPS[name]
    if spread:
        cv2.setNumThreads(1)
    blocks = (delayed(describe_files)(describe, files[at : at + 50]) for at in range(0, len(files), 50))
    np.save(output, features := np.concatenate(Parallel(-1 if spread else 1, backend)(blocks)))
    return features


if __name__ == "__main__":
    from benchmarks.peers import extractors  # by its own name, which worker processes can import

    with Path(sys.argv[2]).open(newline="") as manifest:
        extractors.extract(sys.argv[1], [row["path"] for row in csv.DictReader(manifest)], Path(sys.argv[3]))
