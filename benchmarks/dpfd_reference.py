"""DPFD as the paper writes it, in plain NumPy: full-width features, listed pairs and explicit vectors.

The tests hold pifr to this version, and the benchmark times the two side by side. It shares no code with pifr.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pifr.arrays import Floats, Ints, Texts


class Region(NamedTuple):
    means: Floats  # (vectors, width)
    bases: Floats  # (vectors, width, dimensions)
    root: Floats | None  # the symmetric square root of the metric; PFD has none

    def in_float32(self) -> Region:
        return Region(*(None if array is None else array.astype(np.float32) for array in self))


def flow(first: Floats, second: Floats, times: Floats) -> list[Floats]:
    """Equation 1."""
    complement = np.linalg.svd(first)[0][:, first.shape[1] :]
    u1, cosines, vt = np.linalg.svd(first.T @ second)
    turned = -complement.T @ second @ vt.T
    sines = np.linalg.norm(turned, axis=0)
    u2, angles = turned / sines, np.arctan2(sines, cosines)
    return [first @ u1 * np.cos(time * angles) - complement @ u2 * np.sin(time * angles) for time in times]


def listed_pairs(subjects: Texts) -> tuple[Ints, Ints]:
    """All matched pairs and all mismatched pairs, as (pairs, 2) row numbers."""
    pairs = np.column_stack(np.triu_indices(len(subjects), 1))
    same = subjects[pairs[:, 0]] == subjects[pairs[:, 1]]
    return pairs[same], pairs[~same]


def pair_covariance(rows: Floats, pairs: Ints) -> Floats:
    differences = rows[pairs[:, 0]] - rows[pairs[:, 1]]
    return differences.T @ differences / len(pairs)


def metric_root(rows: Floats, pairs: tuple[Ints, Ints], ridge: float) -> Floats:
    """Equation 5, with negative eigenvalues set to zero. Each covariance gains `ridge` times its trace."""
    covariances = (pair_covariance(rows, listed) for listed in pairs)
    matched, mismatched = (np.linalg.inv(c + ridge * np.trace(c) * np.eye(len(c))) for c in covariances)
    values, vectors = np.linalg.eigh(matched - mismatched)
    return vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T


def train(
    features: Floats,
    poses: list[Ints],
    pairs: tuple[Ints, Ints] | None,
    blocks: int,
    dimensions: int,
    ridge: float = 0.0,
    steps: tuple[int, ...] = (6, 5),
    regions: int = 4,
) -> list[list[Region]]:
    """`poses` holds each pose's rows, in order, and `steps` the number of samples after each pose up to the next."""
    model = []
    for block in np.hsplit(features.astype(float), blocks):
        centres = [block[rows].mean(axis=0) for rows in poses]
        centred = (block[rows] - centre for rows, centre in zip(poses, centres, strict=True))
        subspaces = [np.linalg.svd(rows, full_matrices=False)[2][:dimensions].T for rows in centred]
        means, bases = [centres[0]], [subspaces[0]]
        for (start, end), ends, count in zip(pairwise(centres), pairwise(subspaces), steps, strict=True):
            times = np.arange(1, count + 1) / count
            means += [start + time * (end - start) for time in times]
            bases += flow(*ends, times)
        runs = zip(np.split(np.array(means), regions), np.split(np.array(bases), regions), strict=True)
        model.append([_with_metric(Region(*run, None), block, pairs, ridge) for run in runs])
    return model


def _with_metric(region: Region, block: Floats, pairs: tuple[Ints, Ints] | None, ridge: float) -> Region:
    if pairs is None:
        return region
    vectors, _, dimensions = region.bases.shape
    return region._replace(root=metric_root(_projections(region, block), pairs, ridge / (vectors * dimensions)))


def _projections(region: Region, block: Floats) -> Floats:
    means, bases = (array.astype(block.dtype, copy=False) for array in region[:2])
    return np.hstack([(block - mean) @ basis @ basis.T for mean, basis in zip(means, bases, strict=True)])


def describe(model: list[list[Region]], features: Floats) -> Floats:
    """Equations 6 and 7, in the precision of `features`."""
    width = features.shape[1] // len(model)
    rows, columns = np.triu_indices(width)
    upper = rows * width + columns
    descriptors = np.empty((len(features), len(model), len(model[0]), len(upper)), features.dtype)
    for index, block in enumerate(np.hsplit(features, len(model))):
        for number, region in enumerate(model[index]):
            vectors = _projections(region, block)
            if region.root is not None:
                vectors = vectors @ region.root.astype(features.dtype, copy=False)
            basis = np.linalg.qr(vectors.reshape(len(block), -1, width).swapaxes(1, 2))[0]
            # With a copy, NumPy calls BLAS's general product, which is faster here than its symmetric one.
            outer = (basis @ basis.swapaxes(1, 2).copy()).reshape(len(block), -1)
            outer[:, :: width + 1] *= 0.5**0.5
            descriptors[:, index, number] = outer.take(upper, axis=1)
    return descriptors.reshape(len(features), -1)


def squared_distances(probes: Floats, gallery: Floats) -> Floats:
    return np.vecdot(probes, probes)[:, None] + np.vecdot(gallery, gallery) - 2 * (probes @ gallery.T)
