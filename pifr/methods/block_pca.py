"""Shortening rows of many local descriptors, so that each place and each scale keeps its say."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from pifr.arrays import Floats
from pifr.chain.step import Step
from pifr.errors import InputError
from pifr.numerics.linalg import row_lengths
from pifr.numerics.pca import principal_components
from pifr.parallel import parallel_map, row_blocks

_ROWS_AT_ONCE = 512


def require_variation(features: Floats) -> None:
    if not any((row != features[0]).any() for row in features):
        raise InputError("the training features are all the same, so nothing can be learned from them")


@dataclass
class BlockPca(Step):
    """PCA of each group of feature blocks, which shortens long features before another method.

    Centre each block and give it unit length; then keep the leading `components` of each of `groups` runs of blocks.
    The runs are as equal as can be, so with as many groups as the features have scales, each holds one scale.

    With up to `whole_up_to` training images the rows stay whole, as so few span little of what tells subjects apart.
    """

    groups: PositiveInt = 3
    components: PositiveInt = 500
    whole_up_to: NonNegativeInt = 0

    def fit(self, features: Floats, blocks: int = 1) -> Self:
        require_variation(features)
        self.mean_ = features.mean(axis=0, dtype=np.float64).astype(np.float32).reshape(blocks, -1)
        if len(features) <= self.whole_up_to:
            return self
        groups = min(self.groups, blocks)
        edges = np.arange(groups + 1) * blocks // groups

        def basis_of(run: tuple[int, int]) -> Floats | None:
            rows = self._normalised(features, *run)
            return principal_components(rows, self.components).basis.astype(np.float32) if rows.any() else None

        runs = list(pairwise(edges.tolist()))
        bases = list(parallel_map(basis_of, runs))
        found = [basis for basis in bases if basis is not None]
        self.runs_ = np.array([run for run, basis in zip(runs, bases, strict=True) if basis is not None])
        self.counts_ = np.array([basis.shape[1] for basis in found])
        self.bases_ = np.concatenate([basis.ravel() for basis in found])
        return self

    def transform(self, features: Floats) -> Floats:
        if not hasattr(self, "bases_"):
            return self._normalised(features, 0, len(self.mean_))
        sizes = np.diff(self.runs_).ravel() * self.mean_.shape[1] * self.counts_
        bases = np.split(self.bases_, np.cumsum(sizes)[:-1])

        def shortened(rows: slice) -> Floats:
            runs = zip(self.runs_, bases, self.counts_, strict=True)
            return np.hstack(
                [self._normalised(features[rows], *run) @ basis.reshape(-1, count) for run, basis, count in runs]
            )

        return np.concatenate(list(parallel_map(shortened, row_blocks(len(features), _ROWS_AT_ONCE))))

    def _normalised(self, features: Floats, start: int, stop: int) -> Floats:
        blocks = features.reshape(len(features), *self.mean_.shape)[:, start:stop]
        centred = blocks - self.mean_[start:stop]
        centred /= row_lengths(centred)
        return centred.reshape(len(features), -1)
