"""Looking up a split's samples, by key, in one or more features files."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from pifr.arrays import Array, Bools, Ints
from pifr.chain.batch import Batch
from pifr.datasets.dataset import Dataset
from pifr.errors import InputError, some_of
from pifr.features.recipe import Recipe, rendition_of
from pifr.features.row_hashes import telling_hashes
from pifr.features.store import FeatureSet
from pifr.io.artifacts import column_array, take_rows
from pifr.methods.checks import require_usable_values

# No method sees these as columns, since they tell who is in a test image.
_IDENTIFYING = ["dataset", "id", "manifest_id", "subject", "split", "fold", "column", "rendition", "digest", "row_hash"]


class FeatureLookup:
    """Files made by one recipe. They may differ in dataset and rendition, which a protocol then has to ask for."""

    def __init__(self, sets: Sequence[FeatureSet]) -> None:
        self.sets = list(sets)
        self.recipe = without_rendition(max((features.recipe for features in sets), key=lambda one: bool(one.detector)))
        self.block_shape = sets[0].block_shape
        for other in sets[1:]:
            if differences := self.differences(other.recipe, other.block_shape):
                raise InputError(f"{sets[0].path} and {other.path} were made differently ({'; '.join(differences)})")
        self._ids = [pd.Index(features.dataset.samples["id"]) for features in sets]
        self.datasets = _merged_datasets(sets)

    @property
    def common_recipe(self) -> Recipe:
        """With the rendition, where the files have only one."""
        renditions = {features.recipe.low_resolution for features in self.sets}
        return self.recipe.model_copy(update={"low_resolution": renditions.pop() if len(renditions) == 1 else None})

    @property
    def inputs(self) -> dict[str, str]:
        return {str(features.path): features.content_hash for features in self.sets}

    def differences(self, recipe: Recipe, block_shape: Sequence[int]) -> list[str]:
        """How other features differ from these, apart from their rendition."""
        differences = self.recipe.differences(without_rendition(recipe))
        if not differences and self.block_shape != tuple(block_shape):
            return [f"shape: {self.block_shape} against {tuple(block_shape)}"]
        return differences

    def batch(self, samples: pd.DataFrame) -> Batch:
        """The samples without their identities."""
        places = self._locate(samples)
        features, yaw, points = (self._gather(places, name) for name in ("features", "yaw", "points"))
        assert features is not None
        require_usable_values(features, samples["id"])
        poses = column_array(samples["pose"])
        columns = samples[samples.columns.difference(_IDENTIFYING)]
        known = poses if (poses != "").all() else None
        return Batch(features, self.block_shape[0], self.recipe.size, known, yaw, points, columns=columns)

    def missed(self, samples: pd.DataFrame) -> Bools:
        """In which samples no face was found."""
        return self._marked(samples, [features.missed for features in self.sets])

    def blank(self, samples: pd.DataFrame) -> Bools:
        """Which samples an outside model gave no features for. pifr's own misses have a fallback crop's."""
        return self._marked(samples, [features.blank for features in self.sets])

    def _marked(self, samples: pd.DataFrame, by_file: Sequence[Bools | None]) -> Bools:
        marked = np.zeros(len(samples), bool)
        for features, ids, marks in zip(self.sets, self._ids, by_file, strict=True):
            if marks is not None and marks.any():
                rows = self._rows_in(features, ids, samples)
                marked |= (rows >= 0) & marks[rows]
        return marked

    def with_content(self, samples: pd.DataFrame) -> pd.DataFrame:
        """With what tells an image whatever its name: a hash of its file, and one of its features. "" shows nothing."""
        hashes = np.full(len(samples), "", object)
        for features, ids, own in zip(self.sets, self._ids, self._row_hashes, strict=True):
            rows = self._rows_in(features, ids, samples)
            hashes[rows >= 0] = own[rows[rows >= 0]]
        return samples.assign(digest=self.digests(samples), row_hash=hashes)

    def digests(self, samples: pd.DataFrame) -> Array:
        """What identifies each sample's image, or "" where no file knows it."""
        digests = np.full(len(samples), "", object)
        for features, ids in zip(self.sets, self._ids, strict=True):
            rows = _rows_of_dataset(features, ids, samples)
            digests[rows >= 0] = features.digests[rows[rows >= 0]]
        return digests.astype(str)

    def renamed(self, name: str) -> Self:
        """With every file taken to be of the dataset that a protocol calls `name`."""
        return type(self)([replace(features, dataset=replace(features.dataset, name=name)) for features in self.sets])

    @cached_property
    def _row_hashes(self) -> list[Array]:
        return telling_hashes(self.sets)

    @staticmethod
    def _rows_in(features: FeatureSet, ids: pd.Index, samples: pd.DataFrame) -> Ints:
        """Each sample's row in one file, or -1."""
        rendition = rendition_of(features.recipe.low_resolution)
        return np.where(np.asarray(samples["rendition"]) == rendition, _rows_of_dataset(features, ids, samples), -1)

    def _locate(self, samples: pd.DataFrame) -> list[tuple[FeatureSet, Ints, Ints]]:
        """For each file that holds some of the samples: their positions among the samples, and in the file."""
        places: list[tuple[FeatureSet, Ints, Ints]] = []
        found = np.zeros(len(samples), int)
        for features, ids in zip(self.sets, self._ids, strict=True):
            rows = self._rows_in(features, ids, samples)
            if len(positions := np.flatnonzero(rows >= 0)):
                places.append((features, positions, rows[positions]))
                found[positions] += 1
        if (found > 1).any():
            raise InputError(f"more than one features file holds {some_of(samples.loc[found > 1, 'id'])}")
        if (found == 0).any():
            absent = samples[found == 0]
            rendition = absent["rendition"].iloc[0]
            version = f"made with --low-resolution {rendition}" if rendition else "at full resolution"
            raise InputError(f"there are no features {version} for {some_of(absent['id'], 3)}")
        return places

    @staticmethod
    def _gather(places: list[tuple[FeatureSet, Ints, Ints]], name: str) -> Array | None:
        arrays = [getattr(features, name) for features, _, _ in places]
        if not arrays or any(array is None for array in arrays):
            return None
        if len(places) == 1:
            return take_rows(arrays[0], places[0][2])
        count = sum(len(rows) for _, _, rows in places)
        gathered = np.empty((count, *arrays[0].shape[1:]), np.result_type(*arrays))
        for array, (_, positions, rows) in zip(arrays, places, strict=True):
            gathered[positions] = take_rows(array, rows)
        return gathered


def _rows_of_dataset(features: FeatureSet, ids: pd.Index, samples: pd.DataFrame) -> Ints:
    is_own = np.asarray(samples["dataset"]) == features.dataset.name
    return np.where(is_own, ids.get_indexer(pd.Index(samples["id"])), -1)


def without_rendition(recipe: Recipe) -> Recipe:
    return recipe.model_copy(update={"low_resolution": None})


def _merged_datasets(sets: Sequence[FeatureSet]) -> dict[str, Dataset]:
    """Each dataset, with the samples of all its files."""
    merged: dict[str, Dataset] = {}
    for features in sets:
        dataset = features.dataset
        if earlier := merged.get(dataset.name):
            samples = pd.concat([earlier.samples, dataset.samples]).drop_duplicates("id").sort_values("id").fillna("")
            dataset = replace(
                earlier, samples=samples.reset_index(drop=True), stand_in=earlier.stand_in or dataset.stand_in
            )
        merged[dataset.name] = dataset
    return merged
