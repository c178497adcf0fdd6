"""Inputs that several suites share."""

import numpy as np

from pifr.arrays import Floats
from pifr.datasets.dataset import Dataset
from pifr.datasets.registry import locate, open_dataset


def first_images(name: str, count: int) -> Dataset:
    dataset = open_dataset(name, locate(name, {}))
    return dataset.subset(dataset.samples["id"][:count])


def embeddings(subjects: np.ndarray, width: int, seed: int = 0) -> Floats:
    """A generated row for each subject number: that subject's own vector, under noise that leaves some mistakes."""
    centres = np.random.default_rng(0).standard_normal((subjects.max() + 1, width), np.float32)
    noise = np.random.default_rng([1, seed]).standard_normal((len(subjects), width), np.float32)
    noise *= width**0.25 / 2.2
    noise += centres[subjects]
    return noise
