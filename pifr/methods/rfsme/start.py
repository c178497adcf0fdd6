"""Where training starts: the inputs' principal coordinates, and the best linear encoder in them."""

from dataclasses import replace

import numpy as np

from pifr.arrays import Floats, Ints
from pifr.methods.rfsme.network import Examples, Weights, hidden_values
from pifr.numerics.linalg import product, svd, with_ridge
from pifr.numerics.pca import principal_components
from pifr.parallel import parallel_map

MAX_COORDINATES = 1000


class PrincipalCoordinates:
    """The centred examples along each pose's principal axes. All encoders share them.

    The error sees W1 only through these axes, of which there are no more than images.
    """

    def __init__(self, examples: Examples, ridge: float) -> None:
        shares = examples.split(examples.shares)
        found = list(parallel_map(lambda group: _axes(*group), list(zip(examples.inputs, shares, strict=True))))
        self.axes = [axes for axes, _ in found]
        self.variances = [variances for _, variances in found]
        self.damped = [variances + ridge * variances.mean() for variances in self.variances]
        self.examples = replace(examples, inputs=list(map(product, examples.inputs, self.axes)))

        sums = []
        subjects = examples.split(examples.subjects)
        for inputs, damped, subject, share in zip(self.examples.inputs, self.damped, subjects, shares, strict=True):
            sums.append(
                _sums_by_subject(inputs * share[:, None], subject, examples.subjects.max() + 1) / np.sqrt(damped)
            )
        # Ridge regression on any targets needs only these whitened sums over each subject, here in factors.
        self._span, self._loadings = (factor.astype(np.float32) for factor in np.linalg.qr(np.hstack(sums).T))

    def linear_start(self, targets: Floats, hidden: int, gain: float, random: np.random.Generator) -> Weights:
        """Reduced-rank ridge regression on the targets, turned at random so that all units carry a like part.

        Each unit's input gets the standard deviation `gain`.
        """
        examples = self.examples
        mean = np.bincount(examples.subjects, examples.shares).astype(np.float32) @ targets
        centred = targets - mean
        explained = product(self._loadings, centred)
        codes = explained @ _axes_of(explained, hidden)[0]
        left, _, right = svd(random.standard_normal((codes.shape[1], hidden)))
        whitened = self._span @ (codes / np.linalg.norm(codes, axis=0) @ (left @ right))
        whitened /= np.sqrt(np.concatenate(self.damped))[:, None]
        whitened *= gain / np.sqrt(np.concatenate(self.variances) @ whitened**2)
        widths = [len(variances) for variances in self.variances]
        weights = Weights(widths, hidden, targets.shape[1])
        weights.vector[: whitened.size] = whitened.ravel()

        values = hidden_values(weights, examples)
        centre = examples.shares @ values
        weighted = (values - centre) * examples.shares[:, None]
        by_subject = _sums_by_subject(weighted, examples.subjects, len(targets))
        regression = np.linalg.solve(with_ridge(weighted.T @ values, 1e-3), by_subject.T).astype(np.float32)
        weights.second[:] = regression @ centred / (mean * (1 - mean))
        weights.second_bias[:] = np.log(mean / (1 - mean)) - centre @ weights.second
        return weights


def _sums_by_subject(rows: Floats, subjects: Ints, count: int) -> Floats:
    return np.stack([np.bincount(subjects, column, count) for column in rows.T], axis=1)


def _axes(inputs: Floats, shares: Floats) -> tuple[Floats, Floats]:
    return _axes_of(inputs * np.sqrt(shares)[:, None], MAX_COORDINATES)


def _axes_of(rows: Floats, count: int) -> tuple[Floats, Floats]:
    """The leading axes of uncentred rows, and the sum of squares along each."""
    _, axes, variances = principal_components(rows, count, centre=False)
    return axes.astype(np.float32), (variances * len(rows)).astype(np.float32)
