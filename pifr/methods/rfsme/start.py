"""Where training starts: the best linear encoder in the inputs' principal coordinates, mixed with random weights."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pifr.arrays import Floats, Ints
from pifr.methods.rfsme.network import Examples, Weights, hidden_values
from pifr.numerics.linalg import product, svd, with_ridge
from pifr.numerics.pca import principal_components
from pifr.parallel import parallel_map

MAX_COORDINATES = 1000


class Start(NamedTuple):
    """The parameters of `Rfsme` with these names."""

    ridge: float
    focus: float
    untrained: float
    shared: float


class PrincipalCoordinates:
    """The centred examples along each pose's principal axes. All encoders share them.

    The error sees W1 only through these axes, of which there are no more than images.
    """

    def __init__(self, examples: Examples) -> None:
        shares = examples.split(examples.shares)
        found = list(parallel_map(lambda group: _axes(*group), list(zip(examples.inputs, shares, strict=True))))
        self.axes = [axes for axes, _ in found]
        self.variances = [variances for _, variances in found]
        self.examples = replace(examples, inputs=list(map(product, examples.inputs, self.axes, strict=True)))
        groups = zip(self.examples.inputs, examples.split(examples.subjects), shares, strict=True)
        count = examples.subjects.max() + 1
        # Ridge regression on any targets needs only these sums over each subject.
        self.sums = np.hstack(
            [_sums_by_subject(rows * share[:, None], owners, count) for rows, owners, share in groups]
        )

    def by_pose(self, stacked: Floats) -> list[Floats]:
        """Cut a matrix with a row for each pose's every axis."""
        return np.split(stacked, np.cumsum([len(variances) for variances in self.variances])[:-1])


class Regression:
    """Reduced-rank ridge regression from principal coordinates to each subject's target."""

    def __init__(self, principal: PrincipalCoordinates, ridge: float) -> None:
        self.principal = principal
        self.damped = [variances + ridge * variances.mean() for variances in principal.variances]
        spreads = np.sqrt(np.concatenate(self.damped))
        span, loadings = np.linalg.qr((principal.sums / spreads).T)
        self._span, self._loadings = (span / spreads[:, None]).astype(np.float32), loadings.astype(np.float32)

    def directions(self, targets: Floats, count: int) -> tuple[Floats, Floats]:
        """Up to `count` columns, and how much of the targets each explains beside the first."""
        explained = product(self._loadings, targets - _mean_target(self.principal.examples, targets))
        axes, amounts = _axes_of(explained.T, count)
        return self._span @ axes, amounts / amounts[0]

    def units(self, targets: Floats, hidden: int, focus: float, random: np.random.Generator) -> Floats:
        """The weighted directions, turned at random so that all units carry a like part. Each has a variance of 1."""
        directions, amounts = self.directions(targets, hidden)
        left, _, right = svd(random.standard_normal((len(amounts), hidden)))
        first = directions * amounts**focus @ (left @ right)
        return (first / np.sqrt(np.concatenate(self.principal.variances) @ first**2)).astype(np.float32)


class Starter:
    """Mixes each pose's own regression, one on all poses together if they are `pooled`, and random weights."""

    def __init__(
        self, principal: PrincipalCoordinates, pooled: PrincipalCoordinates | None, settings: Start, gain: float
    ) -> None:
        self.own = Regression(principal, settings.ridge)
        self._pooled = Regression(pooled, settings.ridge) if pooled and settings.shared else None
        self.settings, self._gain = settings, gain

    def start(self, targets: Floats, hidden: int, random: np.random.Generator) -> tuple[Weights, Floats | None]:
        """Weights in principal coordinates, and the part of W1 that all poses have in common, at full width."""
        principal, (_, focus, untrained, shared) = self.own.principal, self.settings
        first = self._part((1 - untrained) * (1 - shared)) * self.own.units(targets, hidden, focus, random)
        parts = []
        if self._pooled:
            units = self._part((1 - untrained) * shared) * self._pooled.units(targets, hidden, focus, random)
            parts.append(product(self._pooled.principal.axes[0], units))
        if untrained:
            size = self._part(untrained / sum(float(variances.sum()) for variances in principal.variances))
            parts.append(size * random.standard_normal((len(principal.axes[0]), hidden), np.float32))
        common = np.sum(parts, axis=0) if parts else None
        if common is not None:
            first += np.vstack([product(axes.T, common) for axes in principal.axes])
        weights = Weights([len(own) for own in principal.variances], hidden, targets.shape[1])
        weights.vector[: first.size] = first.ravel()
        _fit_second_layer(weights, principal.examples, targets)
        return weights, common

    def _part(self, share: float) -> float:
        """The parts are independent, so their variances add up to that of a unit's input, `gain` squared."""
        return self._gain * share**0.5


def _fit_second_layer(weights: Weights, examples: Examples, targets: Floats) -> None:
    """By least squares, with the output's sigmoid taken as straight about the mean target."""
    mean, values = _mean_target(examples, targets), hidden_values(weights, examples)
    centre = examples.shares @ values
    weighted = (values - centre) * examples.shares[:, None]
    by_subject = _sums_by_subject(weighted, examples.subjects, len(targets))
    regression = np.linalg.solve(with_ridge(weighted.T @ values, 1e-3), by_subject.T).astype(np.float32)
    weights.second[:] = regression @ (targets - mean) / (mean * (1 - mean))
    weights.second_bias[:] = np.log(mean / (1 - mean)) - centre @ weights.second


def _mean_target(examples: Examples, targets: Floats) -> Floats:
    return np.bincount(examples.subjects, examples.shares).astype(np.float32) @ targets


def _sums_by_subject(rows: Floats, subjects: Ints, count: int) -> Floats:
    return np.stack([np.bincount(subjects, column, count) for column in rows.T], axis=1)


def _axes(inputs: Floats, shares: Floats) -> tuple[Floats, Floats]:
    return _axes_of(inputs * np.sqrt(shares)[:, None], MAX_COORDINATES)


def _axes_of(rows: Floats, count: int) -> tuple[Floats, Floats]:
    """The leading axes of uncentred rows, and the sum of squares along each."""
    _, axes, variances = principal_components(rows, count, centre=False)
    return axes.astype(np.float32), (variances * len(rows)).astype(np.float32)
