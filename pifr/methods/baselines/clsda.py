"""Coupled latent space discriminant analysis, or ADMCLS (Sharma, Al Haj, Choi, Davis and Jacobs 2012)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from pifr.arrays import Bools, Floats, Texts
from pifr.methods.baselines.lda import fisherfaces
from pifr.methods.baselines.multi_view import Views
from pifr.methods.projections import PoseProjections
from pifr.methods.scorers import Cosine
from pifr.numerics.fisher import separating_directions
from pifr.numerics.linalg import product
from pifr.poses import angle_of


@dataclass
class Clsda(PoseProjections, Cosine):
    """Coupled latent space discriminant analysis (CLSDA): CCA couples the poses, and LDA is learned there.

    The CCA is multi-set, and its space has `latent` dimensions.
    The LDA also sees each image through the projections of the poses within `pose_error` degrees of its own.
    `latent_ridge` moves the coupling from CCA (0) towards the bilinear model; `ridge` belongs to the LDA.
    """

    name = "clsda"

    pca_components: PositiveInt = 150
    latent: PositiveInt = 40
    latent_ridge: NonNegativeFloat = 0.1
    pose_error: NonNegativeFloat = 15.0
    ridge: NonNegativeFloat = 0.01

    def fit(self, features: Floats, subjects: Texts, poses: Texts) -> Self:
        views = Views.of(features, subjects, poses, self.pca_components, self.name)
        count = min(self.latent, len(views.counts) - 1)
        stacked, _ = separating_directions(*views.scatters(), self.latent_ridge, count)
        couplings = views.in_feature_space(views.split(stacked))

        seen = [self._mistakable_for(pose, views.poses, poses) for pose in views.poses]
        latent = [
            product(features[rows] - mean, coupling)
            for rows, mean, coupling in zip(seen, views.means, couplings, strict=True)
        ]
        labels = np.concatenate([subjects[rows] for rows in seen])
        _, discriminant = fisherfaces(np.vstack(latent), labels, count, count, self.ridge)
        self._keep_projections(views.poses, views.means, [product(each, discriminant) for each in couplings])
        return self

    def _mistakable_for(self, pose: str, trained: Texts, poses: Texts) -> Bools:
        """Which images have `pose`, or an angle close to it. A named pose has no neighbours."""
        angle = angle_of(pose)
        near = [
            other
            for other in trained
            if angle is not None and (its := angle_of(other)) is not None and abs(its - angle) <= self.pose_error
        ]
        return np.isin(poses, [pose, *near])
