"""Large-scale metric learning, better known as KISSME (Koestinger et al., 2012)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveInt

from pifr.arrays import Floats, Texts
from pifr.errors import InputError
from pifr.methods.checks import require_repeated_subjects
from pifr.methods.projections import Projection
from pifr.methods.scorers import Euclidean
from pifr.numerics.kissme import Ridge, kissme, pair_covariances
from pifr.numerics.linalg import product
from pifr.numerics.pca import principal_components


@dataclass
class Lsml(Projection, Euclidean):
    """Large-scale metric learning (LSML, or KISSME) after PCA.

    Reduce to `components` by PCA, then map to where the KISSME distance is Euclidean.
    """

    components: PositiveInt = 200
    ridge: Ridge = 0.03

    def fit(self, features: Floats, subjects: Texts) -> Self:
        require_repeated_subjects(subjects, "lsml")
        mean, basis, _ = principal_components(features, self.components)
        values, vectors = kissme(pair_covariances(product(features - mean, basis), subjects), self.ridge)
        if not len(values):
            raise InputError("lsml finds no direction in which subjects differ more than one subject's images do")
        self._keep_projection(mean, basis @ (vectors * np.sqrt(values)))
        return self
