"""The RF-SME paper's verifier: a linear SVM on the element-wise product of two unit-length vectors."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import PositiveFloat

from pifr import memory
from pifr.arrays import Bools, Floats, Ints, Texts
from pifr.chain.step import Step
from pifr.methods.training_pairs import has_both_kinds, require_both_kinds, validation_parts
from pifr.numerics.linalg import product, unit_rows
from pifr.numerics.svm import linear_svm
from pifr.parallel import parallel_map, worker_count

_COSTS = 10.0 ** np.arange(-2.5, 1.6, 0.5)  # for products scaled to a total variance of 1
_PARTS = 3


@dataclass
class PairSvm(Step):
    """The RF-SME paper's verifier: a linear SVM on the product of a pair's two vectors.

    Scores are the SVM's decision values. Its `cost`, C, is cross-validated over the training folds unless given.
    Earlier steps have usually learned the training identities, whose matched pairs then score too well to place the
    `threshold`. So by default the chain places it on a fold that it holds out. With "svm", it stays at the SVM's own
    boundary.
    """

    cost: PositiveFloat | None = None
    threshold: Literal["held-out", "svm"] = "held-out"

    @property
    def threshold_(self) -> float | None:
        return 0.0 if self.threshold == "svm" else None

    def fit(self, features: Floats, pairs: Ints, same: Bools, folds: Texts | None = None) -> Self:
        require_both_kinds(same, "pair-svm")
        width, at_once = features.shape[1], 1 if self.cost else min(worker_count(), _PARTS)
        memory.require(
            8 * width * (len(pairs) * (1 + 2 * at_once) + 4 * width * at_once),
            f"pair-svm on {len(pairs):,} pairs of {width:,} values",
        )
        products = _unit(features[pairs[:, 0]]) * _unit(features[pairs[:, 1]])
        mean = products.mean(axis=0)
        spread = float(np.sqrt(products.var(axis=0).sum())) or 1.0
        products -= mean
        products /= spread
        self.cost_ = self.cost or _best_cost(products, same, folds)
        weights, bias = linear_svm(products, same, [self.cost_])[0]
        self.weights_ = weights / spread
        self.bias_ = float(bias - mean @ self.weights_)
        return self

    def compare(self, probes: Floats, gallery: Floats) -> Floats:
        return product(_unit(probes) * self.weights_, _unit(gallery).T) + self.bias_

    def compare_pairs(self, first: Floats, second: Floats) -> Floats:
        return (_unit(first) * _unit(second)) @ self.weights_ + self.bias_

    def summary(self) -> dict[str, float]:
        return {"cost": float(self.cost_)}


def _unit(rows: Floats) -> Floats:
    # Positive codes have cosines close to 1, whose differences float32 would round away.
    return unit_rows(rows.astype(np.float64))


def _best_cost(products: Floats, same: Bools, folds: Texts | None) -> float:
    """The lowest cost within one standard error of the best on held-out pairs, which are whole folds if possible."""
    parts = validation_parts(same, folds, _PARTS)
    usable = [held for part in range(_PARTS) if (held := parts == part).any() and has_both_kinds(same[~held])]
    if not usable:
        return 1.0

    def right_answers(held: Bools) -> list[int]:
        path, tested = linear_svm(products[~held], same[~held], _COSTS), products[held]
        return [int(np.sum((tested @ weights + bias > 0) == same[held])) for weights, bias in path]

    correct, total = np.sum(list(parallel_map(right_answers, usable)), axis=0), np.sum(usable)
    best = correct.max()
    return float(_COSTS[np.argmax(correct >= best - np.sqrt(best * (1 - best / total)))])
