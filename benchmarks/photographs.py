"""From photographs to SFace's embeddings as a whole command, against the steps of OpenCV's own sample on all cores.

Both sides run the same two models. pifr also runs the face mesh, for its alignment, so the answers are compared by how
often an image's nearest neighbour shows the same person. LFW should be the unaligned copy in colour.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Agreement, Row, measure_command
from benchmarks.inputs import PIFR
from pifr.arrays import Floats
from pifr.datasets.dataset import Dataset
from pifr.datasets.registry import locate, open_dataset
from pifr.features.store import FeatureSet
from pifr.landmarks.models import find_model
from pifr.numerics.linalg import unit_rows

# Pointing'04's neighbouring files are nearly alike, so it gives every third.
SAMPLES = {"lfw": slice(2000), "pointing04": slice(None, None, 3), "cfp": slice(980)}
MOST_POINTS_BEHIND = 0.5


def write_manifest(dataset: Dataset, path: Path) -> None:
    """Paths and subjects alone, so that no annotation spares pifr its detector."""
    pd.DataFrame({"path": dataset.files(), "subject": dataset.samples["subject"]}).to_csv(path, index=False)


def nearest_is_right(embeddings: Floats, subjects: pd.Series) -> float:
    """In percent of the images whose subject has another."""
    cosines = unit_rows(embeddings) @ unit_rows(embeddings).T
    np.fill_diagonal(cosines, -np.inf)
    right = (subjects.to_numpy()[cosines.argmax(axis=1)] == subjects.to_numpy()) & embeddings.any(axis=1)
    return 100 * right[subjects.duplicated(keep=False)].mean()


def rows() -> Iterator[Row]:
    models = find_model("yunet"), find_model("sface")
    find_model("mesh")
    with tempfile.TemporaryDirectory() as scratch:
        manifest, our_file, their_file = (Path(scratch, name) for name in ("photos.csv", "ours.npz", "theirs.npy"))
        for name, chosen in SAMPLES.items():
            dataset = open_dataset(name, locate(name, {}))
            write_manifest(dataset := dataset.subset(dataset.samples["id"][chosen]), manifest)
            for path in dataset.paths():
                path.read_bytes()  # or the first side alone would wait for the disk
            ours = measure_command([*PIFR, "features", manifest, "--extractor", "sface", "-o", our_file])
            theirs = measure_command([sys.executable, "-m", "benchmarks.peers.sface", *models, manifest, their_file])
            made = FeatureSet.load(our_file)
            right = nearest_is_right(made.features, made.dataset.samples["subject"])
            their_right = nearest_is_right(np.load(their_file), dataset.samples["subject"])
            detail = f"nearest neighbour right for {right:.1f}% against {their_right:.1f}%"
            agreement = Agreement(bool(right >= their_right - MOST_POINTS_BEHIND), detail)
            size = f"{len(dataset.samples):,} of {name}"
            yield Row("`features`, SFace", size, ours, "OpenCV's sample", theirs, agreement, 1)
