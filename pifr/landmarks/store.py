"""The landmarks artifact."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from pifr import artifacts
from pifr.arrays import Bools, Floats, Ints, Texts
from pifr.datasets.dataset import Dataset
from pifr.errors import InputError, some_of
from pifr.landmarks.faces import Faces


@dataclass(frozen=True)
class LandmarkSet:
    """One face per sample of `dataset`, and the `digests` of the images that they were found in."""

    path: Path
    dataset: Dataset
    digests: Texts
    faces: Faces

    @property
    def points(self) -> Floats:
        return self.faces.points

    @property
    def box(self) -> Floats:
        return self.faces.box

    @property
    def yaw(self) -> Floats:
        return self.faces.yaw

    @property
    def origin(self) -> Texts:
        return self.faces.origin

    @property
    def missed(self) -> Bools:
        return self.faces.missed

    @classmethod
    def load(cls, path: Path) -> Self:
        artifact = artifacts.read(path, "landmarks")
        faces = Faces(artifact["points"], artifact["box"], artifact["yaw"], artifact["origin"])
        return cls(path, Dataset.restore(artifact), artifact["digests"], faces)

    def origin_counts(self) -> str:
        return ", ".join(f"{count} {origin}" for origin, count in Counter(self.origin.tolist()).most_common())

    def rows_of(self, ids: Iterable[str]) -> Ints:
        """The row of each of these samples."""
        ids = list(ids)
        rows = pd.Index(self.dataset.samples["id"]).get_indexer(pd.Index(ids))
        if absent := [sample_id for sample_id, row in zip(ids, rows, strict=True) if row < 0]:
            raise InputError(f"{self.path} has no landmarks for {some_of(absent)}")
        return rows

    def subset(self, ids: Iterable[str]) -> Self:
        """Only these samples, in the set's own order."""
        rows = sorted(set(self.rows_of(ids)))
        dataset = self.dataset.subset(self.dataset.samples["id"].iloc[rows])
        return replace(self, dataset=dataset, digests=self.digests[rows], faces=self.faces[rows])
