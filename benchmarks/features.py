"""LBP, HOG and SIFT from image files to a saved array, against scikit-image and OpenCV, with all cores for both.

    python benchmarks/features.py LFW_FOLDER [--images N]... [--workers N]

Each side is warm: modules are imported, kernels compiled and workers started. Decoding costs both sides about the same,
so the last column also compares the descriptors alone, on one core. Exits 1 if the answers disagree.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import click
import cv2
import numpy as np
from skimage.feature import hog, local_binary_pattern
from tabulate import tabulate
from timing import timed

from pifr.arrays import Floats, Pixels
from pifr.datasets.dataset import Dataset
from pifr.datasets.registry import open_dataset
from pifr.features.frames import cut_frames
from pifr.features.recipe import Recipe
from pifr.features.stage import build_extractor, complete, extract_features
from pifr.parallel import parallel_map, row_blocks, worker_count, workers

CELL_OF_PIXEL = np.arange(150)[:, None] // 10 * 12 + np.arange(120) // 10
KEYPOINTS = [(x, y) for y in range(5, 55, 11) for x in range(8, 51, 17)]  # the 3 x 5 grid of a 51 x 55 frame
MIN_COSINE = 0.99


def plain_lbp(image: Pixels) -> Floats:
    codes = local_binary_pattern(np.pad(image[50:200, 65:185], 2, "edge"), 8, 2, "nri_uniform")[2:-2, 2:-2]
    counts = np.bincount((CELL_OF_PIXEL * 59 + codes.astype(int)).ravel(), minlength=180 * 59)
    return np.sqrt(counts / 100)


def plain_hog(image: Pixels) -> Floats:
    return hog(image[61:189, 61:189], 9, (8, 8), (2, 2))


def plain_sift(image: Pixels) -> Floats:
    keypoints = [cv2.KeyPoint(x, y, 4 / 1.5, 0) for x, y in KEYPOINTS]
    descriptors = cv2.SIFT.create().compute(image[97:152, 99:150], keypoints)[1]
    return descriptors.ravel() / 512


CASES = [
    ("LBP, 120 x 150", "scikit-image", plain_lbp, Recipe(extractor="lbp", crop=(120, 150))),
    ("HOG, 128 x 128", "scikit-image", plain_hog, Recipe(extractor="hog", crop=(128, 128), parameters={"cell": 8})),
    ("SIFT, 15 points", "OpenCV", plain_sift, Recipe(extractor="sift", crop=(51, 55))),
]


def describe_files(describe, paths: list[Path]) -> Floats:
    return np.array([describe(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)) for path in paths], np.float32)


def run_peer(describe, dataset: Dataset, output: Path) -> Floats:
    paths = dataset.paths()
    blocks = [paths[rows] for rows in row_blocks(len(paths), 64)]
    # OpenCV frees the interpreter lock, and is faster in threads.
    found = parallel_map(partial(describe_files, describe), blocks, processes=describe is not plain_sift)
    features = np.concatenate(list(found))
    np.save(output, features)
    return features


def ratio_in_memory(describe, dataset: Dataset, recipe: Recipe) -> float:
    paths, extractor = dataset.paths()[:100], build_extractor(complete(recipe))
    images = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths]
    frames = list(cut_frames(paths, None, complete(recipe), extractor))
    _, ours = timed(lambda: [extractor.describe(*frame) for frame in frames], 3)
    _, theirs = timed(lambda: list(map(describe, images)), 3)
    return theirs / ours


def median_cosine(ours: Floats, theirs: Floats, recipe: Recipe) -> float:
    if recipe.extractor == "lbp":  # the two number the patterns differently
        ours, theirs = (np.sort(side.reshape(len(side), -1, 59)).reshape(len(side), -1) for side in (ours, theirs))
    return float(np.median(np.vecdot(ours, theirs) / np.sqrt(np.vecdot(ours, ours) * np.vecdot(theirs, theirs))))


@click.command(help=__doc__)
@click.argument("root", type=click.Path(exists=True, path_type=Path))
@click.option("--images", multiple=True, type=int, default=(200, 4000))
@click.option("--workers", "count", type=int)
def main(root: Path, images: tuple[int, ...], count: int | None) -> None:
    lfw, rows = open_dataset("lfw", root), []
    with tempfile.TemporaryDirectory() as scratch, workers(count):
        for size in images:
            dataset = lfw.subset(lfw.samples["id"][:size])
            for work, peer, describe, recipe in CASES:
                ours, our_time = timed(partial(extract_features, dataset, recipe, Path(scratch, "ours.npz")), 2)
                theirs, their_time = timed(partial(run_peer, describe, dataset, Path(scratch, "theirs.npy")), 2)
                cosine = median_cosine(ours.features[:200], theirs[:200], recipe)
                alone = ratio_in_memory(describe, dataset, recipe)
                rows.append((work, len(theirs), peer, cosine, their_time, our_time, their_time / our_time, alone))
        headers = ["work", "images", "peer", "median cosine", "peer (s)", "pifr (s)", "ratio", "ratio in memory"]
        print(tabulate(rows, headers, floatfmt=["", "", "", ".5f", ".3f", ".3f", ".1f", ".1f"]))
        print(f"{worker_count()} workers")
    sys.exit(any(not row[3] >= MIN_COSINE for row in rows))


if __name__ == "__main__":
    main()
