"""MATLAB files of ready-made features, as Deng Cai publishes them: `fea`, `gnd` and perhaps `isTest`."""

from pathlib import Path

import numpy as np
import pandas as pd

from pifr.arrays import Array, Floats
from pifr.datasets.dataset import Dataset
from pifr.errors import InputError
from pifr.io.mat_files import MAX_SAMPLES, load_variables

_NAMINGS = (("fea", "gnd"), ("X", "Y"))


def read_mat(path: Path) -> tuple[Dataset, Floats]:
    """The samples, whose ids are their row numbers from 1, and their features as (samples, values).

    `isTest` becomes the column `split`.
    """
    matrices, vectors = zip(*_NAMINGS, strict=True)
    variables = load_variables(path, [*vectors, "isTest"], MAX_SAMPLES) | load_variables(path, matrices)
    naming = next((naming for naming in _NAMINGS if set(naming) <= set(variables)), None)
    if naming is None:
        raise InputError(f"{path} must have the variables 'fea' and 'gnd', or 'X' and 'Y'")
    labels = _vector(path, naming[1], variables[naming[1]])
    features = _one_row_each(path, naming[0], variables[naming[0]], variables[naming[1]])

    width = len(str(len(labels)))
    subjects = [str(int(label)) if label == int(label) else str(label) for label in labels.tolist()]
    ids = [f"{path.name}#{row:0{width}}" for row in range(1, len(labels) + 1)]
    samples = pd.DataFrame({"id": ids, "subject": subjects, "pose": ""}, dtype=str)
    if "isTest" in variables:
        is_test = _vector(path, "isTest", variables["isTest"])
        if len(is_test) != len(labels) or not np.isin(is_test, (0, 1)).all():
            raise InputError(f"'isTest' in {path} must be 0 or 1 for each of the {len(labels)} samples")
        samples["split"] = _splits(labels, is_test == 1)
    return Dataset("matlab", path.parent.resolve(), samples), features


def _vector(path: Path, name: str, array: Array) -> Array:
    if array.size == 0 or array.size != max(array.shape) or not np.isfinite(array).all():
        raise InputError(f"{name!r} in {path} must be one row or column of finite numbers")
    return array.ravel()


def _one_row_each(path: Path, name: str, features: Array, labels: Array) -> Floats:
    if features.ndim != 2 or labels.size not in features.shape or not features.size:
        raise InputError(f"{name!r} in {path} has the shape {features.shape}, but there are {labels.size} labels")
    # In a square matrix, samples are rows if the labels are a column, and columns if they are a row.
    square = features.shape[0] == features.shape[1]
    in_columns = labels.shape[0] == 1 if square else features.shape[0] != labels.size
    with np.errstate(over="ignore"):
        features = np.ascontiguousarray(features.T if in_columns else features, dtype=np.float32)
    if not (finite := np.isfinite(features).all(axis=1) | np.isnan(features).all(axis=1)).all():  # all NaN is a miss
        raise InputError(f"sample {finite.argmin() + 1} of {name!r} in {path} has a NaN or an infinite value")
    return features


def _splits(labels: Array, is_test: Array) -> list[str]:
    """Test rows are probes. Each subject's first other row is its gallery image, and the rest train."""
    splits = np.where(is_test, "probe", "train").astype(object)
    has_training = np.isin(labels, labels[~is_test])
    candidates = np.flatnonzero(np.isin(labels, labels[is_test]) & (~is_test | ~has_training))
    splits[candidates[np.unique(labels[candidates], return_index=True)[1]]] = "gallery"
    return list(splits)
