"""Subspace interpolation by dictionary learning (Ni, Qiu and Chellappa 2013)."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from pifr.arrays import Floats, Texts
from pifr.methods.baselines.domains import DomainProjection, Domains, both_domains
from pifr.methods.scorers import Cosine
from pifr.numerics.linalg import eigh_descending, product, unit_rows, with_fixed_signs, with_ridge
from pifr.numerics.pca import principal_components
from pifr.numerics.sparse_coding import ksvd, omp


@dataclass
class DictionaryPath(DomainProjection, Cosine):
    """Domain adaptation by a path of dictionaries from the training images to the unlabelled probes.

    A path of dictionaries leads from the source's to one that fits the target, in at most `steps` steps.
    A gallery image is coded on the first and a probe on the last. Its feature is that code's reconstruction by every
    dictionary, side by side, in principal components that are divided by their standard deviations to the power
    `whiten`. The path ends early once its atoms move by less than `tolerance`.
    """

    pca_components: PositiveInt = 200
    atoms: PositiveInt = 100
    sparsity: PositiveInt = 60
    iterations: NonNegativeInt = 5
    steps: PositiveInt = 5
    ridge: PositiveFloat = 3.0
    tolerance: NonNegativeFloat = 0.01
    whiten: Annotated[float, Field(ge=0, le=1)] = 0.5

    def fit(
        self, features: Floats, poses: Texts | None = None, unlabelled: Floats | None = None, seed: int = 0
    ) -> Self:
        domains = both_domains(features, poses, unlabelled, "dictionary-path")
        self._keep_projection(domains, self._joint_basis(domains))
        source = unit_rows(super().transform(domains.source, "gallery"))
        target = unit_rows(super().transform(domains.target, "probe"))
        first = ksvd(source, self.atoms, self.sparsity, self.iterations, np.random.default_rng(seed))
        path = dictionary_path(first, target, self.sparsity, self.steps, self.ridge, self.tolerance)
        self.ends_ = path[[0, -1]]

        # The side-by-side reconstructions are long, but span no more dimensions than there are atoms.
        values, vectors = eigh_descending(np.mean(path @ path.mT, axis=0))
        embedding = vectors * np.sqrt(np.maximum(values, 0))
        codes = np.vstack([omp(source, path[0], self.sparsity), omp(target, path[-1], self.sparsity)])
        _, basis, variances = principal_components(product(codes, embedding), centre=False)
        self.embedding_ = with_fixed_signs(embedding @ basis / variances ** (self.whiten / 2)).astype(np.float32)
        return self

    def transform(self, features: Floats, role: str) -> Floats:
        signals = unit_rows(super().transform(features, role))
        return product(omp(signals, self.ends_[int(role == "probe")], self.sparsity), self.embedding_)

    def _joint_basis(self, domains: Domains) -> Floats:
        """Spans the leading components of each domain, however few images the other leaves it."""
        bases = np.hstack([principal_components(rows, self.pca_components).basis for rows in domains])
        return principal_components(bases.T, centre=False).basis


def dictionary_path(first: Floats, target: Floats, sparsity: int, steps: int, ridge: float, tolerance: float) -> Floats:
    """(dictionaries, atoms, width). Each step is a ridge regression of the target's residuals on its codes."""
    path = [first]
    for _ in range(steps):
        codes = omp(target, path[-1], sparsity).astype(np.float64)
        change = np.linalg.solve(with_ridge(codes.T @ codes, ridge), codes.T @ (target - codes @ path[-1]))
        path.append(unit_rows(path[-1] + change).astype(first.dtype))
        if np.linalg.norm(change) < tolerance * np.linalg.norm(first):
            break
    return np.array(path)
