"""Information-theoretic metric learning (Davis, Kulis, Jain, Sra and Dhillon 2007), by cyclic Bregman projections."""

import numpy as np

from pifr.arrays import Bools, Floats
from pifr.numerics.compiled import kernel

_BOUND_PERCENTILES = 5, 95
_TOLERANCE = 0.01  # of the multipliers' change in a pass, beside their sum
_MOST_PASSES = 50


def distance_bounds(differences: Floats) -> tuple[float, float]:
    """The squared distances that matched pairs should stay under, and mismatched ones over."""
    near, far = np.percentile(np.einsum("ij,ij->i", differences, differences), _BOUND_PERCENTILES)
    return max(float(near), 1e-6 * float(far)), float(far)


def itml(differences: Floats, same: Bools, slack_cost: float, tolerance: float = _TOLERANCE) -> Floats:
    """The metric A nearest the identity that keeps the pairs' squared distances v'Av within their bounds.

    Nearness is the log-determinant divergence. A bound may move, at `slack_cost` times the same divergence.
    """
    metric = np.eye(differences.shape[1], dtype=differences.dtype)
    usable = differences.any(axis=1)
    if not usable.any():
        return metric
    # Lists put all matched pairs together, and projections settle sooner in a mixed order.
    order = np.random.default_rng(0).permutation(np.flatnonzero(usable))
    differences, same = differences[order], same[order]
    bounds, signs = np.where(same, *distance_bounds(differences)), np.where(same, 1.0, -1.0)
    multipliers = np.zeros(len(order))
    for _ in range(_MOST_PASSES):
        before = multipliers.copy()
        _project_in_turn(metric, differences, signs, bounds, multipliers, slack_cost)
        if np.abs(multipliers - before).sum() <= tolerance * multipliers.sum():
            break
    return metric


@kernel(fastmath=True)
def _project_in_turn(
    metric: Floats, differences: Floats, signs: Floats, bounds: Floats, multipliers: Floats, slack_cost: float
) -> None:
    width = len(metric)
    image, scaled = np.empty(width, metric.dtype), np.empty(width, metric.dtype)
    for pair in range(len(differences)):
        difference, sign, distance = differences[pair], signs[pair], 0.0
        image[:] = 0
        for i in range(width):
            for j in range(width):
                image[j] += difference[i] * metric[i, j]
        for i in range(width):
            distance += image[i] * difference[i]
        step = min(multipliers[pair], sign * (1 / distance - 1 / bounds[pair]) * slack_cost / (slack_cost + 1))
        if step == 0:
            continue
        multipliers[pair] -= step
        bounds[pair] = 1 / (1 / bounds[pair] + sign * step / slack_cost)
        scaled[:] = image * (sign * step / (1 - sign * step * distance))
        for i in range(width):
            for j in range(width):
                metric[i, j] += scaled[i] * image[j]
