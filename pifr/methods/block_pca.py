"""Shortening rows of many local descriptors, so that each place and each scale keeps its say."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from pifr.arrays import Floats
from pifr.chain.step import Step
from pifr.errors import InputError
from pifr.numerics.linalg import product, unit_rows
from pifr.numerics.pca import principal_components
from pifr.parallel import row_blocks

_ROWS_AT_ONCE = 256


def require_variation(features: Floats) -> None:
    if not np.ptp(features, axis=0).any():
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
        runs, found = [], []
        for start, stop in pairwise(edges.tolist()):
            rows = self._normalised(features, start, stop)
            if rows.any():
                runs.append((start, stop))
                found.append(principal_components(rows, self.components).basis.astype(np.float32))
            del rows
        self.runs_ = np.array(runs)
        self.counts_ = np.array([basis.shape[1] for basis in found])
        self.bases_ = np.concatenate([basis.ravel() for basis in found])
        return self

    def transform(self, features: Floats) -> Floats:
        if not hasattr(self, "bases_"):
            return self._normalised(features, 0, len(self.mean_))
        sizes = np.diff(self.runs_).ravel() * self.mean_.shape[1] * self.counts_
        bases = np.split(self.bases_, np.cumsum(sizes)[:-1])
        return np.hstack(
            [
                product(self._normalised(features, *run), basis.reshape(-1, count))
                for run, basis, count in zip(self.runs_, bases, self.counts_, strict=True)
            ]
        )

    def _normalised(self, features: Floats, start: int, stop: int) -> Floats:
        blocks = features.reshape(len(features), *self.mean_.shape)[:, start:stop]
        centred = blocks - self.mean_[start:stop]
        for rows in row_blocks(len(centred), _ROWS_AT_ONCE):  # spares a second copy of the training set
            centred[rows] = unit_rows(centred[rows])
        return centred.reshape(len(features), -1)
