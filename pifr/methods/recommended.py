"""The recommended metric: a soft discriminant, and a cosine that allows for how ordinary each image looks."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from pifr.arrays import Floats, Texts
from pifr.chain.batch import Batch
from pifr.chain.step import Step
from pifr.errors import UnsuitedError
from pifr.methods.block_pca import require_variation
from pifr.methods.checks import require_repeated_subjects
from pifr.methods.footprint import require_square_matrices
from pifr.metrics.verification import best_threshold
from pifr.numerics.linalg import eigh_descending, gram, product, svd, unit_rows, whitener, with_ridge
from pifr.numerics.pca import principal_components
from pifr.numerics.scatter import Groups, group_means

_VALIDATED_FOLDS = 3
_FULL_COHORT = 20  # subjects


@dataclass
class Recommended(Step):
    """Whiten what varies within subjects, weigh each direction by how much subjects differ along it, and take cosines.

    Rows wider than `components` go through PCA first. With no more training images than that, what lies outside their
    span is kept too, as new subjects differ mostly there.

    The within-subject covariance gains its mean eigenvalue times
    `ridge` times its dimensions per degree of freedom. The weights are drawn toward 1 as if by `prior_subjects` more
    subjects, and are all 1 without `between`. Each score loses `cohort` times the spread of its two images' cosines
    with the training images, which follows from their second moments: the model keeps no image and no subject's mean.

    The chain places the `threshold` on the listed pairs of a fold that it holds out. With "cross-validated", further
    fits place it on pairs drawn from more subjects, and the metric learns from all of them. "across-poses" does the
    same with only those pairs whose poses differ.
    """

    components: PositiveInt = 2000
    ridge: PositiveFloat = 1.0
    between: bool = True
    prior_subjects: NonNegativeFloat = 10.0
    cohort: NonNegativeFloat = 2.5
    threshold: Literal["held-out", "cross-validated", "across-poses"] = "held-out"

    @property
    def threshold_(self) -> float | None:
        # The chain asks before `fit` too, to know whether it must hold a fold out.
        return vars(self).get("validated_", np.nan) if self.threshold != "held-out" else None

    def fit(self, features: Floats, subjects: Texts, poses: Texts | None = None, seed: int = 0) -> Self:
        require_repeated_subjects(subjects, "recommended")
        require_variation(features)
        require_square_matrices(6, min(self.components, features.shape[1]), "recommended")
        if self.threshold != "held-out":
            self.validated_ = self._cross_validated_threshold(features, subjects, poses, seed)
        self.mean_ = features.mean(axis=0, dtype=np.float64).astype(np.float32)
        rows = features - self.mean_
        self.span_: Floats | None = None
        if rows.shape[1] <= self.components:
            self.projection_, _ = self._metric(rows, subjects)
        else:
            basis = principal_components(rows, self.components).basis.astype(np.float32)
            metric, self.outside_weight_ = self._metric(product(rows, basis), subjects)
            self.projection_ = product(basis, metric)
            self.span_ = basis if len(rows) <= self.components else None
        directions = self._directions(features)[:, : self.projection_.shape[1]]
        # With few subjects, a spread shows only likeness to those few, which would shift each image's scores at random.
        self.moments_ = gram(directions) / len(directions) * min(1, len(np.unique(subjects)) / _FULL_COHORT) ** 2
        return self

    def transform(self, features: Floats) -> Floats:
        """A unit vector, and then what the image's scores lose."""
        directions = self._directions(features)
        inside = directions[:, : len(self.moments_)]
        variances = np.vecdot(product(inside, self.moments_), inside)
        return np.column_stack([directions, self.cohort / 2 * np.sqrt(np.maximum(variances, 0))])

    def compare(self, probes: Floats, gallery: Floats) -> Floats:
        return product(probes[:, :-1], gallery[:, :-1].T) - probes[:, -1:] - gallery[:, -1]

    def compare_pairs(self, first: Floats, second: Floats) -> Floats:
        return np.vecdot(first[:, :-1], second[:, :-1]) - first[:, -1] - second[:, -1]

    def _directions(self, features: Floats) -> Floats:
        rows = features - self.mean_
        projected = product(rows, self.projection_)
        if (span := getattr(self, "span_", None)) is None:  # a stored model leaves out what is None
            return unit_rows(projected)
        outside = rows - product(product(rows, span), span.T)
        return unit_rows(np.hstack([projected, self.outside_weight_ * outside]))

    def _cross_validated_threshold(self, features: Floats, subjects: Texts, poses: Texts | None, seed: int) -> float:
        drawn = Batch(features, subjects=subjects, seed=seed).with_drawn_pairs()
        assert drawn.pairs is not None and drawn.same is not None and drawn.folds is not None
        scores = np.full(len(drawn.pairs), np.nan)
        for fold in np.unique(drawn.folds)[:_VALIDATED_FOLDS]:
            held = drawn.folds == fold
            others = ~np.isin(subjects, subjects[drawn.pairs[held]])
            model = replace(self, threshold="held-out").fit(features[others], subjects[others])
            scores[held] = model.compare_pairs(*(model.transform(features[side]) for side in drawn.pairs[held].T))
        scored = ~np.isnan(scores)
        if self.threshold == "across-poses":
            scored &= poses is not None and poses[drawn.pairs[:, 0]] != poses[drawn.pairs[:, 1]]
            if len(np.unique(drawn.same[scored])) < 2:
                raise UnsuitedError("a threshold across poses takes subjects who are each labelled in several poses")
        return best_threshold(scores[scored & drawn.same], scores[scored & ~drawn.same])

    def _metric(self, rows: Floats, subjects: Texts) -> tuple[Floats, float]:
        """The linear map, and the weight that it would give a direction in which no training image varies."""
        groups = group_means(rows, subjects)
        ridge = self.ridge * rows.shape[1] / (len(rows) - len(groups.names))
        within = _within_covariance(rows, groups)
        ridged = with_ridge(within, ridge)
        projection, unseen = whitener(ridged).astype(np.float32), float(ridged[0, 0] - within[0, 0]) ** -0.5
        if not self.between:
            return projection, unseen
        means = product((groups.means - groups.means.mean(axis=0)).astype(np.float32), projection)
        variances, axes = _spread_along_axes(means)
        trust = len(means) / (len(means) + self.prior_subjects)
        weights, elsewhere = np.sqrt(trust * variances / (1 + variances) + 1 - trust), (1 - trust) ** 0.5
        extra = product(projection, (axes * (weights - elsewhere)).astype(np.float32))
        return elsewhere * projection + product(extra, axes.T.astype(np.float32)), elsewhere * unseen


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
