"""MATLAB files of ready-made features, as Deng Cai publishes them: `fea`, `gnd` and perhaps `isTest`."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

from pifr.arrays import Array, Floats
from pifr.datasets.dataset import Dataset
from pifr.errors import InputError

MAX_VALUES = 2**29
_NAMINGS = (("fea", "gnd"), ("X", "Y"))


def load_variables(path: Path, names: list[str]) -> dict[str, Array]:
    """Those of the named numeric variables that the file has, as dense arrays."""
    try:
        with path.open("rb") as stream:
            listed = [entry for entry in scipy.io.whosmat(stream) if entry[0] in names]
            for name, shape, kind in listed:
                if kind in ("cell", "struct", "object", "char", "function", "opaque"):
                    raise InputError(f"{name!r} in {path} is a {kind} array, not numbers")
                if math.prod(shape) > MAX_VALUES:
                    raise InputError(f"{name!r} in {path} is over the limit of {MAX_VALUES:,} values")
            stream.seek(0)
            found: dict[str, Any] = scipy.io.loadmat(stream, variable_names=names)
    except InputError:
        raise
    except NotImplementedError as error:
        raise InputError(f"{path} is in MATLAB's v7.3 format; save it again with -v7") from error
    except Exception as error:  # SciPy raises a dozen types for a damaged file
        raise InputError(f"cannot read {path} as a MATLAB file: {error}") from error
    arrays = {name: found[name] for name in names if name in found}
    arrays = {name: array.toarray() if scipy.sparse.issparse(array) else array for name, array in arrays.items()}
    for name, array in arrays.items():
        if getattr(array, "dtype", np.dtype(object)).kind not in "biuf":
            raise InputError(f"{name!r} in {path} does not hold real numbers")
    return arrays


def read_mat(path: Path) -> tuple[Dataset, Floats]:
    """The samples, whose ids are their row numbers from 1, and their features as (samples, values).

    `isTest` becomes the column `split`.
    """
    variables = load_variables(path, [*(name for naming in _NAMINGS for name in naming), "isTest"])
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
    # A square matrix is taken to lie as the labels do.
    square = features.shape[0] == features.shape[1]
    in_columns = labels.shape[0] == 1 if square else features.shape[0] != labels.size
    with np.errstate(over="ignore"):
        features = np.ascontiguousarray(features.T if in_columns else features, dtype=np.float32)
    if not (finite := np.isfinite(features).all(axis=1)).all():
        raise InputError(f"sample {finite.argmin() + 1} of {name!r} in {path} has a NaN or an infinite value")
    return features


def _splits(labels: Array, is_test: Array) -> list[str]:
    """Test rows are probes. Each subject's first other row is its gallery image, and the rest train."""
    splits = np.where(is_test, "probe", "train").astype(object)
    has_training = np.isin(labels, labels[~is_test])
    candidates = np.flatnonzero(np.isin(labels, labels[is_test]) & (~is_test | ~has_training))
    splits[candidates[np.unique(labels[candidates], return_index=True)[1]]] = "gallery"
    return list(splits)
