"""Fisherfaces: linear discriminant analysis after PCA (Belhumeur, Hespanha and Kriegman 1997)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from pifr.arrays import Array, Floats, Texts
from pifr.methods.checks import require_repeated_subjects
from pifr.methods.projections import Projection
from pifr.methods.scorers import Cosine
from pifr.numerics.fisher import fisher_directions
from pifr.numerics.linalg import product
from pifr.numerics.pca import principal_components
from pifr.numerics.scatter import group_means


@dataclass
class Lda(Projection, Cosine):
    """Linear discriminant analysis (LDA, or Fisherfaces) after PCA.

    The directions along which subjects differ most, relative to how much their own images differ.
    They are sought among the first `pca_components`, and at most `components` of them are kept.
    """

    pca_components: PositiveInt = 400
    components: PositiveInt = 200
    ridge: NonNegativeFloat = 0.1

    def fit(self, features: Floats, subjects: Texts) -> Self:
        require_repeated_subjects(subjects, "lda")
        self._keep_projection(*fisherfaces(features, subjects, self.pca_components, self.components, self.ridge))
        return self


def fisherfaces(rows: Floats, labels: Array, pca_components: int, count: int, ridge: float) -> tuple[Floats, Floats]:
    """The mean of the rows, and the (width, count) projection that gives each class unit variance."""
    classes = group_means(rows, labels)
    # The within-class scatter has no more dimensions than this.
    mean, basis, variances = principal_components(rows, min(pca_components, len(rows) - len(classes.names)))
    offsets = product(classes.means - mean, basis) * np.sqrt(classes.counts / (len(rows) - 1))[:, None]
    return mean, product(basis, fisher_directions(offsets, variances, ridge, min(count, len(classes.names) - 1)))
