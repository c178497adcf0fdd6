"""Training one encoder: a linear start, L-BFGS in principal coordinates, then the paper's objective itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pifr.arrays import Floats
from pifr.methods.rfsme.network import Examples, Weights, hidden_values, squared_error
from pifr.methods.rfsme.start import Starter
from pifr.numerics.lbfgs import minimise
from pifr.numerics.linalg import product

_OUTPUT_SLOPE_SQUARED = 0.05  # of a sigmoid whose values spread over most of its range
_PROHIBITIVE = np.float32(1e9)
_THINNING_STEPS = 4
_THINNING_THRESHOLD = 1.0  # in standard deviations


@dataclass(frozen=True)
class Penalty:
    """`first` and `second` multiply the absolute values of W1 and W2 if `sparse`, and their squares if not."""

    first: float
    second: float
    sparse: bool


class Solver:
    """Trains any number of encoders on one set of centred examples."""

    def __init__(self, examples: Examples, penalty: Penalty, starter: Starter) -> None:
        self._examples, self._penalty, self._starter = examples, penalty, starter
        self._principal = principal = starter.own.principal
        self._width = examples.inputs[0].shape[1]
        self._rank_share = max(axes.shape[1] for axes in principal.axes) / self._width
        self._column_curvatures = []
        for axes, variances in zip(principal.axes, principal.variances, strict=True):
            columns = axes**2 @ variances
            columns += starter.settings.ridge * columns.mean()
            # Correlated columns move together, so their safe step is shorter than their own variances suggest.
            self._column_curvatures.append(columns * max(1, variances[0] / (axes[:, 0] ** 2 @ columns)))

    def train(
        self, targets: Floats, hidden: int, iterations: int, random: np.random.Generator
    ) -> tuple[Weights, float]:
        """An encoder for the (subjects, outputs) targets, and its value of the paper's objective."""
        principal = self._principal
        final = final_iterations(iterations, self._rank_share)
        reduced, common = self._starter.start(targets, hidden, random)
        if iterations > final:
            reduced, _ = self._descend(
                reduced, principal.examples, self._starter.own.damped, targets, iterations - final
            )
        widen = thinned if thins(self._penalty, self._rank_share) else widened
        first = [widen(axes, own, common) for axes, own in zip(principal.axes, reduced.first, strict=True)]
        return self._descend(reduced.with_first(first), self._examples, self._column_curvatures, targets, final)

    def spreads(self, weights: Weights) -> Floats:
        """Each hidden unit's standard deviation over the images of a pose, seen through the principal axes."""
        reduced = weights.with_first(
            list(map(product, (axes.T for axes in self._principal.axes), weights.first, strict=True))
        )
        return self._examples.spreads(hidden_values(reduced, self._principal.examples))

    def _descend(
        self, start: Weights, examples: Examples, variances: Sequence[Floats], targets: Floats, iterations: int
    ) -> tuple[Weights, float]:
        penalty = self._penalty
        rotated = examples is not self._examples
        l1 = start.like()
        if penalty.sparse:
            l1.second[:] = penalty.second
            for factors, matrix in zip(l1.first, start.first, strict=True):
                # What thinning removed stays out; a few iterations would only fill it with tiny values again.
                factors[:] = 0 if rotated else np.where(matrix == 0, _PROHIBITIVE, np.float32(penalty.first))

        def smooth(vector: Floats) -> tuple[float, Floats]:
            weights = start.like(vector)
            value, gradient = squared_error(weights, examples, targets)
            if not penalty.sparse:
                value += _add_squares([weights.second], [gradient.second], penalty.second)
                value += _add_squares(weights.first, gradient.first, penalty.first)
            elif rotated:
                # Rotation hides the L1 norm, but that of dense, normal weights follows from their length.
                value += _add_lengths(weights.first, gradient.first, penalty.first * (2 * self._width / np.pi) ** 0.5)
            return value, gradient.vector

        curvature = self._curvature(start, variances)
        vector, value = minimise(smooth, start.vector, l1.vector, curvature, iterations)
        return start.like(vector), value

    def _curvature(self, weights: Weights, variances: Sequence[Floats]) -> Floats:
        """The Gauss-Newton diagonal for typical slopes. The layers' differ a thousandfold."""
        fan_out = float(np.sum(weights.second**2)) / len(weights.second)
        per_variance = _OUTPUT_SLOPE_SQUARED**2 * max(fan_out, 0.01)
        curvature = weights.like()
        for pose, shares in enumerate(self._examples.split(self._examples.shares)):
            curvature.first[pose][:] = per_variance * variances[pose][:, None]
            curvature.first_bias[pose] = per_variance * shares.sum()
        curvature.second[:] = _OUTPUT_SLOPE_SQUARED * 0.05
        curvature.second_bias[:] = _OUTPUT_SLOPE_SQUARED
        if not self._penalty.sparse:
            curvature.second += 2 * self._penalty.second
            for matrix in curvature.first:
                matrix += 2 * self._penalty.first
        return curvature.vector


def final_iterations(iterations: int, rank_share: float) -> int:
    """Those on the paper's objective itself. On wide inputs they cost most and gain least, so those get fewest."""
    return math.ceil(iterations * min(max(rank_share, 0.05), 0.5))


def thins(penalty: Penalty, rank_share: float) -> bool:
    return penalty.sparse and penalty.first > 0 and rank_share < 0.25


def widened(axes: Floats, coordinates: Floats, elsewhere: Floats | None = None) -> Floats:
    """Weights (width, hidden) with these `coordinates` along the orthonormal `axes`, and `elsewhere` off them."""
    if elsewhere is None:
        return product(axes, coordinates)
    return elsewhere + product(axes, coordinates - product(axes.T, elsewhere))


def thinned(axes: Floats, coordinates: Floats, elsewhere: Floats | None = None) -> Floats:
    """Nearly the `widened` weights, but sparse.

    Off the axes, only the L1 term has a slope, and L-BFGS would take thousands of steps to follow it. This is the
    linearised Bregman iteration, which goes there directly: soft-threshold, then make up for what that took away.
    """
    kept = math.erfc(_THINNING_THRESHOLD / math.sqrt(2))
    dense = widened(axes, coordinates, elsewhere)
    dense /= kept
    threshold = _THINNING_THRESHOLD * np.linalg.norm(dense, axis=0) / math.sqrt(len(axes))
    for step in range(_THINNING_STEPS):
        weights = dense - np.clip(dense, -threshold, threshold)
        if step < _THINNING_STEPS - 1:
            dense += product(axes, (coordinates - product(axes.T, weights)) * (0.8 / kept))
    return weights


def _add_squares(matrices: Sequence[Floats], gradients: Sequence[Floats], factor: float) -> float:
    for matrix, gradient in zip(matrices, gradients, strict=True):
        gradient += 2 * factor * matrix
    return factor * sum(float(np.vdot(matrix, matrix)) for matrix in matrices)


def _add_lengths(matrices: Sequence[Floats], gradients: Sequence[Floats], factor: float) -> float:
    total = 0.0
    for matrix, gradient in zip(matrices, gradients, strict=True):
        lengths = np.sqrt(np.einsum("ij,ij->j", matrix, matrix) + 1e-12)
        gradient += matrix * (factor / lengths)
        total += float(lengths.sum())
    return factor * total
