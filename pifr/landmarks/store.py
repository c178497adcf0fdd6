"""The landmarks artifact."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
import pandas as pd

from pifr.arrays import Bools, Floats, Ints, Texts
from pifr.datasets.dataset import Dataset
from pifr.errors import InputError, some_of
from pifr.io import artifacts
from pifr.landmarks.faces import NOT_COUNTED, Faces, Origin, five_of_68


@dataclass(frozen=True)
class LandmarkSet:
    """One face per sample of `dataset`, and the `digests` of the images that they were found in.

    `detector` names the one that looked for faces, or is None if annotations left it nothing to do.
    """

    path: Path
    content_hash: str
    dataset: Dataset
    digests: Texts
    faces: Faces
    detector: str | None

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
        faces, detector = _read_faces(artifact, len(digests)), _detector_of(artifact)
        return cls(artifact.path, artifact.arrays.content_hash, dataset, digests, faces, detector)

    def origin_counts(self) -> str:
        return ", ".join(f"{count} {origin}" for origin, count in Counter(self.origin.tolist()).most_common())

    def rows_of(self, ids: Iterable[str]) -> Ints:
        """The row of each of these samples."""
        ids = list(ids)
        rows = pd.Index(self.dataset.samples["id"]).get_indexer(pd.Index(ids))
        if absent := [sample_id for sample_id, row in zip(ids, rows, strict=True) if row < 0]:
            raise InputError(f"{self.path} has no landmarks for {some_of(absent)}")
        return rows


def _read_faces(artifact: artifacts.Artifact, count: int) -> Faces:
    shapes = {"points": (68, 2), "box": (4,), "yaw": ()}
    points, box, yaw = (artifact.array(name, "floats", (count, *shape)) for name, shape in shapes.items())
    origin = artifact.array("origin", "text", (count,))

    def added_in_format_2(name: str, values: artifacts.Values, default: Any) -> Any:
        return artifact.array(name, values, default.shape) if name in artifact.arrays else default

    faces = Faces(
        points,
        box,
        yaw,
        origin,
        pitch=added_in_format_2("pitch", "floats", np.full(count, np.nan, np.float32)),
        roll=added_in_format_2("roll", "floats", np.full(count, np.nan, np.float32)),
        visible=added_in_format_2("visible", "booleans", np.ones((count, 68), bool)),
        faces_seen=added_in_format_2("faces_seen", "integers", np.full(count, NOT_COUNTED, np.int32)),
        five_points=added_in_format_2("five_points", "floats", five_of_68(np.nan_to_num(points, posinf=0, neginf=0))),
    )
    if not all(np.isfinite(values).all() for values in (points, box, yaw, faces.five_points)):
        raise artifact.damaged("some of its landmarks are NaN or infinite")
    if unknown := set(origin.tolist()) - set(get_args(Origin)):
        raise artifact.damaged(f"{some_of(sorted(unknown))} is no origin of landmarks")
    return faces


def _detector_of(artifact: artifacts.Artifact) -> str | None:
    """Format 1 knew only dlib, and shows it by recording its version."""
    inputs = artifact.metadata.get("inputs")
    if not isinstance(inputs, dict):
        return None
    return str(inputs["detector"]) if "detector" in inputs else "dlib" if "dlib" in inputs else None
