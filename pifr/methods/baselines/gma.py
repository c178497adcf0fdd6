"""Generalised multiview analysis in its LDA form, GMLDA (Sharma, Kumar, Daume and Jacobs, 2012)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from pifr.arrays import Floats, Texts
from pifr.methods.baselines.coupled_domains import CoupledDomains, Domain
from pifr.methods.footprint import require_square_matrices
from pifr.methods.scorers import Cosine
from pifr.numerics.kissme import Ridge
from pifr.numerics.linalg import generalised_eigh, product
from pifr.numerics.scatter import class_scatters, group_means


@dataclass
class Gma(Cosine):
    """Generalized multiview analysis (GMA): one projection for the gallery, and one for the probes.

    It keeps the `directions` that both separate subjects and make the two projections agree.
    `coupling` weighs the covariance of the two domains' subject means against each domain's own separation.
    """

    components: PositiveInt = 200
    directions: PositiveInt = 100
    coupling: PositiveFloat = 30.0
    ridge: Ridge = 0.1

    def fit(self, features: Floats, subjects: Texts, poses: Texts) -> Self:
        require_square_matrices(44, min(self.components, *features.shape), "gma")
        (mean, basis, _), *domains = CoupledDomains.of(features, subjects, poses, self.components, "gma")
        (within, between, exemplars), (other_within, other_between, others) = map(self._statistics, domains)
        cross = self.coupling * exemplars.T @ others / len(exemplars)
        balance, zeros = np.trace(within) / np.trace(other_within), np.zeros_like(cross)
        _, vectors = generalised_eigh(
            np.block([[between, cross], [cross.T, other_between]]),
            np.block([[within, zeros], [zeros, balance * other_within]]),
        )
        projections = basis @ np.stack(np.vsplit(vectors[:, : min(self.directions, len(exemplars) - 1, len(cross))], 2))
        centres = np.stack([mean + basis @ domain.rows.mean(axis=0) for domain in domains])
        self.projections_ = projections.astype(np.float32)
        self.offsets_ = (centres[:, None] @ projections).astype(np.float32)
        return self

    def transform(self, features: Floats, role: str) -> Floats:
        side = int(role == "probe")
        return product(features, self.projections_[side]) - self.offsets_[side]

    def _statistics(self, domain: Domain) -> tuple[Floats, Floats, Floats]:
        """The covariances within and between subjects, and the centred subject means."""
        within, between = (scatter / len(domain.rows) for scatter in class_scatters(*domain))
        # The ridge follows the total variance, as one image for each subject leaves none within subjects.
        ridge = self.ridge * np.trace(within + between) / len(within) * np.eye(len(within))
        return within + ridge, between, group_means(*domain).means - domain.rows.mean(axis=0)
