"""Multidimensional scaling as transformation learning (Biswas, Aggarwal, Flynn and Bowyer, 2013)."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveInt

from pifr.arrays import Floats, Texts
from pifr.methods.baselines.coupled_domains import CoupledDomains, Domain
from pifr.methods.footprint import require_square_matrices
from pifr.methods.projections import Projection
from pifr.methods.scorers import Euclidean
from pifr.numerics.kissme import Ridge
from pifr.numerics.linalg import with_ridge
from pifr.numerics.scatter import group_means

# The stress covers every pair of a gallery image and a probe, so it is estimated from this many of each.
STRESS_ROWS = 1000


@dataclass
class Mds(Projection, Euclidean):
    """Multidimensional scaling (MDS): a map that gives probes the distances of their frontal images.

    A linear map under which a probe lies as far from each gallery image as its subject's frontal images do.
    The loss is `structure` x the mean squared error of those distances, plus the rest x the mean squared distance
    within a subject, plus a `ridge` on the map.
    """

    components: PositiveInt = 200
    structure: Annotated[float, Field(gt=0, le=1)] = 0.5
    ridge: Ridge = 0.01
    iterations: PositiveInt = 15

    def fit(self, features: Floats, subjects: Texts, poses: Texts, seed: int = 0) -> Self:
        require_square_matrices(14, min(self.components, *features.shape), "mds")
        (mean, basis, _), gallery, probe = CoupledDomains.of(features, subjects, poses, self.components, "mds")
        rng = np.random.default_rng(seed)
        frontals = group_means(*gallery).means
        first, second = _some_of(gallery, rng), _some_of(probe, rng)
        targets = _distances(frontals[first.subjects], frontals[second.subjects])
        every = _mean_outer_difference(*(Domain(rows, np.zeros_like(labels)) for rows, labels in (first, second)))
        matched = _mean_outer_difference(gallery, probe)
        inverse = np.linalg.inv(with_ridge(self.structure * every + (1 - self.structure) * matched, self.ridge))
        mapping = np.eye(basis.shape[1])
        # Each step minimises a quadratic that touches the loss from above, so the loss never rises.
        for _ in range(self.iterations):
            mapping = self.structure * inverse @ _pull(first.rows, second.rows, targets, mapping)
        self._keep_projection(mean, basis @ mapping)
        return self


def _pull(first: Floats, second: Floats, targets: Floats, mapping: Floats) -> Floats:
    """The mean over pairs of target / distance x difference' difference, times `mapping`."""
    left, right = first @ mapping, second @ mapping
    distances = _distances(left, right)
    ratios = np.divide(targets, distances, out=np.zeros_like(distances), where=distances > 0)
    on_first = ratios.sum(axis=1)[:, None] * left - ratios @ right
    on_second = ratios.sum(axis=0)[:, None] * right - ratios.T @ left
    return (first.T @ on_first + second.T @ on_second) / ratios.size


def _mean_outer_difference(first: Domain, second: Domain) -> Floats:
    """Over all pairs of one subject with a row from each domain."""
    one, other = group_means(*first), group_means(*second)
    pairs = one.counts * other.counts
    terms = [
        (first.rows - one.means[one.index]) * np.sqrt(other.counts[one.index, None]),
        (second.rows - other.means[other.index]) * np.sqrt(one.counts[other.index, None]),
        (one.means - other.means) * np.sqrt(pairs[:, None]),
    ]
    stacked = np.vstack(terms)
    return stacked.T @ stacked / pairs.sum()


def _distances(first: Floats, second: Floats) -> Floats:
    return np.sqrt(np.maximum(-Euclidean().compare(first, second), 0))


def _some_of(domain: Domain, rng: np.random.Generator) -> Domain:
    chosen = np.sort(rng.permutation(len(domain.rows))[:STRESS_ROWS])
    return Domain(domain.rows[chosen], domain.subjects[chosen])
