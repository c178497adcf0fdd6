"""Training as the paper describes it: plain L-BFGS on its objective, from random weights."""

from dataclasses import dataclass

import numpy as np

from pifr.arrays import Floats
from pifr.methods.rfsme.network import Examples, Weights, hidden_values, squared_error
from pifr.methods.rfsme.solver import Penalty
from pifr.numerics.lbfgs import minimise


@dataclass(frozen=True)
class LiteralSolver:
    """The slope of an absolute value is taken to be its sign, so no weight ends at exactly zero."""

    examples: Examples
    penalty: Penalty

    def train(
        self, targets: Floats, hidden: int, iterations: int, random: np.random.Generator
    ) -> tuple[Weights, float]:
        start = Weights([inputs.shape[1] for inputs in self.examples.inputs], hidden, targets.shape[1])
        strengths = start.like()
        for matrix in (*start.first, start.second):
            matrix[:] = random.uniform(-1, 1, matrix.shape) * np.sqrt(
                6 / sum(matrix.shape)
            )  # Glorot and Bengio's range
        for matrix in strengths.first:
            matrix[:] = self.penalty.first
        strengths.second[:] = self.penalty.second

        def objective(vector: Floats) -> tuple[float, Floats]:
            error, gradient = squared_error(start.like(vector), self.examples, targets)
            slopes = strengths.vector * (np.sign(vector) if self.penalty.sparse else 2 * vector)
            return error + float(slopes @ vector) / (1 if self.penalty.sparse else 2), gradient.vector + slopes

        no_l1, no_scaling = np.zeros_like(start.vector), np.ones_like(start.vector)
        vector, value = minimise(objective, start.vector, no_l1, no_scaling, iterations)
        return start.like(vector), value

    def spreads(self, weights: Weights) -> Floats:
        return self.examples.spreads(hidden_values(weights, self.examples))
