"""The landmarks artifact."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self, get_args

import numpy as np
import pandas as pd

from pifr import artifacts
from pifr.arrays import Bools, Floats, Ints, Texts
from pifr.datasets.dataset import Dataset
from pifr.errors import InputError, some_of
from pifr.landmarks.faces import Faces, Origin


@dataclass(frozen=True)
class LandmarkSet:
    """One face per sample of `dataset`, and the `digests` of the images that they were found in."""

    path: Path
    content_hash: str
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
        return cls.restore(artifacts.read(path, "landmarks"))

    @classmethod
    def restore(cls, artifact: artifacts.Artifact) -> Self:
        dataset = Dataset.restore(artifact)
        digests = artifact.array("digests", "text", (len(dataset.samples),))
        shapes = {"points": (68, 2), "box": (4,), "yaw": ()}
        points, box, yaw = (artifact.array(name, "floats", (len(digests), *shape)) for name, shape in shapes.items())
        origin = artifact.array("origin", "text", digests.shape)
        if not all(np.isfinite(values).all() for values in (points, box, yaw)):
            raise artifact.damaged("some of its landmarks are NaN or infinite")
        if unknown := set(origin.tolist()) - set(get_args(Origin)):
            raise artifact.damaged(f"{some_of(sorted(unknown))} is no origin of landmarks")
        return cls(artifact.path, artifact.arrays.content_hash, dataset, digests, Faces(points, box, yaw, origin))

    def origin_counts(self) -> str:
        return ", ".join(f"{count} {origin}" for origin, count in Counter(self.origin.tolist()).most_common())

    def rows_of(self, ids: Iterable[str]) -> Ints:
        """The row of each of these samples."""
        ids = list(ids)
        rows = pd.Index(self.dataset.samples["id"]).get_indexer(pd.Index(ids))
        if absent := [sample_id for sample_id, row in zip(ids, rows, strict=True) if row < 0]:
            raise InputError(f"{self.path} has no landmarks for {some_of(absent)}")
        return rows
