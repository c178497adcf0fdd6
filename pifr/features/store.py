"""The features artifact."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pifr import artifacts
from pifr.arrays import Bools, Floats, Texts
from pifr.datasets.dataset import Dataset
from pifr.features.recipe import Recipe

IMPORTED = "imported"  # the extractor named in the recipe of features that were made outside pifr


@dataclass(frozen=True)
class FeatureSet:
    """One row of every array per sample of `dataset`.

    `features` is float32, and each row holds `block_shape` = (blocks, values per block). `digests` identify the
    images' content, whatever their names. The last three exist where landmarks were found: `missed` marks fallback
    crops, `yaw` is in degrees, and `points` is (n, 68, 2) in the frame's pixels.
    """

    path: Path
    dataset: Dataset
    recipe: Recipe
    features: Floats
    block_shape: tuple[int, int]
    digests: Texts
    missed: Bools | None = None
    yaw: Floats | None = None
    points: Floats | None = None

    @classmethod
    def load(cls, path: Path) -> Self:
        artifact = artifacts.read(path, "features")
        blocks, width = artifact.metadata["block_shape"]
        return cls(
            path,
            Dataset.restore(artifact),
            Recipe(**artifact.metadata["recipe"]),
            artifact["features"],
            (blocks, width),
            artifact["digests"],
            *(artifact.arrays.get(name) for name in ("missed", "yaw", "points")),
        )
