"""The discriminative pose-free descriptor (Sanyal, Mudunuri and Biswas, ICCV 2015). See docs/dpfd.md.

The paper concatenates a region's projections, applies the metric, and spans the pieces. All of that happens inside the
span of the region's subspaces, so here it is one affine map in that span's coordinates.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, PositiveInt

from pifr import memory
from pifr.arrays import Floats, Texts
from pifr.chain.step import Step
from pifr.errors import InputError
from pifr.methods.checks import require_repeated_subjects
from pifr.methods.pose_path import PosePath, pose_stops, sample_angles
from pifr.numerics import subspace_points
from pifr.numerics.kissme import Ridge, kissme, pair_covariances
from pifr.numerics.pca import principal_components
from pifr.parallel import parallel_map, row_blocks, worker_count

MOST_EXPLICIT_VALUES = 2**30
_DEFAULT_DIMENSIONS = 16, 80
_DESCRIBED_ROWS = 64


class _Region(NamedTuple):
    """A block's centred features x give the vectors `x @ span @ maps - offsets`, in the coordinates of `span`."""

    span: Floats  # (width, rank)
    maps: Floats  # (vectors, rank, rank)
    offsets: Floats  # (vectors, rank)

    @classmethod
    def of(cls, means: Floats, bases: Floats, root: Floats) -> Self:
        """`root` acts on the coefficients in all the bases side by side, as the metric's does on the projections."""
        columns = np.hstack(list(bases))
        span = _span(columns)
        pieces = np.stack(np.hsplit(root, len(bases))) @ (bases.swapaxes(1, 2) @ span)
        return cls(span, span.T @ columns @ pieces, (means[:, None] @ bases).ravel() @ pieces)


@dataclass
class _PoseFree(Step):
    """`subspaces` samples of the path, each of `dimensions`, are cut into `regions` equal runs.

    `dimensions` defaults to a quarter of a block's width or half the images of a pose, if fewer, within 16 to 80.
    """

    name: ClassVar[str]

    dimensions: PositiveInt | None = None
    subspaces: Annotated[int, Field(ge=2, le=256)] = 12
    regions: PositiveInt = 4

    def transform(self, features: Floats) -> Floats:
        """The compact descriptors: for each block and region, an orthonormal basis of the transformed feature set."""
        blocks, vectors, regions, rank = self.offsets_.shape
        descriptors = np.empty((len(features), vectors, blocks, regions, rank), np.float32)

        def describe(rows: slice) -> None:
            parts = (features[rows] - self.mean_).reshape(-1, blocks, 1, self.spans_.shape[2]).transpose(1, 2, 0, 3)
            np.matmul((parts @ self.spans_)[:, None], self.maps_, out=descriptors[rows].transpose(2, 1, 3, 0, 4))
            descriptors[rows] -= self.offsets_.swapaxes(0, 1)
            subspace_points.orthonormalise(descriptors[rows].swapaxes(0, 1))

        list(parallel_map(describe, row_blocks(len(features), _DESCRIBED_ROWS)))
        return descriptors.reshape(len(features), self.offsets_.size)

    def compare(self, probes: Floats, gallery: Floats) -> Floats:
        """Minus the squared distance between the paper's vectors."""
        return -subspace_points.squared_distances(self._bases(probes), self._bases(gallery))

    def compare_pairs(self, first: Floats, second: Floats) -> Floats:
        return -subspace_points.paired_squared_distances(self._bases(first), self._bases(second))

    def explicit(self, features: Floats) -> Floats:
        """The paper's vectors, block by block and region by region, with width (width + 1) / 2 values for each."""
        spans = self.spans_.reshape(-1, *self.spans_.shape[2:])
        size = len(spans) * spans.shape[1] * (spans.shape[1] + 1) // 2
        if size * len(features) > MOST_EXPLICIT_VALUES:
            raise InputError(
                f"{len(features)} explicit descriptors of {size:,} values each pass the limit of "
                f"{MOST_EXPLICIT_VALUES:,} values at a time"
            )
        bases = self._bases(self.transform(features)).transpose(2, 1, 0, 3) @ spans.swapaxes(1, 2)[:, None]
        return subspace_points.as_points(bases.transpose(2, 1, 0, 3))

    def path(self, block: int = 0) -> PosePath:
        """One block's subspaces at the training poses. `.at(angles)` gives others, such as those of `samples_`."""
        return PosePath(self.stops_, self.stop_means_[block], self.stop_bases_[block, ..., : self.dimensions_[block]])

    def feature_set(self, features: Floats, angles: Floats | None = None) -> Floats:
        """(n, angles, width): the projections on the subspaces at `angles`, by default the sampled ones."""
        projections = []
        for block, part in enumerate(np.hsplit(features, len(self.spans_))):
            projections.append(self.path(block).at(self.samples_ if angles is None else angles).project(part))
        return np.concatenate(projections, axis=2)

    def reconstruct(self, features: Floats, angles: Floats) -> Floats:
        """(n, angles, width): the `feature_set` with the means added back, which for pixels is a picture."""
        means = [self.path(block).at(angles).means for block in range(len(self.spans_))]
        return self.feature_set(features, angles) + np.hstack(means)

    def _bases(self, descriptors: Floats) -> Floats:
        blocks, vectors, regions, rank = self.offsets_.shape
        return descriptors.reshape(len(descriptors), vectors, blocks * regions, rank)

    def _fit(self, features: Floats, poses: Texts, subjects: Texts | None, blocks: int) -> Self:
        if self.subspaces % self.regions:
            raise InputError(f"{self.name} cannot cut {self.subspaces} subspaces into {self.regions} equal regions")
        stops = pose_stops(poses, self.subspaces, self.name)
        self.stops_, self.samples_ = stops.angles, sample_angles(stops.angles, self.subspaces)
        self.mean_ = features.mean(axis=0, dtype=np.float64).astype(np.float32)
        parts, centres = np.hsplit(features, blocks), np.split(self.mean_, blocks)
        width = parts[0].shape[1]
        default = np.clip(min(width // 4, np.bincount(stops.labels).min() // 2), *_DEFAULT_DIMENSIONS)
        dimensions = min(self.dimensions or int(default), max(1, width // 2))
        self._require_memory(len(features), width, blocks, min(dimensions, int(np.bincount(stops.labels).min())))

        def fit_block(block: int) -> tuple[PosePath, list[_Region]]:
            path = PosePath.through(parts[block], stops, dimensions)
            sampled = path.at(self.samples_)
            means, bases = np.split(sampled.means - centres[block], self.regions), np.split(sampled.bases, self.regions)
            roots = self._metric_roots(parts[block], subjects, path, [np.hstack(list(run)) for run in bases])
            return path, list(map(_Region.of, means, bases, roots, strict=True))

        paths, regions = zip(*parallel_map(fit_block, range(blocks), label=self.name), strict=True)
        self.dimensions_ = np.array([path.bases.shape[2] for path in paths])
        # A leg of the path spans twice its dimensions. As many vectors as that would span it all, for every image.
        if self.dimensions_.max() < (fewest := self.subspaces // self.regions // 2 + 1):
            raise InputError(
                f"{self.name} needs subspaces of {fewest} or more dimensions, and has {self.dimensions_.max()}; that "
                f"takes {fewest + 1} different training images in each pose, and {2 * fewest} values in a block"
            )
        self.stop_means_ = _stacked([path.means for path in paths])
        self.stop_bases_ = _stacked([path.bases for path in paths])
        self.spans_ = _stacked([_stacked([region.span for region in block]) for block in regions])
        self.maps_ = _stacked([_stacked([region.maps for region in block]).swapaxes(0, 1) for block in regions])
        self.offsets_ = _stacked([_stacked([region.offsets for region in block]).swapaxes(0, 1) for block in regions])
        return self

    def _require_memory(self, images: int, width: int, blocks: int, dimensions: int) -> None:
        """Each worker holds a block's sampled bases and its regions' metrics, and all blocks' maps are kept."""
        vectors = self.subspaces // self.regions
        stops_in_region = min(len(self.stops_), len(self.stops_) // self.regions + 2)
        side, rank = vectors * int(dimensions), min(width, stops_in_region * int(dimensions))
        working = 2 * images * width + 2 * self.regions * side * width + (2 * self.regions + 7) * side**2
        kept = self.regions * rank * (width + vectors * rank)
        memory.require(
            8 * (kept * blocks + max(kept * blocks, working * min(worker_count(), blocks))),
            f"{self.name} with {self.subspaces} subspaces of {dimensions} dimensions in {self.regions} regions",
        )

    def _metric_roots(self, rows: Floats, subjects: Texts | None, path: PosePath, runs: list[Floats]) -> list[Floats]:
        """For each region's bases side by side, the symmetric square root of the metric on their coefficients."""
        return [np.eye(columns.shape[1]) for columns in runs]


@dataclass
class Pfd(_PoseFree):
    """The pose-free descriptor: DPFD without its metrics."""

    name = "pfd"

    def fit(self, features: Floats, poses: Texts, blocks: int = 1) -> Self:
        return self._fit(features, poses, None, blocks)


@dataclass
class Dpfd(_PoseFree):
    """The discriminative pose-free descriptor, with a KISSME metric for each block and region."""

    name = "dpfd"

    ridge: Ridge = 0.001

    def fit(self, features: Floats, poses: Texts, subjects: Texts, blocks: int = 1) -> Self:
        require_repeated_subjects(subjects, self.name)
        return self._fit(features, poses, subjects, blocks)

    def _metric_roots(self, rows: Floats, subjects: Texts | None, path: PosePath, runs: list[Floats]) -> list[Floats]:
        if subjects is None or not path.bases.size:
            return super()._metric_roots(rows, subjects, path, runs)
        # Every sample lies in the span of the stops, so one pass over the rows serves all regions.
        span = _span(np.hstack(list(path.bases)))
        covariances = pair_covariances(rows @ span, subjects)
        metrics = [kissme(covariances.projected(span.T @ columns), self.ridge) for columns in runs]
        return [(vectors * np.sqrt(values)) @ vectors.T for values, vectors in metrics]


def _span(columns: Floats) -> Floats:
    return principal_components(columns.T, centre=False).basis if columns.size else columns


def _stacked(arrays: list[Floats]) -> Floats:
    """In float32, padded with zeros to a common shape."""
    stack = np.zeros((len(arrays), *np.max([array.shape for array in arrays], axis=0)), np.float32)
    for slot, array in zip(stack, arrays, strict=True):
        slot[tuple(map(slice, array.shape))] = array
    return stack
