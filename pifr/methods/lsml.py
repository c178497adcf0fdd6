"""Large-scale metric learning, better known as KISSME (Koestinger et al., 2012)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from pifr.arrays import Floats, Texts
from pifr.methods.checks import require_repeated_subjects
from pifr.methods.scorers import Euclidean
from pifr.numerics.kissme import kissme, pair_covariances
from pifr.numerics.linalg import product
from pifr.numerics.pca import principal_components


@dataclass
class Lsml(Euclidean):
    """Reduce to `components` by PCA, then map to where the KISSME distance is Euclidean."""

    components: PositiveInt = 100
    ridge: PositiveFloat = 0.01

    def fit(self, features: Floats, subjects: Texts) -> Self:
        require_repeated_subjects(subjects, "lsml")
        mean, basis, _ = principal_components(features, self.components)
        values, vectors = kissme(pair_covariances(product(features - mean, basis), subjects), self.ridge)
        self.mean_ = mean.astype(np.float32)
        self.projection_ = (basis @ vectors * np.sqrt(values)).astype(np.float32)
        return self

    def transform(self, features: Floats) -> Floats:
        return product(features - self.mean_, self.projection_)
