"""The features artifact."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, PositiveInt

from pifr.arrays import Bools, Floats, Texts
from pifr.datasets.dataset import Dataset
from pifr.errors import InputError
from pifr.features.recipe import Recipe
from pifr.io import artifacts

IMPORTED = "imported"  # the extractor named in the recipe of features that were made outside pifr


class _Facts(BaseModel, defer_build=True):
    inputs: dict[str, str]
    recipe: Recipe
    block_shape: tuple[PositiveInt, PositiveInt]


@dataclass(frozen=True)
class FeatureSet:
    """One row of every array per sample of `dataset`.

    `digests` identify the images' content, whatever their names. Where landmarks were found, `missed` marks fallback
    crops, and `yaw` is in degrees. In imported features, `missed` marks the rows that came as zeros or NaN.
    """

    dataset: Dataset
    recipe: Recipe
    block_shape: tuple[int, int]
    digests: Texts
    missed: Bools | None
    yaw: Floats | None
    _artifact: artifacts.Artifact = field(repr=False)

    @property
    def path(self) -> Path:
        return self._artifact.path

    @property
    def content_hash(self) -> str:
        """Of the file as it was opened, whatever is at its path now."""
        return self._artifact.arrays.content_hash

    @property
    def features(self) -> Floats:
        """float32 rows of `block_shape` = (blocks, values per block). The first use verifies their checksum."""
        return self._artifact["features"]

    @property
    def points(self) -> Floats | None:
        """(n, 68, 2) in the frame's pixels, where landmarks were found."""
        return None if self.yaw is None else self._artifact["points"]

    @property
    def blank(self) -> Bools | None:
        """The misses that have no fallback crop. Their rows of zeros must neither train nor be scored as right."""
        return self.missed if self.recipe.extractor == IMPORTED else None

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.restore(artifacts.read(path, "features"))

    @classmethod
    def restore(cls, artifact: artifacts.Artifact) -> Self:
        facts = artifact.facts(_Facts)
        dataset = Dataset.restore(artifact)
        count, missed, yaw = len(dataset.samples), None, None
        digests = artifact.array("digests", "text", (count,))
        artifact.expect("features", "floats", (count, facts.block_shape[0] * facts.block_shape[1]))
        if "landmarks" in facts.inputs or "missed" in artifact.arrays:
            missed = artifact.array("missed", "booleans", (count,))
        if missed is not None and facts.recipe.extractor != IMPORTED:
            yaw = artifact.array("yaw", "floats", (count,))
            artifact.expect("points", "floats", (count, 68, 2))
        recipe = facts.recipe.as_meant_in(artifact.metadata["format_version"])
        return cls(dataset, recipe, facts.block_shape, digests, missed, yaw, artifact)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the path, never the values."""
        return _reopened, (self.path.absolute(), self.content_hash, self.dataset.name)


def _reopened(path: Path, content_hash: str, dataset_name: str) -> FeatureSet:
    features = FeatureSet.load(path)
    if features.content_hash != content_hash:
        raise InputError(f"{path} was replaced while it was in use")
    return replace(features, dataset=replace(features.dataset, name=dataset_name))
