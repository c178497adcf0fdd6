"""Descriptors from LFW's files to a saved array, against scikit-image and OpenCV.

Each peer is a loop over the files, spread over all cores. pifr also hashes each file, and flushes its output to disk.
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from joblib import Parallel, delayed

from benchmarks.harness import Agreement, Row, compare
from benchmarks.inputs import first_images
from pifr.arrays import Floats, Pixels

CELL_OF_PIXEL = np.arange(150)[:, None] // 10 * 12 + np.arange(120) // 10
GRID = [(x, y) for y in range(5, 55, 11) for x in range(8, 51, 17)]  # the 3 x 5 grid of a 51 x 55 frame
SIZES = (300, 13_233)
COMPARED = 200
MIN_COSINE = 0.99


def plain_lbp(image: Pixels) -> Floats:
    from skimage.feature import local_binary_pattern

    codes = local_binary_pattern(np.pad(image[50:200, 65:185], 2, "edge"), 8, 2, "nri_uniform")[2:-2, 2:-2]
    counts = np.bincount((CELL_OF_PIXEL * 59 + codes.astype(int)).ravel(), minlength=180 * 59)
    return np.sqrt(counts / 100)


def plain_hog(image: Pixels) -> Floats:
    from skimage.feature import hog

    return hog(image[61:189, 61:189], 9, (8, 8), (2, 2))


def plain_sift(image: Pixels) -> Floats:
    sift, keypoints = sift_at_grid()
    return sift.compute(image[97:152, 99:150], keypoints)[1].ravel()


@cache
def sift_at_grid() -> tuple:
    return cv2.SIFT.create(), [cv2.KeyPoint(x, y, 4 / 1.5, 0) for x, y in GRID]


def describe_files(describe: Callable, files: list[str]) -> Floats:
    return np.array([describe(cv2.imread(file, cv2.IMREAD_GRAYSCALE)) for file in files], np.float32)


def peer(describe: Callable, backend: str | None, count: int, folder: Path) -> Callable[[], Floats]:
    files = first_images("lfw", count).files()
    if backend:
        cv2.setNumThreads(1)

    def work(files: list[str] = files) -> Floats:
        pool = Parallel(-1 if backend else 1, backend)
        blocks = pool(delayed(describe_files)(describe, files[at : at + 50]) for at in range(0, len(files), 50))
        np.save(folder / "theirs.npy", features := np.concatenate(blocks))
        return features[:COMPARED].copy()

    work(files[:200])
    return work


def ours(recipe: dict, count: int, folder: Path) -> Callable:
    from pifr.features.recipe import Recipe
    from pifr.features.stage import extract_features

    dataset = first_images("lfw", count)
    extract_features(first_images("lfw", 200), Recipe(**recipe), folder / "ours.npz")
    return partial(extract_features, dataset, Recipe(**recipe), folder / "ours.npz")


def agree(made, theirs: Floats) -> Agreement:
    features = made.features[:COMPARED]
    if made.recipe.extractor == "lbp":  # the two number the patterns differently
        features, theirs = (
            np.sort(side.reshape(COMPARED, -1, 59)).reshape(COMPARED, -1) for side in (features, theirs)
        )
    cosines = np.vecdot(features, theirs) / np.linalg.norm(features, axis=1) / np.linalg.norm(theirs, axis=1)
    return Agreement(bool(cosines.min() >= MIN_COSINE), f"least cosine {cosines.min():.4f}")


def rows() -> Iterator[Row]:
    lbp = {"extractor": "lbp", "crop": "120x150"}
    hog = {"extractor": "hog", "crop": "128x128", "parameters": {"cell": 8}}
    sift = {"extractor": "sift", "crop": "51x55"}
    # scikit-image holds the interpreter lock, and OpenCV frees it.
    cases = [
        ("LBP", lbp, "scikit-image, in processes", plain_lbp, "loky", 10),
        ("HOG", hog, "scikit-image, in processes", plain_hog, "loky", 3),
        ("SIFT at 15 points", sift, "OpenCV, a plain loop", plain_sift, None, 2),
        ("SIFT at 15 points", sift, "OpenCV, in threads", plain_sift, "threading", 2),
    ]
    with tempfile.TemporaryDirectory() as scratch:
        for work, recipe, name, describe, backend, target in cases:
            for count in SIZES:
                sides = (
                    partial(ours, recipe, count, Path(scratch)),
                    partial(peer, describe, backend, count, Path(scratch)),
                )
                repeats = 1 if backend == "loky" and count > 1000 else 3
                yield compare(work, f"{count:,} files", sides[0], {name: sides[1]}, agree, target, repeats)
