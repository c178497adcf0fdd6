"""Fisher's criterion, for every method that ends in a discriminant analysis."""

from pifr.arrays import Floats
from pifr.numerics.linalg import generalised_eigh, with_ridge

_LEAST_RIDGE = 1e-10


def fisher_directions(within: Floats, between: Floats, ridge: float, count: int) -> Floats:
    """The `count` columns with the largest ratio of between-class to within-class variance, the latter scaled to 1.

    `ridge` is relative to the total variance, so that classes of identical images still give a finite answer.
    """
    regularised = with_ridge(within + between, max(ridge, _LEAST_RIDGE)) - between
    return generalised_eigh(between, regularised)[1][:, :count]
