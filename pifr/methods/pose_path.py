"""DPFD's path through pose space: which images make each stop, and where the path is sampled."""

from typing import NamedTuple, Self

import numpy as np

from pifr.arrays import Floats, Ints, Texts
from pifr.methods.checks import require_several_poses, trained_pose_index
from pifr.numerics.grassmann import along_path
from pifr.numerics.pca import principal_components
from pifr.poses import angle_of, frontal_pose, pose_angles

# All stops share one dimension, so a pose with a few stray images would set it for the rest.
_SMALLEST_SHARE = 0.25
_FEWEST_IMAGES = 3


class Stops(NamedTuple):
    angles: Floats  # (stops,), rising
    labels: Ints  # (n,): each image's stop


def pose_stops(poses: Texts, most: int, method: str) -> Stops:
    """One stop for each pose. Two named poses count as the angles 0, for the frontal one, and 1.

    While there are more than `most`, or one has few images, the smallest joins its nearest neighbour.
    """
    distinct = require_several_poses(poses, method)
    if len(distinct) == 2 and any(angle_of(pose) is None for pose in distinct):
        return Stops(np.array([0.0, 1.0]), (poses != frontal_pose(distinct)).astype(np.intp))
    angles = pose_angles(distinct, f"with more than two poses, {method}")
    index = trained_pose_index(poses, distinct, method)
    counts, firsts = np.bincount(index), np.arange(len(distinct))
    while len(counts) > 2:
        smallest = int(counts.argmin())
        typical = counts @ counts / len(poses)  # the size of the average image's stop
        if len(counts) <= most and counts[smallest] >= max(_FEWEST_IMAGES, _SMALLEST_SHARE * typical):
            break
        before, after = np.diff(angles, prepend=-np.inf, append=np.inf)[smallest : smallest + 2]
        kept = smallest - int(before <= after)
        pair = slice(kept, kept + 2)
        angles[kept], counts[kept] = np.average(angles[pair], weights=counts[pair]), counts[pair].sum()
        angles, counts, firsts = np.delete(angles, kept + 1), np.delete(counts, kept + 1), np.delete(firsts, kept + 1)
    return Stops(angles, np.searchsorted(firsts, index, side="right") - 1)


def sample_angles(stops: Floats, count: int) -> Floats:
    """`count` rising angles that include the stops. Each of the others goes to the leg where they are sparsest."""
    lengths, steps = np.diff(stops), np.ones(len(stops) - 1, int)
    for _ in range(count - len(stops)):
        steps[np.argmax(lengths / steps)] += 1
    return np.interp(np.arange(count), np.append(0, np.cumsum(steps)), stops)


class PosePath(NamedTuple):
    """The PCA subspaces of one block of features at each stop, joined by geodesics."""

    angles: Floats  # (stops,)
    means: Floats  # (stops, width)
    bases: Floats  # (stops, width, dimensions)

    @classmethod
    def through(cls, rows: Floats, stops: Stops, dimensions: int) -> Self:
        """With fewer `dimensions` where a stop's rank is lower, and none where its rows are all the same."""
        groups = [rows[stops.labels == stop] for stop in range(len(stops.angles))]
        if any(np.all(group == group[0]) for group in groups):
            means = np.stack([group.mean(axis=0, dtype=np.float64) for group in groups])
            return cls(stops.angles, means, np.zeros((*means.shape, 0)))
        fits = [principal_components(group, dimensions) for group in groups]
        rank = min(fit.basis.shape[1] for fit in fits)
        return cls(stops.angles, np.stack([fit.mean for fit in fits]), np.stack([fit.basis[:, :rank] for fit in fits]))

    def at(self, angles: Floats) -> PosePath:
        """The subspaces at `angles`. The mean moves on a straight line, and both rest beyond the end stops."""
        positions = np.interp(angles, self.angles, np.arange(len(self.angles)))
        shares = np.maximum(1 - np.abs(positions[:, None] - np.arange(len(self.angles))), 0)
        return PosePath(angles, shares @ self.means, along_path(self.bases, positions))

    def project(self, rows: Floats) -> Floats:
        """(n, stops, width): the part of each row, less a stop's mean, that lies in its subspace."""
        return ((rows - self.means[:, None]) @ self.bases @ self.bases.swapaxes(1, 2)).swapaxes(0, 1)
