"""Telling copies of an image by their features, where the files differ or were never seen."""

import hashlib
import math
from contextlib import suppress
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from pifr import artifacts
from pifr.arrays import Array, Floats, Texts
from pifr.experiment import cache
from pifr.experiment.feature_source import FeatureSource
from pifr.experiment.selection import rendition_of
from pifr.features.store import FeatureSet
from pifr.parallel import parallel_map, row_blocks

# Different images do share a one-hot row, a binary code or a row of zeros.
_MIN_DISTINCT_VALUES = 8
_COUNTED_VALUES = 1024
# A row that so many subjects have stands in for something, such as a face that was not found.
_PLACEHOLDER_SUBJECTS = 3
_BLOCK_VALUES = 1 << 20
_CACHED_FROM_VALUES = 4 << 20

_by_source: WeakKeyDictionary[FeatureSource, list[dict[str, str]]] = WeakKeyDictionary()


def row_hashes(samples: pd.DataFrame, source: FeatureSource) -> Array:
    """Two samples have the same hash if their features show them to be one image. "" shows nothing."""
    if source not in _by_source:
        _by_source[source] = _telling_hashes(source.sets)
    datasets, ids, renditions = (np.asarray(samples[key], object) for key in ("dataset", "id", "rendition"))
    found = np.full(len(samples), "", object)
    for features, by_id in zip(source.sets, _by_source[source], strict=True):
        here = (datasets == features.dataset.name) & (renditions == rendition_of(features.recipe.low_resolution))
        here &= found == ""
        found[here] = [by_id.get(sample_id, "") for sample_id in ids[here].tolist()]
    return found


def _telling_hashes(sets: list[FeatureSet]) -> list[dict[str, str]]:
    """For each file, by id."""
    hashes = [_all_hashes(features).tolist() for features in sets]
    table = pd.concat(
        features.dataset.samples[["subject"]].assign(dataset=features.dataset.name, hash=own)
        for features, own in zip(sets, hashes, strict=True)
    )
    repeated = table[table.duplicated("hash", keep=False) & (table["hash"] != "")]
    if len(repeated) and _are_ideal(table):
        return [{} for _ in sets]
    owners = repeated.groupby("hash")["subject"].nunique()
    placeholders = set(owners.index[owners >= _PLACEHOLDER_SUBJECTS])
    return [
        {
            key: one
            for key, one in zip(features.dataset.samples["id"].tolist(), own, strict=True)
            if one not in placeholders
        }
        for features, own in zip(sets, hashes, strict=True)
    ]


def _are_ideal(table: pd.DataFrame) -> bool:
    """Whether each subject has one row for all its images, as in a check that perfect features score 100."""
    by_subject = table.groupby(["dataset", "subject"])["hash"]
    return bool(by_subject.nunique().max() == 1 and by_subject.size().max() > 2)


def _all_hashes(features: FeatureSet) -> Texts:
    """Those of a large file are kept, so that a repeated run need not read it."""
    count, width = len(features.digests), math.prod(features.block_shape)

    def compute() -> Texts:
        blocks = [np.arange(count)[rows] for rows in row_blocks(count, max(1, _BLOCK_VALUES // width))]
        return np.concatenate(
            list(parallel_map(lambda rows: _hashed(artifacts.take_rows(features.features, rows)), blocks))
        )

    if count * width < _CACHED_FROM_VALUES:
        return compute()
    entry = cache.entry_path("fits", "row hashes", features.content_hash)
    hashes = cache.load_entry(entry, lambda path: artifacts.read(path, "hashes").array("hashes", "text", (count,)))
    if hashes is None:
        hashes = compute()
        # `train` and `evaluate` must work where there is no cache to write in.
        with suppress(OSError), artifacts.writing(entry, "hashes") as writer:
            writer.add("hashes", hashes)
    return hashes


def _hashed(rows: Floats) -> Texts:
    """Models store these, so every release must give the same."""
    counted = np.sort(rows[:, :: math.ceil(rows.shape[1] / _COUNTED_VALUES)], axis=1)
    detailed = 1 + np.count_nonzero(counted[:, 1:] > counted[:, :-1], axis=1) >= _MIN_DISTINCT_VALUES
    hashes = [hashlib.sha1(row.data, usedforsecurity=False).hexdigest()[:20] for row in np.ascontiguousarray(rows)]
    return np.where(detailed, hashes, "")
