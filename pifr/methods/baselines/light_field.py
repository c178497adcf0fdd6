"""Eigen light-fields (Gross, Matthews and Baker 2004)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from pifr.arrays import Floats, Texts
from pifr.methods.baselines.multi_view import Views
from pifr.methods.projections import PoseProjections
from pifr.methods.scorers import Cosine
from pifr.numerics.linalg import with_ridge
from pifr.numerics.pca import principal_components
from pifr.numerics.scatter import group_means


@dataclass
class LightField(PoseProjections, Cosine):
    """Eigen light-fields: PCA of each subject's images in all poses, fitted to the one pose at hand.

    A light-field is a subject's images in all poses. One image's coefficients are fitted to its own pose's part.
    Each pose is first reduced to `pca_components`; `components` eigen light-fields are kept. Coefficients are in
    standard deviations, so `ridge` acts as a Gaussian prior on them; 0 gives plain least squares.
    """

    name = "light-field"

    pca_components: PositiveInt = 300
    components: PositiveInt = 100
    ridge: NonNegativeFloat = 0.3

    def fit(self, features: Floats, subjects: Texts, poses: Texts) -> Self:
        # Only a subject's mean in each pose enters its light-field, and PCA of those alone is much quicker.
        cells, index = np.unique(np.column_stack([subjects, poses]), axis=0, return_inverse=True)
        means = group_means(features, index.ravel()).means
        views = Views.of(means, cells[:, 0], cells[:, 1], self.pca_components, self.name)
        # The fields are centred already, and a pose that a subject lacks stands at that pose's mean.
        _, basis, variances = principal_components(views.fields, self.components, centre=False)
        maps = [
            block @ np.linalg.pinv(with_ridge(block.T @ block, self.ridge), hermitian=True)
            for block in views.split(basis * np.sqrt(variances))
        ]
        self._keep_projections(views.poses, views.means, views.in_feature_space(maps))
        return self
