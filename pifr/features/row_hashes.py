"""Telling copies of an image by their features, where the files differ or were never seen."""

import hashlib
import math

import numpy as np
import pandas as pd

from pifr.arrays import Array, Bools, Floats, Texts
from pifr.features.store import FeatureSet
from pifr.io.mapped_arrays import take_rows
from pifr.parallel import parallel_map, row_blocks

# Different images do share a one-hot row, a binary code or a row of zeros.
_MIN_DISTINCT_VALUES = 8
_COUNTED_VALUES = 1024
# A row that so many subjects have stands in for something, such as a face that was not found.
_PLACEHOLDER_SUBJECTS = 3
_BLOCK_VALUES = 1 << 20


def telling_hashes(sets: list[FeatureSet]) -> list[Array]:
    """For each file's rows. Two have the same hash if their features show them to be one image; "" shows nothing."""
    hashes = [_all_hashes(features).astype(object) for features in sets]
    table = pd.concat(
        features.dataset.samples[["subject"]].assign(dataset=features.dataset.name, hash=own)
        for features, own in zip(sets, hashes, strict=True)
    )
    repeated = table[table.duplicated("hash", keep=False) & (table["hash"] != "")]
    if len(repeated) and _are_ideal(table):
        return [np.full(len(own), "", object) for own in hashes]
    owners = repeated.groupby("hash")["subject"].nunique()
    placeholders = owners.index[owners >= _PLACEHOLDER_SUBJECTS]
    return [np.where(pd.Index(own).isin(placeholders), "", own) for own in hashes]


def _are_ideal(table: pd.DataFrame) -> bool:
    """Whether each subject has one row for all its images, as in a check that perfect features score 100."""
    by_subject = table.groupby(["dataset", "subject"])["hash"]
    return bool(by_subject.nunique().max() == 1 and by_subject.size().max() > 2)


def _all_hashes(features: FeatureSet) -> Texts:
    count, width = len(features.digests), math.prod(features.block_shape)
    blocks = [np.arange(count)[rows] for rows in row_blocks(count, max(1, _BLOCK_VALUES // width))]
    return np.concatenate(list(parallel_map(lambda rows: _hashed(take_rows(features.features, rows)), blocks)))


def _hashed(rows: Floats) -> Texts:
    """Models store these, so every release must give the same."""
    counted = rows[:, :: math.ceil(rows.shape[1] / _COUNTED_VALUES)]
    detailed = _are_detailed(counted[:, : 2 * _MIN_DISTINCT_VALUES])  # which settles most rows
    detailed[~detailed] = _are_detailed(counted[~detailed])
    hashes = [hashlib.sha1(row.data, usedforsecurity=False).hexdigest()[:20] for row in np.ascontiguousarray(rows)]
    return np.where(detailed, hashes, "")


def _are_detailed(rows: Floats) -> Bools:
    rising = np.sort(rows, axis=1)
    return np.asarray(1 + np.count_nonzero(rising[:, 1:] > rising[:, :-1], axis=1) >= _MIN_DISTINCT_VALUES)
