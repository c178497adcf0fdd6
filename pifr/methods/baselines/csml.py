"""Cosine similarity metric learning (Nguyen and Bai 2010)."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from scipy.sparse import csr_array

from pifr.arrays import Bools, Floats, Ints, Texts
from pifr.methods.footprint import require_square_matrices
from pifr.methods.projections import Projection
from pifr.methods.scorers import Cosine
from pifr.methods.training_pairs import has_both_kinds, require_both_kinds, validation_parts
from pifr.metrics.verification import Roc
from pifr.numerics.lbfgs import minimise
from pifr.numerics.linalg import product
from pifr.numerics.pca import principal_components

_BETAS = 64 * 2 ** (-np.arange(17) / 2)
_PARTS = 4
_HOPELESS_AUC_LOSS = 0.002


@dataclass
class Csml(Projection, Cosine):
    """Cosine similarity metric learning (CSML): a linear map that gives matched pairs high cosines.

    It starts from the first `components` principal components, divided by their standard deviations to the power
    `whiten`. Each of the `rounds` stays near the last one's map, by a `beta` that held-out pairs choose unless given.
    """

    pca_components: PositiveInt = 500
    components: PositiveInt = 400
    whiten: Annotated[float, Field(ge=0, le=1)] = 0.7
    beta: PositiveFloat | None = None
    rounds: NonNegativeInt = 1
    iterations: PositiveInt = 4

    def fit(self, features: Floats, pairs: Ints, same: Bools, folds: Texts | None = None) -> Self:
        require_both_kinds(same, "csml")
        require_square_matrices(14, min(self.pca_components, *features.shape), "csml")
        mean, basis, variances = principal_components(features, self.pca_components)
        self._keep_projection(mean, basis / variances ** (self.whiten / 2))
        rows = self.transform(features)
        metric: Floats = np.eye(rows.shape[1], min(self.components, rows.shape[1]), dtype=np.float32)

        if self.beta is None:
            self.betas_ = self._validated_betas(metric, rows, pairs, same, validation_parts(same, folds, _PARTS) == 0)
        else:
            self.betas_ = np.full(self.rounds, self.beta)
        problem = PairCosines(rows, pairs, same)
        for beta in self.betas_:
            metric = problem.improved(metric, metric, beta, self.iterations)
        self._keep_projection(mean, product(self.projection_, metric))
        return self

    def _validated_betas(self, metric: Floats, rows: Floats, pairs: Ints, same: Bools, held: Bools) -> Floats:
        """In each round, lower beta until the `held` pairs are clearly separated worse, and keep the best."""
        if not (has_both_kinds(same[held]) and has_both_kinds(same[~held])):
            return _BETAS[: min(self.rounds, 1)]
        problem, validation = (PairCosines(rows, pairs[part], same[part]) for part in (~held, held))
        chosen, best = [], validation.auc(metric)
        for _ in range(self.rounds):
            anchor = trial = metric
            for beta in _BETAS:
                trial = problem.improved(trial, anchor, beta, self.iterations)
                if (auc := validation.auc(trial)) > best:
                    metric, best, best_beta = trial, auc, beta
                elif auc < best - _HOPELESS_AUC_LOSS:
                    break
            if metric is anchor:
                break
            chosen.append(best_beta)
        # The objective is a sum over pairs, so beta must grow with their number to keep its effect.
        return np.array(chosen) * len(held) / np.sum(~held)


class PairCosines:
    """The cosines of labelled pairs as a function of the map. An image in many pairs is mapped only once."""

    def __init__(self, rows: Floats, pairs: Ints, same: Bools) -> None:
        used, index = np.unique(pairs, return_inverse=True)
        self._rows, self._pairs, self._same = rows[used], index.reshape(pairs.shape), same
        # The paper's alpha: mismatched pairs weigh as much in all as matched ones.
        signs = np.where(same, 1, -same.sum() / np.sum(~same)).astype(rows.dtype)
        weights = csr_array((signs, tuple(self._pairs.T)), shape=(len(used), len(used)))
        self._weights = weights + weights.T

    def loss(self, metric: Floats, anchor: Floats, beta: float) -> tuple[float, Floats]:
        """Minus the signed sum of the cosines, plus beta |metric - anchor|^2, and its gradient."""
        mapped = product(self._rows, metric)
        lengths = np.sqrt(np.einsum("ij,ij->i", mapped, mapped))[:, None]
        inverse_lengths = 1 / np.where(lengths > 0, lengths, np.inf)
        mapped *= inverse_lengths
        pulls = self._weights @ mapped
        cosines = np.einsum("ij,ij->i", mapped, pulls)
        pulls -= mapped * cosines[:, None]
        pulls *= inverse_lengths
        move = metric - anchor
        value = beta * np.sum(move**2, dtype=np.float64) - cosines.sum(dtype=np.float64) / 2
        return float(value), 2 * float(beta) * move - product(self._rows.T, pulls)

    def improved(self, start: Floats, anchor: Floats, beta: float, iterations: int) -> Floats:
        def smooth(flat: Floats) -> tuple[float, Floats]:
            value, gradient = self.loss(flat.reshape(start.shape), anchor, beta)
            return value, gradient.ravel()

        ones = np.ones(start.size, start.dtype)
        return minimise(smooth, start.ravel(), 0 * ones, 2 * float(beta) * ones, iterations)[0].reshape(start.shape)

    def auc(self, metric: Floats) -> float:
        """The area under the ROC curve, which few pairs estimate better than they do an error rate."""
        cosines = Cosine().compare_pairs(*product(self._rows, metric)[self._pairs.T])
        return float(Roc.from_scores(cosines[self._same], cosines[~self._same]).auc())
