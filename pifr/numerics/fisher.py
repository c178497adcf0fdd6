"""Fisher's criterion in principal coordinates, where the total scatter is diagonal and one small SVD solves it."""

import numpy as np

from pifr.arrays import Floats
from pifr.numerics.linalg import svd, with_fixed_signs

# Keeps the scale finite where all images of each class coincide along a direction.
_LEAST_WITHIN_SHARE = 1e-8


def separating_directions(offsets: Floats, totals: Floats, ridge: float, count: int) -> tuple[Floats, Floats]:
    """Up to `count` columns V, and the share of each one's scatter that lies between classes, largest first.

    The between-class scatter is `offsets' offsets` and the total scatter is `diag(totals)`. The latter gains `ridge`
    times its mean eigenvalue, and V turns the sum into the identity.
    """
    scales = 1 / np.sqrt(totals + ridge * totals.mean())
    _, values, rotation = svd(offsets * scales)
    return with_fixed_signs(scales[:, None] * rotation[:count].T), values[:count] ** 2


def fisher_directions(offsets: Floats, totals: Floats, ridge: float, count: int) -> Floats:
    """The `separating_directions`, scaled so that the within-class scatter and ridge become the identity."""
    directions, shares = separating_directions(offsets, totals, ridge, count)
    return directions / np.sqrt(np.maximum(1 - shares, _LEAST_WITHIN_SHARE))
