"""Fisherfaces: linear discriminant analysis after PCA (Belhumeur, Hespanha and Kriegman 1997)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from pifr.arrays import Floats, Texts
from pifr.methods.checks import require_repeated_subjects
from pifr.methods.scorers import Cosine
from pifr.numerics.fisher import fisher_directions
from pifr.numerics.linalg import product
from pifr.numerics.pca import principal_components
from pifr.numerics.scatter import class_scatters


@dataclass
class Lda(Cosine):
    """The directions along which subjects differ most, relative to how much their own images differ.

    They are sought among the first `pca_components`, and at most `components` of them are kept.
    """

    pca_components: PositiveInt = 300
    components: PositiveInt = 200
    ridge: NonNegativeFloat = 0.03

    def fit(self, features: Floats, subjects: Texts) -> Self:
        require_repeated_subjects(subjects, "lda")
        classes = len(np.unique(subjects))
        # The within-class scatter has no more dimensions than this.
        mean, basis, _ = principal_components(features, min(self.pca_components, len(features) - classes))
        reduced = product(features - mean, basis)
        within, between = class_scatters(reduced, subjects)
        count = min(self.components, classes - 1)
        directions = fisher_directions(within / len(features), between / len(features), self.ridge, count)
        projection = basis @ directions
        self.projection_ = projection.astype(np.float32)
        self.offset_ = (mean @ projection).astype(np.float32)
        return self

    def transform(self, features: Floats) -> Floats:
        return product(features, self.projection_) - self.offset_
