"""The RF-SME paper's verifier: a linear SVM on the element-wise product of two unit-length vectors."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveFloat

from pifr.arrays import Bools, Floats, Ints, Texts
from pifr.errors import InputError
from pifr.methods.step import Step
from pifr.numerics.linalg import product, unit_rows
from pifr.numerics.svm import linear_svm

_COSTS = 10.0 ** np.arange(-1.0, 3.1, 0.5)  # for products scaled to a total variance of 1
_PARTS = 3


@dataclass
class PairSvm(Step):
    """Scores are the SVM's decision values. Its `cost`, C, is cross-validated over the training folds unless given."""

    cost: PositiveFloat | None = None

    def fit(self, features: Floats, pairs: Ints, same: Bools, folds: Texts | None = None) -> Self:
        if same.all() or not same.any():
            raise InputError("pair-svm needs both matched and mismatched training pairs")
        products = unit_rows(features[pairs[:, 0]].astype(np.float64)) * unit_rows(features[pairs[:, 1]])
        mean = products.mean(axis=0)
        spread = float(np.sqrt(products.var(axis=0).sum())) or 1.0
        products = (products - mean) / spread
        self.cost_ = self.cost or _best_cost(products, same, folds)
        weights, bias = linear_svm(products, same, [self.cost_])[0]
        self.weights_ = weights / spread
        self.bias_ = float(bias - mean @ self.weights_)
        self.threshold_ = 0.0
        return self

    def compare(self, probes: Floats, gallery: Floats) -> Floats:
        return product(_unit(probes) * self.weights_, _unit(gallery).T) + self.bias_

    def compare_pairs(self, first: Floats, second: Floats) -> Floats:
        return (_unit(first) * _unit(second)) @ self.weights_ + self.bias_


def _unit(rows: Floats) -> Floats:
    # Positive codes have cosines close to 1, whose differences float32 would round away.
    return unit_rows(rows.astype(np.float64))


def _best_cost(products: Floats, same: Bools, folds: Texts | None) -> float:
    """The cost that gets most held-out pairs right, holding out whole folds where there are several."""
    parts = np.arange(len(same)) if folds is None or len(set(folds)) < 2 else np.unique(folds, return_inverse=True)[1]
    correct = np.zeros(len(_COSTS))
    for part in range(_PARTS):
        held = parts % _PARTS == part
        if held.any() and len(set(same[~held])) == 2:
            for position, (weights, bias) in enumerate(linear_svm(products[~held], same[~held], _COSTS)):
                correct[position] += np.sum((products[held] @ weights + bias > 0) == same[held])
    return float(_COSTS[correct.argmax()])
