"""A row's scores, however many, boiled down to what a plot can show."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from pifr.arrays import Floats
from pifr.metrics.verification import Roc
from pifr.results.attempts import Attempts, Unmeasurable

_BINS = 50
_CURVE_STEP = 0.004  # in normal deviates, which is under a pixel on each of the plots' scales
_FAR_OUT = 1e-4  # the share of scores at either end that may lie outside a histogram


@dataclass(frozen=True)
class Scores:
    """`genuine` and `impostor` are the shares of each kind of score between the `edges`.

    Where the score matrix was not kept there is no `roc`, and the impostors are each probe's best.
    """

    edges: Floats
    genuine: Floats
    impostor: Floats
    counts: tuple[int, int]
    roc: Roc | None
    eer: float | None
    cmc: Floats | None

    @classmethod
    def of(cls, attempts: Attempts) -> Self | None:
        """None where the row lacks either kind of score."""
        try:
            genuine, impostor, roc = attempts.scores.genuine, attempts.scores.impostor, attempts.scores.roc
        except Unmeasurable:
            best = (attempts.values.get(kind, np.empty(0)) for kind in ("genuine", "impostor"))
            genuine, impostor, roc = *(values[np.isfinite(values)] for values in best), None
        if not (len(genuine) and len(impostor)):
            return None
        ends = [np.quantile(_spread_sample(values), [_FAR_OUT, 1 - _FAR_OUT]) for values in (genuine, impostor)]
        low, high = float(np.min(ends)), float(np.max(ends))
        margin = max((high - low) / _BINS, 1e-4 * max(abs(low), abs(high))) or 1.0
        span = low - margin, high + margin
        genuine_shares, impostor_shares = (
            np.histogram(values, _BINS, span)[0] / len(values) for values in (genuine, impostor)
        )
        return cls(
            np.linspace(*span, _BINS + 1),
            genuine_shares,
            impostor_shares,
            (len(genuine), len(impostor)),
            roc and thinned(roc),
            roc and roc.eer(),
            attempts.cmc(),
        )


def deviates(shares: Floats) -> Floats:
    """The scale of a DET plot. The shares 0 and 1 land far outside any axis."""
    return ndtri(np.clip(shares, 1e-12, 1 - 1e-12))


def thinned(roc: Roc) -> Roc:
    """The curve's ends, and its points on either side of each visible step."""
    moves = np.diff((deviates(roc.far) + deviates(roc.tar)) // _CURVE_STEP) > 0
    kept = np.append(moves, True) | np.append(True, moves)
    return Roc(roc.far[kept], roc.tar[kept])


def _spread_sample(values: Floats) -> Floats:
    return values[:: 1 + len(values) // 1_000_000]
