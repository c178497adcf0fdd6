"""Moving the embeddings of turned faces to where their frontal views lie."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveFloat

from pifr.arrays import Floats, Texts
from pifr.errors import InputError
from pifr.methods.checks import require_several_poses
from pifr.methods.footprint import require_square_matrices
from pifr.methods.projections import PoseProjections
from pifr.methods.scorers import Euclidean
from pifr.numerics.linalg import gram, product, with_ridge
from pifr.numerics.scatter import group_means
from pifr.poses import is_frontal

MAX_WIDTH = 4096


@dataclass
class PoseAdapter(PoseProjections, Euclidean):
    """A ridge regression for each pose, from an embedding to its subject's frontal one.

    The target is the subject's frontal mean, and the `ridge` draws the regression toward the identity.
    Regression shrinks, so each pose is then stretched to the spread of the frontal images, which only lose their mean.
    """

    name = "pose-adapter"

    ridge: PositiveFloat = 10.0

    def fit(self, features: Floats, subjects: Texts, poses: Texts) -> Self:
        distinct, frontal, width = require_several_poses(poses, self.name), is_frontal(poses), features.shape[1]
        if width > MAX_WIDTH:
            raise InputError(f"{self.name} is for embeddings of up to {MAX_WIDTH} values, not {width}; put pca first")
        require_square_matrices(4 + 3 * len(distinct) // 2, width, f"{self.name} for {len(distinct)} poses")
        enrolled = group_means(features[frontal], subjects[frontal])
        spread = features[frontal].var(axis=0, dtype=np.float64).sum()
        means, maps = [], []
        for pose in distinct:
            rows = features[poses == pose].astype(np.float64)
            means.append(rows.mean(axis=0))
            mapping, owners = np.eye(width), subjects[poses == pose]
            if (paired := np.isin(owners, enrolled.names)).any() and pose != poses[frontal][0]:
                inputs, targets = (
                    rows[paired] - means[-1],
                    enrolled.means[np.searchsorted(enrolled.names, owners[paired])],
                )
                changes = targets - targets.mean(axis=0) - inputs
                mapping += np.linalg.solve(with_ridge(gram(inputs), self.ridge), product(inputs.T, changes))
                mapping *= np.sqrt(spread / (product(rows, mapping).var(axis=0).sum() or spread or 1)) or 1
            maps.append(mapping)
        self._keep_projections(distinct, means, maps)
        return self
