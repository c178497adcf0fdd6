"""The discriminative pose-free descriptor (Sanyal, Mudunuri and Biswas, ICCV 2015). See docs/dpfd.md."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from pifr.arrays import Floats, Texts
from pifr.methods.checks import require_repeated_subjects, require_several_poses
from pifr.methods.step import Step
from pifr.numerics import subspace_points
from pifr.numerics.grassmann import along_path
from pifr.numerics.kissme import kissme, pair_covariances
from pifr.numerics.pca import principal_components


@dataclass
class Pfd(Step):
    """The pose-free descriptor: DPFD without its metrics."""

    dimensions: PositiveInt = 40
    subspaces: PositiveInt = 12
    regions: PositiveInt = 4

    def fit(self, features: Floats, poses: Texts, subjects: Texts, blocks: int = 1) -> Self:
        stops = require_several_poses(poses, "dpfd")
        self.mean_ = features.mean(axis=0)
        parts = np.split(features - self.mean_, blocks, axis=1)
        bases = [[principal_components(part[poses == pose]).basis for pose in stops] for part in parts]
        size = min(self.dimensions, parts[0].shape[1] // 2, *(basis.shape[1] for block in bases for basis in block))
        marks = np.rint(np.linspace(0, self.subspaces - 1, len(stops)))
        positions = np.interp(np.arange(self.subspaces), marks, np.arange(len(stops)))
        maps = []
        for part, block in zip(parts, bases, strict=True):
            path = along_path(np.stack([basis[:, :size] for basis in block]), positions)
            for region in np.split(path, self.regions):
                weighted = np.split(self._weigh(np.hstack(list(region)), part, subjects), len(region), axis=1)
                maps.append([piece @ basis.T for piece, basis in zip(weighted, region, strict=True)])
        self.maps_ = np.array(maps, np.float32)
        return self

    def _weigh(self, columns: Floats, rows: Floats, subjects: Texts) -> Floats:
        return columns

    def transform(self, features: Floats) -> Floats:
        parts = (features - self.mean_).reshape(len(features), -1, self.maps_.shape[2])
        vectors = np.repeat(parts, self.regions, axis=1).swapaxes(0, 1) @ self.maps_.swapaxes(0, 1)
        subspace_points.orthonormalise(vectors)
        return vectors.transpose(2, 0, 1, 3).reshape(len(features), -1)

    def compare(self, probes: Floats, gallery: Floats) -> Floats:
        return -subspace_points.squared_distances(self._bases(probes), self._bases(gallery))

    def compare_pairs(self, first: Floats, second: Floats) -> Floats:
        return -subspace_points.paired_squared_distances(self._bases(first), self._bases(second))

    def _bases(self, descriptors: Floats) -> Floats:
        return descriptors.reshape(len(descriptors), -1, len(self.maps_), self.maps_.shape[-1])


@dataclass
class Dpfd(Pfd):
    """The discriminative pose-free descriptor."""

    ridge: PositiveFloat = 0.01

    def _weigh(self, columns: Floats, rows: Floats, subjects: Texts) -> Floats:
        require_repeated_subjects(subjects, "dpfd")
        values, vectors = kissme(pair_covariances(rows @ columns, subjects), self.ridge)
        return columns @ (vectors * np.sqrt(values)) @ vectors.T
