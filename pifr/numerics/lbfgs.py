"""L-BFGS with an L1 term, by Andrew and Gao's orthant-wise method (OWL-QN), in the precision of its start."""

from collections import deque
from collections.abc import Callable

import numpy as np

from pifr.arrays import Floats
from pifr.numerics.compiled import kernel

_HISTORY = 6
_SUFFICIENT_DECREASE = 1e-4
_BACKTRACK = 0.3
_MAX_BACKTRACKS = 12

Smooth = Callable[[Floats], tuple[float, Floats]]


def minimise(smooth: Smooth, start: Floats, l1: Floats, curvature: Floats, iterations: int) -> tuple[Floats, float]:
    """Lower `smooth(x) + sum(l1 * |x|)` from `start`, and return the last point and its value.

    `smooth` returns its value and a new gradient array. `curvature` is a positive guess at the Hessian's diagonal.
    Stops early once no step lowers the value.
    """
    point = start
    value, gradient = smooth(point)
    value += float(np.sum(l1 * np.abs(point), dtype=np.float64))
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_HISTORY)
    for _ in range(iterations):
        slope = _steepest_slope(point, gradient, l1)
        direction = _newton_direction(slope, history, curvature)
        for attempt in range(_MAX_BACKTRACKS):
            trial, penalty, forecast = _step(point, direction, point.dtype.type(_BACKTRACK**attempt), slope, l1)
            trial_value, trial_gradient = smooth(trial)
            if trial_value + penalty < value + _SUFFICIENT_DECREASE * min(forecast, 0):
                break
        else:
            if not history:
                break
            history.clear()  # a quasi-Newton step cut off at zero need not descend; a gradient step does
            continue
        move, change = trial - point, trial_gradient - gradient
        change *= (trial != 0) | (move != 0)  # weights held at zero are no part of the problem being solved
        if (agreement := float(move @ change)) > 0:
            history.append((move, change, agreement))
        point, value, gradient = trial, trial_value + penalty, trial_gradient
    return point, value


def vectors_held(iterations: int) -> int:
    """How many arrays of the start's size `minimise` holds at once, its arguments included."""
    return 9 + 2 * min(iterations, _HISTORY + 1)


def _newton_direction(slope: Floats, history: deque[tuple[Floats, Floats, float]], curvature: Floats) -> Floats:
    """Nocedal's two-loop recursion."""
    direction = -slope
    shares = []
    for move, change, agreement in reversed(history):
        shares.append(float(move @ direction) / agreement)
        direction -= shares[-1] * change
    direction /= curvature
    if history:
        _, change, agreement = history[-1]
        direction *= agreement / float(change @ (change / curvature))
    for move, change, agreement in history:
        direction += (shares.pop() - float(change @ direction) / agreement) * move
    return direction


@kernel()
def _steepest_slope(point: Floats, gradient: Floats, l1: Floats) -> Floats:
    """The subgradient of least length."""
    slope = np.empty_like(point)
    for i in range(len(point)):
        rightward, leftward = gradient[i] + l1[i], gradient[i] - l1[i]
        at_zero = rightward if rightward < 0 else leftward if leftward > 0 else np.float32(0)
        slope[i] = rightward if point[i] > 0 else leftward if point[i] < 0 else at_zero
    return slope


@kernel(fastmath={"reassoc"})
def _step(point: Floats, direction: Floats, length: float, slope: Floats, l1: Floats) -> tuple[Floats, float, float]:
    """Step, stopping at zero each penalised weight that would leave its orthant.

    Returns the new point, its L1 term, and the change that the slope forecasts. Unlike Andrew and Gao, it leaves the
    direction of non-zero weights alone, which keeps the quasi-Newton step whole.
    """
    trial = np.empty_like(point)
    penalty = forecast = 0.0
    for i in range(len(point)):
        moved = point[i] + length * direction[i]
        orthant = point[i] if point[i] != 0 else -slope[i]
        stays = (l1[i] == 0) | ((moved > 0) & (orthant > 0)) | ((moved < 0) & (orthant < 0))
        trial[i] = moved if stays else np.float32(0)
        penalty += l1[i] * abs(trial[i])
        forecast += slope[i] * (trial[i] - point[i])
    return trial, penalty, forecast
