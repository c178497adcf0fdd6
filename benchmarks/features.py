"""Descriptors from LFW's files to a saved array, against scikit-image and OpenCV, with libraries already imported.

pifr also hashes each file, and flushes its output to disk.
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from uuid import uuid4

import numpy as np

from benchmarks.harness import Agreement, Row, compare
from benchmarks.inputs import first_images
from pifr.arrays import Floats
from pifr.features.recipe import Recipe
from pifr.features.stage import extract_features
from pifr.features.store import FeatureSet

RECIPES = {
    "lbp": Recipe(extractor="lbp", crop=(120, 150)),
    "hog": Recipe(extractor="hog", crop=(128, 128), parameters={"cell": 8}),
    "sift": Recipe(extractor="sift", crop=(51, 55)),
}
# The extractor, the peer, whether its loop is spread over the cores, and the target.
CASES = [
    ("lbp", "scikit-image, in processes", True, 10),
    ("hog", "scikit-image, in processes", True, 3),
    ("sift", "OpenCV, a plain loop", False, 2),
    ("sift", "OpenCV, in threads", True, 2),
]
SIZES = (300, 13_233)
COMPARED = 200
MIN_COSINE = 0.99


def peer(name: str, spread: bool, count: int, folder: Path) -> Callable[[], Floats]:
    from benchmarks.peers.extractors import extract

    files = first_images("lfw", count).files()
    extract(name, files[:COMPARED], folder / "theirs.npy", spread)
    return lambda: extract(name, files, folder / f"{uuid4()}.npy", spread)[:COMPARED].copy()


def ours(name: str, count: int, folder: Path) -> Callable[[], FeatureSet]:
    extract_features(first_images("lfw", COMPARED), RECIPES[name], folder / "ours.npz")
    dataset = first_images("lfw", count)
    return lambda: extract_features(dataset, RECIPES[name], folder / f"{uuid4()}.npz")


def agree(made: FeatureSet, theirs: Floats) -> Agreement:
    sides = made.features[:COMPARED], theirs[:COMPARED]
    if made.recipe.extractor == "lbp":  # the two number the patterns differently
        sides = tuple(np.sort(side.reshape(COMPARED, -1, 59)).reshape(COMPARED, -1) for side in sides)
    cosines = np.vecdot(*sides) / np.prod(np.linalg.norm(sides, axis=2), axis=0)
    return Agreement(bool(cosines.min() >= MIN_COSINE), f"least cosine {cosines.min():.4f}")


def rows() -> Iterator[Row]:
    for path in first_images("lfw", max(SIZES)).paths():
        path.read_bytes()  # or the first side alone would wait for the disk
    for (name, label, spread, target), count in product(CASES, SIZES):
        with tempfile.TemporaryDirectory() as scratch:
            side = partial(ours, name, count, Path(scratch))
            peers = {label: partial(peer, name, spread, count, Path(scratch))}
            repeats = 1 if name != "sift" and count > 1000 else 3
            os.sync()  # or one side would wait for the disk to take what the last peer wrote
            yield compare(name.upper(), f"{count:,} files", side, peers, agree, target, repeats)
