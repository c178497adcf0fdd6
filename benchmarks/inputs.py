"""Inputs that several suites share."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pifr.datasets.dataset import Dataset
from pifr.datasets.registry import locate, open_dataset

PIFR = (sys.executable, "-m", "pifr")
POSES = (0, -30, 30)
FACTORS = 40


def first_images(name: str, count: int) -> Dataset:
    """As a manifest would list them."""
    dataset = open_dataset(name, locate(name, {}))
    return replace(dataset.subset(dataset.samples["id"][:count]), pairs=None)


def write_embeddings(folder: Path, train: int, gallery: int, probes: int, width: int) -> Path:
    """Generated features of other people for training, one frontal image of each gallery subject, and probes.

    Beside the features file lie `manifest.csv` and `embeddings.npz`, from which it was made.
    """
    subjects = np.concatenate([gallery + np.arange(train) // 6, np.arange(gallery), np.arange(probes) % gallery])
    poses = np.concatenate([np.arange(train) % 3, np.zeros(gallery, int), 1 + np.arange(probes) % 2])
    random = np.random.default_rng(0)
    identities = random.standard_normal((subjects.max() + 1, FACTORS), np.float32)
    features = 16 * (width / 512) ** 0.5 * random.standard_normal((len(subjects), width), np.float32)
    features += identities[subjects] @ random.standard_normal((FACTORS, width), np.float32)
    features += 3 * random.standard_normal((len(POSES), width), np.float32)[poses]
    ids = [f"{number:07}.png" for number in range(len(subjects))]
    splits = np.repeat(["train", "gallery", "probe"], [train, gallery, probes])
    manifest = pd.DataFrame({"path": ids, "subject": subjects, "pose": np.take(POSES, poses), "split": splits})
    manifest.to_csv(folder / "manifest.csv", index=False)
    np.savez(folder / "embeddings.npz", ids=ids, features=features)
    importing = ["features", "manifest.csv", "--from", "embeddings.npz", "-o", "features.npz"]
    subprocess.run([*PIFR, *importing], cwd=folder, check=True, capture_output=True)
    return folder / "features.npz"


def write_pairs(folder: Path, people: int, pairs: int, width: int = 512) -> None:
    """`manifest.csv` and `embeddings.npz` of ten images of each person, and a tenth of matched pairs among `pairs`.

    In `folds.csv` each of ten folds has people of its own. `pairs.csv` pairs anybody with anybody, and names no folds.
    """
    random = np.random.default_rng(0)
    subjects = np.arange(10 * people) // 10
    features = random.standard_normal((people, width), np.float32)[subjects]
    features += 2.5 * random.standard_normal(features.shape, np.float32)
    ids = np.array([f"person{subject:05}/{number:06}.jpg" for number, subject in enumerate(subjects)])
    poses = random.choice(POSES, len(ids))
    pd.DataFrame({"path": ids, "subject": subjects, "pose": poses}).to_csv(folder / "manifest.csv", index=False)
    np.savez(folder / "embeddings.npz", ids=ids, features=features)
    first, same = random.integers(len(ids), size=pairs), random.random(pairs) < 0.1
    for name, folds in (("pairs.csv", 1), ("folds.csv", 10)):
        other = (subjects[first] + ~same * folds * random.integers(1, people // folds, pairs)) % people
        second = 10 * other + (first + random.integers(1, 10, pairs)) % 10
        table = pd.DataFrame({"first": ids[first], "second": ids[second], "same": same.astype(int)})
        (table.assign(fold=other % folds + 1) if folds > 1 else table).to_csv(folder / name, index=False)
