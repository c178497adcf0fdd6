"""The beta and Student's distributions, to four digits. Importing SciPy's would add a sixth to a small run."""

import math
from functools import lru_cache

import numpy as np

from pifr.arrays import Floats

_GRID = np.sinh(np.linspace(-4, 4, 2001))  # in standard deviations: out to 27, and finest in the middle


def beta_quantile(a: float, b: float, share: float) -> float:
    logits, below = _beta_on_logits(a, b)
    return math.exp(-np.logaddexp(0, -np.interp(share, below, logits)))


@lru_cache
def t_critical(freedom: float, p_value: float) -> float:
    """The size that Student's t exceeds, on either side, with this probability."""
    logits, below = _beta_on_logits(freedom / 2, 1 / 2)
    return math.sqrt(freedom * math.exp(-np.interp(p_value, below, logits)))


def t_p_value(freedom: float, statistic: float) -> float:
    """Two-sided."""
    logits, below = _beta_on_logits(freedom / 2, 1 / 2)
    return float(np.interp(math.log(freedom / statistic**2), logits, below)) if statistic**2 else 1.0


def _beta_on_logits(a: float, b: float) -> tuple[Floats, Floats]:
    """The distribution function by the trapezoid rule. On the logit scale, the density is smooth and has no poles."""
    logits = math.log(a / b) + math.sqrt(1 / a + 1 / a**2 + 1 / b + 1 / b**2) * _GRID
    logs = a * logits - (a + b) * np.logaddexp(0, logits)
    density = np.exp(logs - logs.max())
    areas = np.append(0, np.cumsum((density[1:] + density[:-1]) * np.diff(logits)))
    return logits, areas / areas[-1]
