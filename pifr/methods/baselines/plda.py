"""Probabilistic LDA (Li, Fu, Mohammed, Elder and Prince 2012)."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from pifr.arrays import Floats, Texts
from pifr.methods.checks import require_repeated_subjects
from pifr.methods.footprint import require_square_matrices
from pifr.methods.projections import Projection
from pifr.numerics.linalg import eigh_descending, generalised_eigh, product, with_fixed_signs
from pifr.numerics.pca import principal_components
from pifr.numerics.scatter import Groups, group_means

# Of the mean variance. Without it, the noise of a few or repeated images would fall to zero.
_LEAST_NOISE = 1e-4
_LEAST_INITIAL_GAIN = 0.01  # EM cannot move a factor that starts at zero


class Factors(NamedTuple):
    """A centred sample is `identity @ h + session @ w + noise`, with one h a subject and one w an image."""

    identity: Floats  # (width, identity factors)
    session: Floats  # (width, session factors)
    noise: Floats  # (width,) variances

    def within(self) -> Floats:
        return self.session @ self.session.T + np.diag(self.noise)

    def diagonalised(self) -> tuple[Floats, Floats, Floats]:
        """With h rotated so that its entries stay independent given data: `identity`, W^-1 `identity`, and gains."""
        weights = np.linalg.solve(self.within(), self.identity)
        gains, rotation = eigh_descending(self.identity.T @ weights)
        return self.identity @ rotation, weights @ rotation, np.maximum(gains, 0)


@dataclass
class Plda(Projection):
    """Probabilistic LDA (PLDA): the likelihood ratio of one identity against two.

    Scores a pair by the log-likelihood ratio of one shared identity against two, under `Factors` fitted by EM.
    After EM, the noise gains `ridge` times the mean variance of the `pca_components`.
    """

    pca_components: PositiveInt = 500
    identity_factors: PositiveInt = 60
    session_factors: NonNegativeInt = 200
    iterations: NonNegativeInt = 50
    ridge: NonNegativeFloat = 0.3

    def fit(self, features: Floats, subjects: Texts) -> Self:
        require_repeated_subjects(subjects, "plda")
        classes = group_means(features, subjects)
        count = min(self.pca_components, len(features) - len(classes.names))
        require_square_matrices(14, min(count, features.shape[1]), "plda")
        mean, basis, variances = principal_components(features, count)
        classes = replace(classes, means=product(classes.means - mean, basis))
        scatter = np.diag(variances * (len(features) - 1))

        factors = initial_factors(scatter, classes, self.identity_factors, self.session_factors)
        for _ in range(self.iterations):
            factors = em_step(factors, scatter, classes)
        factors = factors._replace(noise=factors.noise + self.ridge * variances.mean())

        _, weights, self.gains_ = factors.diagonalised()
        self._keep_projection(mean, with_fixed_signs(product(basis, weights)))
        return self

    def compare(self, probes: Floats, gallery: Floats) -> Floats:
        shared = product(probes * self._cross_weights(), gallery.T)
        return shared + self._own_terms(probes)[:, None] + self._own_terms(gallery)

    def compare_pairs(self, first: Floats, second: Floats) -> Floats:
        return (first * second) @ self._cross_weights() + self._own_terms(first) + self._own_terms(second)

    def _cross_weights(self) -> Floats:
        """A transformed entry has the variance g + g^2 for its gain g, of which two images of a subject share g^2."""
        return (1 / (1 + 2 * self.gains_)).astype(np.float32)

    def _own_terms(self, rows: Floats) -> Floats:
        """The part of the ratio that depends on one image alone, with half of the constant."""
        gains = self.gains_
        constant = np.sum(2 * np.log1p(gains) - np.log1p(2 * gains)) / 4
        return (constant - rows**2 @ (gains / (2 * (1 + gains) * (1 + 2 * gains)))).astype(np.float32)


def initial_factors(scatter: Floats, classes: Groups, identity_count: int, session_count: int) -> Factors:
    """Start from the estimates of an analysis of variance."""
    images, subjects = classes.counts.sum(), len(classes.counts)
    weighted = classes.means * np.sqrt(classes.counts)[:, None]
    between = weighted.T @ weighted
    within = (scatter - between) / (images - subjects)

    spreads = np.sqrt(_floored(np.diag(within), scatter / images))
    values, vectors = eigh_descending(within / np.outer(spreads, spreads))
    count = min(session_count, len(values) - 1)
    rest = values[count:].mean()
    session = spreads[:, None] * vectors[:, :count] * np.sqrt(np.maximum(values[:count] - rest, 0))
    start = Factors(session[:, :0], session, _floored(rest * spreads**2, scatter / images))

    ratios, directions = generalised_eigh(between / (subjects - 1), start.within())
    count = min(identity_count, subjects - 1)
    gains = np.maximum(ratios[:count] - 1, _LEAST_INITIAL_GAIN) * subjects / images
    return start._replace(identity=start.within() @ directions[:, :count] * np.sqrt(gains))


def em_step(factors: Factors, scatter: Floats, classes: Groups) -> Factors:
    """One exact step. The centred samples enter only through their `scatter` (X'X) and class means."""
    images, counts = classes.counts.sum(), classes.counts[:, None].astype(np.float64)
    identity, weights, gains = factors.diagonalised()
    h_variances = 1 / (1 + counts * gains)
    h = product(classes.means, weights) * counts * h_variances
    xh = product(classes.means.T, counts * h)
    hh = product(h.T, counts * h) + np.diag(classes.counts @ h_variances)

    # Given h, the mean of w is linear in the residual x - identity @ h, so its moments follow from those above.
    to_w = np.linalg.solve(factors.within(), factors.session)
    identity_to_w = identity.T @ to_w
    xw = scatter @ to_w - xh @ identity_to_w
    hw = xh.T @ to_w - hh @ identity_to_w
    ww = to_w.T @ xw - identity_to_w.T @ hw + images * (np.eye(to_w.shape[1]) - factors.session.T @ to_w)

    xz = np.hstack([xh, xw])
    loadings = np.linalg.solve(np.block([[hh, hw], [hw.T, ww]]), xz.T).T
    noise = (np.diag(scatter) - np.sum(loadings * xz, axis=1)) / images
    return Factors(loadings[:, : len(gains)], loadings[:, len(gains) :], _floored(noise, scatter / images))


def _floored(noise: Floats, covariance: Floats) -> Floats:
    return np.maximum(noise, _LEAST_NOISE * np.diag(covariance).mean())
