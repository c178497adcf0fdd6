"""A figure with its 95% interval, and the paired test of two figures. docs/scoring.md explains the method."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple, Self

from pifr.metrics.distributions import beta_quantile, t_critical, t_p_value
from pifr.metrics.influence import Influence

TAIL = 0.025
_ROUNDING = 1e-12
_UNSEEN_DIFFERENCE = 0.5  # between two methods' rates on one further unit


@dataclass(frozen=True)
class ThresholdError:
    """What a threshold that was read from the tested impostors adds to a figure's error.

    The figure would `drop` or `rise` this much at the two ends of the threshold's own 95% interval.
    """

    influence: Influence
    drop: float
    rise: float


@dataclass(frozen=True)
class Estimate:
    """A share between 0 and 1. `influence` takes any threshold as fixed.

    `step` is how far chance could move it where no unit differs from another. No error is taken for less.
    """

    value: float
    influence: Influence
    step: float
    threshold: ThresholdError | None = None

    @classmethod
    def mean_of(cls, parts: Sequence[Self]) -> Self:
        """Each part counts the same, whatever its size. They must be of one metric, with units numbered alike."""
        value, influence = fmean(part.value for part in parts), Influence.mean_of([part.influence for part in parts])
        step = math.hypot(*(part.step for part in parts)) / len(parts)
        if not (errors := [part.threshold for part in parts if part.threshold]):
            return cls(value, influence, step)
        together = Influence.mean_of([error.influence for error in errors])
        # The same few subjects may place every part's threshold.
        if apart := sum(error.influence.variance for error in errors) / len(errors) ** 2:
            step *= math.sqrt(max(together.variance / apart, 1))
        # Thresholds from few impostors all err to one side, so their errors are not taken to cancel.
        drop, rise = fmean(error.drop for error in errors), fmean(error.rise for error in errors)
        return cls(value, influence, step, ThresholdError(together, drop, rise))

    def at(self, value: float) -> Self:
        """The same uncertainty around the figure as another rule reads it from the same scores."""
        return replace(self, value=value)

    @property
    def whole_influence(self) -> Influence:
        return self.influence.plus(self.threshold.influence) if self.threshold else self.influence

    @property
    def standard_error(self) -> float:
        return max(math.sqrt(self.whole_influence.variance), self.step)

    @property
    def interval(self) -> tuple[float, float] | None:
        """None for one unit, which shows nothing of how units differ."""
        if self.influence.units < 2:
            return None
        below = self.value - lower_bound(self.value, self.influence)
        above = 1 - self.value - lower_bound(1 - self.value, self.influence)
        if self.threshold:
            correlation = max(self.influence.correlation(self.threshold.influence), 0)
            below, above = (
                math.sqrt(own**2 + added**2 + 2 * correlation * own * added)
                for own, added in ((below, self.threshold.drop), (above, self.threshold.rise))
            )
        return max(self.value - below, 0.0), min(self.value + above, 1.0)


class Contrast(NamedTuple):
    """One figure less another. The 95% `interval` leaves out 0 just when the two-sided `p_value` is below 0.05."""

    difference: float
    interval: tuple[float, float]
    p_value: float


def contrast(first: Estimate, second: Estimate) -> Contrast:
    """A paired t-test over units. Both figures must come from the same attempts, in the same order."""
    difference, influence = first.value - second.value, first.whole_influence - second.whole_influence
    if first.influence.units < 2:
        return Contrast(difference, (-1.0, 1.0), 1.0)
    # Two methods that agree on every attempt so far may not agree on the next.
    error = math.sqrt(influence.variance + first.step * second.step)
    near = critical_t(first.influence) * error
    # A few units on which only one method fails are easily missed, and would make the difference larger than it seems.
    far = critical_t(first.influence) * math.hypot(error, _UNSEEN_DIFFERENCE / first.influence.effective_units)
    low, high = difference - (near if difference > 0 else far), difference + (near if difference < 0 else far)
    p_value = t_p_value(_freedom(first.influence), difference / error)
    return Contrast(difference, (max(low, -1.0), min(high, 1.0)), p_value)


def holm(p_values: Sequence[float], tests: int | None = None) -> list[float]:
    """Holm's correction, under which any false finding at all is as rare as one test's. They may be of more `tests`."""
    raised, floor = list(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(raised)), key=p_values.__getitem__)):
        raised[place] = floor = max(floor, min(p_values[place] * ((tests or len(raised)) - rank), 1.0))
    return raised


def lower_bound(share: float, influence: Influence, unseen: float = 1, tail: float = TAIL) -> float:
    """The true share is below this with the probability `tail`.

    The units are weighted at random, as in the Bayesian bootstrap, together with an `unseen` unit that has no credit at
    all, and a beta distribution is fitted to their mean. With one attempt a unit, this is Clopper and Pearson's bound.
    """
    if share < _ROUNDING:
        return 0.0
    units = influence.effective_units
    total = units + unseen
    mean = share * units / total
    scatter = units * (units - 1) * influence.variance + units * (share - mean) ** 2 + unseen * mean**2
    precision = max(mean * (1 - mean) * total * (total + 1) / scatter - 1, 1)
    return beta_quantile(mean * precision, (1 - mean) * precision, tail)


def critical_t(influence: Influence) -> float:
    return t_critical(_freedom(influence), 2 * TAIL)


def _freedom(influence: Influence) -> float:
    return max(influence.effective_units - 1, 1)
