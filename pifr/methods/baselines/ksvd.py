"""Matching sparse codes on a K-SVD dictionary of frontal faces (Aharon, Elad and Bruckstein 2006)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from pifr.arrays import Floats, Texts
from pifr.methods.baselines.domains import source_domain
from pifr.methods.projections import Projection
from pifr.methods.scorers import Cosine
from pifr.numerics.linalg import unit_rows
from pifr.numerics.pca import principal_components
from pifr.numerics.sparse_coding import ksvd, omp


@dataclass
class Ksvd(Projection, Cosine):
    """Sparse codes on one K-SVD dictionary for all poses.

    Every image, whatever its pose, becomes a code with `sparsity` non-zeros on the same `atoms`.
    """

    pca_components: PositiveInt = 200
    atoms: PositiveInt = 50
    sparsity: PositiveInt = 40
    iterations: NonNegativeInt = 5

    def fit(self, features: Floats, poses: Texts | None = None, seed: int = 0) -> Self:
        source = source_domain(features, poses, "ksvd")
        mean, basis, _ = principal_components(source, self.pca_components)
        self._keep_projection(mean, basis)
        signals = unit_rows(super().transform(source))
        self.atoms_ = ksvd(signals, self.atoms, self.sparsity, self.iterations, np.random.default_rng(seed))
        return self

    def transform(self, features: Floats) -> Floats:
        return omp(unit_rows(super().transform(features)), self.atoms_, self.sparsity)
