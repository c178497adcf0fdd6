"""Multiple one-shots (Taigman, Wolf and Hassner 2009)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from pifr import memory
from pifr.arrays import Bools, Floats, Ints, Texts
from pifr.methods.checks import require_repeated_subjects
from pifr.methods.projections import Projection
from pifr.methods.training_pairs import require_both_kinds
from pifr.numerics.itml import itml
from pifr.numerics.linalg import eigh_descending, product, unit_rows, whitener, with_ridge
from pifr.numerics.pca import principal_components
from pifr.numerics.scatter import class_scatters
from pifr.numerics.svm import linear_svm

# Rows have unit length, so closer ones differ by float32 rounding alone.
_SAME_WITHIN = 1e-5


@dataclass
class MultiOneShot(Projection):
    """Multiple one-shot similarities against several sets of strangers, combined by an SVM.

    First ITML learns a metric from the pairs, starting from the inverse of the within-subject scatter. The higher
    `slack_cost` is, the further it moves from there; 0 leaves ITML out.
    A one-shot score trains an LDA between one image and a set, and measures the other image against it.
    The sets are the `sets` most photographed subjects, as many poses, and all images together. Each one's covariance
    keeps `rank` directions and gains `ridge` times its largest eigenvalue. `cost` is the SVM's C.
    """

    pca_components: PositiveInt = 500
    metric_ridge: PositiveFloat = 0.02
    sets: PositiveInt = 20
    rank: PositiveInt = 40
    ridge: PositiveFloat = 0.1
    cost: PositiveFloat = 0.1
    slack_cost: NonNegativeFloat = 0.01

    def fit(self, features: Floats, subjects: Texts, pairs: Ints, same: Bools, poses: Texts | None = None) -> Self:
        require_repeated_subjects(subjects, "multi-one-shot")
        require_both_kinds(same, "multi-one-shot")
        width = min(self.pca_components, *features.shape)
        sets = 1 + sum(min(self.sets, len(set(labels))) for labels in (subjects, poses) if labels is not None)
        memory.require(
            width * (24 * len(pairs) + 4 * sets * min(self.rank, width)) + 24 * sets * len(pairs),
            f"multi-one-shot on {len(pairs):,} pairs",
        )
        mean, basis, _ = principal_components(features, self.pca_components)
        reduced = product(features - mean, basis)
        within, between = class_scatters(reduced, subjects)
        # A ridge in proportion to the total scatter stays positive where each subject's images are all the same.
        metric = whitener((with_ridge(within + between, self.metric_ridge) - between) / len(features))
        if self.slack_cost:
            rows = unit_rows(product(reduced, metric)).astype(np.float32)
            values, vectors = eigh_descending(itml(rows[pairs[:, 0]] - rows[pairs[:, 1]], same, self.slack_cost))
            metric = metric @ (vectors * np.sqrt(np.maximum(values, 0)))
        self._keep_projection(mean, product(basis, metric))
        rows = unit_rows(super().transform(features))
        self._keep_negatives([rows, *self._largest_groups(rows, subjects), *self._largest_groups(rows, poses)])

        scores = self.one_shot_scores(rows[pairs[:, 0]], rows[pairs[:, 1]]).astype(np.float64)
        spread = np.maximum(scores.std(axis=0), _SAME_WITHIN)
        weights, bias = linear_svm((scores - scores.mean(axis=0)) / spread, same, [self.cost])[0]
        self.weights_ = (weights / spread).astype(np.float32)
        self.bias_ = float(bias - scores.mean(axis=0) @ self.weights_)
        return self

    def transform(self, features: Floats) -> Floats:
        """Each image, a 1, and the SVM's weighted sum of its one-shot hyperplanes: all that a score needs."""
        rows = unit_rows(super().transform(features))
        planes = np.zeros((len(rows), rows.shape[1] + 1), np.float32)
        for weight, (normals, offsets) in zip(self.weights_, self._hyperplanes(rows), strict=True):
            planes[:, :-1] += weight / 2 * normals
            planes[:, -1] += weight / 2 * offsets
        return np.hstack([rows, np.ones((len(rows), 1), np.float32), planes])

    def compare(self, probes: Floats, gallery: Floats) -> Floats:
        return product(probes, _halves_swapped(gallery).T) + self.bias_

    def compare_pairs(self, first: Floats, second: Floats) -> Floats:
        return np.einsum("ij,ij->i", first, _halves_swapped(second)) + self.bias_

    def one_shot_scores(self, first: Floats, second: Floats) -> Floats:
        """(pairs, sets): the mean signed distance of each row from the hyperplane that the other one trained."""
        one_way = [
            [np.einsum("ij,ij->i", normals, other) + offsets for normals, offsets in self._hyperplanes(rows)]
            for rows, other in ((first, second), (second, first))
        ]
        return np.mean(one_way, axis=0).T

    def _hyperplanes(self, rows: Floats) -> Iterator[tuple[Floats, Floats]]:
        """For each set, the unit normals and offsets of the LDA planes that lie midway between it and each row."""
        for centre, factor in zip(self.centres_, self.factors_, strict=True):
            normals = rows - centre
            normals -= product(product(normals, factor), factor.T)
            normals = unit_rows(normals)
            yield normals, -(np.einsum("ij,ij->i", normals, rows) + normals @ centre) / 2

    def _largest_groups(self, rows: Floats, labels: Texts | None) -> list[Floats]:
        if labels is None or len(set(labels)) < 2:
            return []
        names, counts = np.unique(labels, return_counts=True)
        groups = [rows[labels == name] for name in names[np.argsort(-counts, kind="stable")[: self.sets]]]
        return [group for group in groups if np.ptp(group, axis=0).max() > _SAME_WITHIN]

    def _keep_negatives(self, negatives: list[Floats]) -> None:
        """A set's inverse covariance is a multiple of I - F F', for its factor F."""
        width = negatives[0].shape[1]
        self.centres_ = np.zeros((len(negatives), width), np.float32)
        self.factors_ = np.zeros((len(negatives), width, min(self.rank, width)), np.float32)
        for centre, factor, rows in zip(self.centres_, self.factors_, negatives, strict=True):
            centre[:], basis, variances = principal_components(rows, self.rank)
            factor[:, : len(variances)] = basis * np.sqrt(variances / (variances + self.ridge * variances[0]))


def _halves_swapped(rows: Floats) -> Floats:
    return np.roll(rows, rows.shape[1] // 2, axis=1)
