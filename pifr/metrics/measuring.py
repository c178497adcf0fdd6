"""Figures with their uncertainty, from plain arrays of credit or scores and the units that they involve."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Self

import numpy as np

from pifr.arrays import Array, Bools, Floats
from pifr.metrics.distributions import beta_quantile
from pifr.metrics.estimates import TAIL, Estimate, ThresholdError, critical_t
from pifr.metrics.identification import Ranking, rank_credit
from pifr.metrics.influence import Influence, Units
from pifr.metrics.verification import Roc, allowed_false_accepts

_CRITICAL_Z = NormalDist().inv_cdf(1 - TAIL)
_UNSEEN_FALSE_ACCEPTS = 2  # a threshold is no surer than so many more would leave it


def rate(credit: Array, units: Units, weights: Floats | None = None) -> Estimate:
    """The mean of each attempt's credit, from 0 to 1: a rate of failures, say, or a mean average precision."""
    value = float(np.average(credit, weights=weights))
    return Estimate(value, Influence.of_mean(credit, units, weights), 1 / len(credit))


def accuracy(right: Bools, units: Units, weights: Floats | None = None) -> Estimate:
    """The share of pairs that are decided rightly, at thresholds that were fitted on other folds.

    Such a threshold's luck is worth about the cube root of the number of errors, and no unit's own errors show it.
    """
    errors = len(right) - np.count_nonzero(right)
    return replace(rate(right, units, weights), step=math.cbrt(1 + errors) / len(right))


def rank_rate(ranking: Ranking, rank: int, units: Units, weights: Floats | None = None) -> Estimate:
    """The share of probes within `rank`. Each probe's units are its own subject and its nearest other one.

    A gallery subject who resembles many is to blame for the probes that would be within the rank without them. Of the
    `rank` subjects ahead of such a probe only the nearest is known, so that one is blamed over as many ranks.
    """
    own = rate(rank_credit(ranking.better, ranking.tied, rank), units.own, weights)
    near_the_edge = (ranking.better > rank / 2) & (ranking.better <= 1.5 * rank)
    blamed = near_the_edge * (1 / len(units) if weights is None else weights)
    blame, involved = units.totals(blamed) - units.own.totals(blamed), units.sizes > 0
    by_unit = own.influence.by_unit - (blame - blame[involved].mean()) * involved
    return replace(own, influence=Influence(by_unit, blamed, own.influence.shares))


@dataclass(frozen=True)
class Scores:
    """Genuine and impostor scores, of which there must be some of each. They are sorted once for all figures."""

    genuine: Floats
    genuine_units: Units
    impostor: Floats
    impostor_units: Units

    @classmethod
    def of(cls, scores: Floats, same: Bools, units: Units) -> Self:
        different = ~same
        return cls(scores[same], units[same], scores[different], units[different])

    @cached_property
    def roc(self) -> Roc:
        return Roc.from_sorted(np.sort(self.genuine), self.sorted_impostor)

    def auc(self) -> Estimate:
        """Each score counts by the share of the other kind that it is rightly ordered against, as in DeLong's test."""
        ahead = Influence.of_mean(_share_below(self.genuine, self.sorted_impostor), self.genuine_units)
        behind = Influence.of_mean(1 - _share_below(self.impostor, np.sort(self.genuine)), self.impostor_units)
        return Estimate(self.roc.auc(), ahead.plus(behind), 1 / len(self.genuine))

    def eer(self) -> Estimate:
        """A change in one kind of error moves the crossing by a share that depends on the curve's slope there."""
        far, tar = self.roc
        value = self.roc.eer()
        reach = min(value, 1 - value) + 1 / len(self.genuine)
        ends = np.clip([-reach, reach], -1.0, 1.0)
        weight = float(np.diff(np.interp(ends, far + tar - 1, far))[0] / np.ptp(ends))
        threshold = self._threshold(value)
        rejects = Influence.of_mean(self.genuine <= threshold, self.genuine_units)
        accepts = Influence.of_mean(self.impostor > threshold, self.impostor_units)
        return Estimate(value, (rejects * weight).plus(accepts * (1 - weight)), 1 / len(self.genuine))

    def tar_at(self, far: float, credit: Array | float = 1.0, weights: Floats | None = None) -> Estimate:
        """The share of genuine scores above the threshold that at most the share `far` of impostor scores exceed.

        For open-set identification, the impostor scores are the unknown probes' best, and an accepted probe earns its
        rank's `credit`.
        """

        def share_above(threshold: float) -> float:
            return float(np.average(credit * (self.genuine > threshold), weights=weights))

        threshold = self._threshold(far)
        fixed = rate(credit * (self.genuine > threshold), self.genuine_units, weights)
        accepts, independent = self._false_accepts(far)
        # The few highest scores cannot show how much they hang together, and those down to the lenient end can.
        independent = min(independent, self._false_accepts(self._far_interval(far, independent)[1])[1])
        strict_far, lenient_far = self._far_interval(far, independent)
        lenient = self._threshold(lenient_far)
        extrapolated = threshold + (threshold - lenient) * math.log(far / strict_far) / math.log(lenient_far / far)
        strict = max(self._threshold(strict_far), extrapolated)
        drop, rise = fixed.value - share_above(strict), share_above(lenient) - fixed.value
        slope = (drop + rise) / math.log(lenient_far / strict_far)  # against the logarithm of the false accept rate
        error = ThresholdError(accepts * (-slope / self._reached(far)), drop, rise)
        step = _UNSEEN_FALSE_ACCEPTS * slope / max(self._reached(far) * independent, 1)
        return replace(fixed, step=max(fixed.step, step), threshold=error)

    def _reached(self, far: float) -> float:
        """The share of impostor scores from the threshold up, were none tied."""
        return (allowed_false_accepts(len(self.impostor), far) + 1) / len(self.impostor)

    @cached_property
    def sorted_impostor(self) -> Floats:
        return np.sort(self.impostor)

    def _threshold(self, far: float) -> float:
        return float(self.sorted_impostor[-1 - allowed_false_accepts(len(self.impostor), far)])

    def _false_accepts(self, far: float) -> tuple[Influence, float]:
        """The influence on the false accept rate near `far`, and how many independent scores would tell as much."""
        reaching = self.impostor >= self._threshold(far)
        accepts, share = Influence.of_mean(reaching, self.impostor_units), float(reaching.mean())
        variance = accepts.variance * (critical_t(accepts) / _CRITICAL_Z) ** 2
        return accepts, min(share * (1 - share) / variance, len(reaching)) if variance else len(reaching)

    def _far_interval(self, far: float, independent: float) -> tuple[float, float]:
        """The tested impostors' false accept rates between which the true threshold lies, as in Woodruff's method."""
        reached = self._reached(far)
        accepts, rejects = reached * independent, max((1 - reached) * independent, 1)
        least, most = beta_quantile(max(accepts, 1), rejects + 1, TAIL), beta_quantile(accepts + 1, rejects, 1 - TAIL)
        return far * far / most, min(far * max(accepts, 1) / independent / least, (1 + far) / 2)


def _share_below(scores: Floats, sorted_others: Floats) -> Floats:
    """A tie counts half. Searching in order is several times as fast as at random."""
    order = np.argsort(scores)
    rising, shares = scores[order], np.empty(len(scores))
    shares[order] = np.searchsorted(sorted_others, rising, "left") + np.searchsorted(sorted_others, rising, "right")
    return shares / (2 * len(sorted_others))
