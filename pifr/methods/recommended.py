"""The recommended metric: a soft discriminant, and a cosine that allows for how ordinary each image looks."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from pifr.arrays import Floats, Texts
from pifr.methods.batch import Batch
from pifr.methods.block_pca import require_variation
from pifr.methods.checks import require_repeated_subjects
from pifr.methods.footprint import require_square_matrices
from pifr.methods.step import Step
from pifr.metrics.verification import best_threshold
from pifr.numerics.linalg import eigh_descending, gram, product, svd, unit_rows, whitener, with_ridge
from pifr.numerics.pca import principal_components
from pifr.numerics.scatter import Groups, group_means

_VALIDATED_FOLDS = 3


@dataclass
class Recommended(Step):
    """Whiten what varies within subjects, weigh each direction by how much subjects differ along it, and take cosines.

    Rows wider than `components` go through PCA first. The within-subject covariance gains its mean eigenvalue times
    `ridge` times its dimensions per degree of freedom. The weights are drawn toward 1 as if by `prior_subjects` more
    subjects, and are all 1 without `between`. Each score loses `cohort` times the spread of its two images' cosines
    with the training images, which follows from their second moments: the model keeps no image and no subject's mean.

    The chain places the `threshold` on the listed pairs of a fold that it holds out. With "cross-validated", further
    fits place it on pairs drawn from more subjects, and the metric learns from all of them.
    """

    components: PositiveInt = 2000
    ridge: PositiveFloat = 1.0
    between: bool = True
    prior_subjects: NonNegativeFloat = 10.0
    cohort: NonNegativeFloat = 2.5
    threshold: Literal["held-out", "cross-validated"] = "held-out"

    @property
    def threshold_(self) -> float | None:
        # The chain asks before `fit` too, to know whether it must hold a fold out.
        return vars(self).get("validated_", np.nan) if self.threshold == "cross-validated" else None

    def fit(self, features: Floats, subjects: Texts, seed: int = 0) -> Self:
        require_repeated_subjects(subjects, "recommended")
        require_variation(features)
        require_square_matrices(6, min(self.components, features.shape[1]), "recommended")
        if self.threshold == "cross-validated":
            self.validated_ = self._cross_validated_threshold(features, subjects, seed)
        self.mean_ = features.mean(axis=0, dtype=np.float64).astype(np.float32)
        rows = features - self.mean_
        if rows.shape[1] > self.components:
            basis = principal_components(rows, self.components).basis.astype(np.float32)
            self.projection_ = product(basis, self._metric(product(rows, basis), subjects))
        else:
            self.projection_ = self._metric(rows, subjects)
        directions = self._directions(features)
        self.moments_ = gram(directions) / len(directions)
        return self

    def transform(self, features: Floats) -> Floats:
        """A unit vector, and then what the image's scores lose."""
        directions = self._directions(features)
        variances = np.vecdot(product(directions, self.moments_), directions)
        return np.column_stack([directions, self.cohort / 2 * np.sqrt(np.maximum(variances, 0))])

    def compare(self, probes: Floats, gallery: Floats) -> Floats:
        return product(probes[:, :-1], gallery[:, :-1].T) - probes[:, -1:] - gallery[:, -1]

    def compare_pairs(self, first: Floats, second: Floats) -> Floats:
        return np.vecdot(first[:, :-1], second[:, :-1]) - first[:, -1] - second[:, -1]

    def _directions(self, features: Floats) -> Floats:
        return unit_rows(product(features - self.mean_, self.projection_))

    def _cross_validated_threshold(self, features: Floats, subjects: Texts, seed: int) -> float:
        drawn = Batch(features, subjects=subjects, seed=seed).with_drawn_pairs()
        assert drawn.pairs is not None and drawn.same is not None and drawn.folds is not None
        scores = np.full(len(drawn.pairs), np.nan)
        for fold in np.unique(drawn.folds)[:_VALIDATED_FOLDS]:
            held = drawn.folds == fold
            others = ~np.isin(subjects, subjects[drawn.pairs[held]])
            model = replace(self, threshold="held-out").fit(features[others], subjects[others])
            scores[held] = model.compare_pairs(*(model.transform(features[side]) for side in drawn.pairs[held].T))
        scored = ~np.isnan(scores)
        return best_threshold(scores[scored & drawn.same], scores[scored & ~drawn.same])

    def _metric(self, rows: Floats, subjects: Texts) -> Floats:
        groups = group_means(rows, subjects)
        ridge = self.ridge * rows.shape[1] / (len(rows) - len(groups.names))
        projection = whitener(with_ridge(_within_covariance(rows, groups), ridge)).astype(np.float32)
        if not self.between:
            return projection
        means = product((groups.means - groups.means.mean(axis=0)).astype(np.float32), projection)
        variances, axes = _spread_along_axes(means)
        trust = len(means) / (len(means) + self.prior_subjects)
        weights, elsewhere = np.sqrt(trust * variances / (1 + variances) + 1 - trust), (1 - trust) ** 0.5
        extra = product(projection, (axes * (weights - elsewhere)).astype(np.float32))
        return elsewhere * projection + product(extra, axes.T.astype(np.float32))


def _spread_along_axes(rows: Floats) -> tuple[Floats, Floats]:
    """Mean squares, and orthonormal columns outside which the rows have none."""
    if 2 * len(rows) < rows.shape[1]:
        _, values, axes = svd(rows.astype(np.float64))
        return values**2 / len(rows), axes.T
    variances, axes = eigh_descending(gram(rows) / len(rows))
    return np.maximum(variances, 0), axes


def _within_covariance(rows: Floats, groups: Groups) -> Floats:
    """A subject weighs as the root of its number of images, so that the most photographed do not decide alone."""
    weights = groups.counts**-0.5
    residuals = rows - groups.means.astype(np.float32)[groups.index]
    residuals *= np.sqrt(weights, dtype=np.float32)[groups.index, None]
    return gram(residuals).astype(np.float64) / (weights @ (groups.counts - 1))
