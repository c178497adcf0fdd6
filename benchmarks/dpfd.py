"""DPFD against the paper's formulas in NumPy, on generated features of SIFT's shape."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks import dpfd_reference as reference
from benchmarks.harness import Agreement, Row, compare
from benchmarks.multiply_rate import beside_multiply_rate
from benchmarks.posed_features import BLOCK_WIDTH, BLOCKS, POSES, posed_features, unseen_images
from pifr.arrays import Floats
from pifr.methods.dpfd import Dpfd
from pifr.parallel import parallel_map, row_blocks, workers

TRAINING_PEOPLE = 100
DIMENSIONS, RIDGE = 32, 0.001
TOLERANCE = 1e-4  # of the median distance
SAMPLED_TOLERANCE = 0.05  # where the reference sees only a sample of the mismatched pairs
FEWER_BYTES = 20
EXPLICIT = "explicit float32 descriptors with BLAS"

Model = list[list[reference.Region]]


def rows() -> Iterator[Row]:
    small = training(lights=1, sampled=False)
    yield small
    yield training(lights=5, sampled=True)
    assert small.theirs
    method, model = small.ours.answer, [[region.in_float32() for region in block] for block in small.theirs.answer]

    sides = partial(_compact, method, 500, 237, True), {EXPLICIT: partial(_explicit, model, 500, 237, True)}
    row = compare("DPFD, describe and match", "500 x 237", *sides, _agreement, target=15, repeats=4)
    image = unseen_images(1, seed=2).features
    compact, explicit = method.transform(image).nbytes, describe_explicitly(model, image).nbytes
    missed = f", MISSED {FEWER_BYTES}x" * (explicit < FEWER_BYTES * compact)
    yield replace(row, note=f"a descriptor has {compact:,} bytes for {explicit:,}: {explicit / compact:.0f}x{missed}")

    sides = partial(_compact, method, 2000, 1000, False), {EXPLICIT: partial(_explicit, model, 2000, 1000, False)}
    row = compare("DPFD, match", "2,000 x 1,000", *sides, _agreement, target=5, repeats=1)
    vectors = method.subspaces // method.regions
    yield replace(row, note=beside_multiply_rate(2 * 2000 * 1000 * vectors * compact / 4, row.ours.seconds))


def training(lights: int, sampled: bool) -> Row:
    """With `sampled`, the reference lists only as many mismatched pairs as matched ones, as is usual for KISSME."""

    def agree(method: Dpfd, model: Model) -> Agreement:
        scores, distances = _compact(method, 20, 20, True)(), _explicit(model, 20, 20, True)()
        return _agreement(scores, distances, SAMPLED_TOLERANCE if sampled else TOLERANCE)

    images = TRAINING_PEOPLE * len(POSES) * lights
    peer = {f"the paper's formulas, listing {'some' if sampled else 'all'} pairs": partial(_listing, lights, sampled)}
    row = compare("DPFD, train", f"{images:,} images", partial(_training, lights), peer, agree, target=10, repeats=1)
    return replace(
        row, note=beside_multiply_rate(training_operations(row.ours.answer, images), row.ours.seconds, "float64")
    )


def training_operations(method: Dpfd, images: int) -> float:
    """A Gram matrix counts as half a product, an inverse as 2 n^3, a full eigenproblem as 14/3 n^3 and an SVD as 13."""
    width, stops, d = BLOCK_WIDTH, len(POSES), DIMENSIONS
    vectors, rank = method.subspaces // method.regions, method.offsets_.shape[-1]
    side, span, (short, long) = vectors * d, stops * d, sorted((images // stops, width))

    def axes(short: int, long: int, kept: int) -> float:
        return short**2 * long + 14 / 3 * short**3 + 2 * short * long * kept

    path = stops * axes(short, long, d * (short < width)) + (stops - 1) * (13 * d**3 + 6 * width * d**2)
    covariances = axes(span, width, span) + 2 * images * span * (width + span)
    metric = 2 * span * side * (width + 2 * span + 2 * side) + (2 * 2 + 14 / 3 + 2) * side**3
    maps = axes(side, width, rank) + 2 * side * rank * (2 * width + side + vectors * rank)
    return BLOCKS * (path + covariances + method.regions * (metric + maps))


def describe_explicitly(model: Model, features: Floats) -> Floats:
    length = len(model) * len(model[0]) * BLOCK_WIDTH * (BLOCK_WIDTH + 1) // 2
    descriptors = np.empty((len(features), length), np.float32)

    def fill(rows: slice) -> None:
        descriptors[rows] = reference.describe(model, features[rows])

    list(parallel_map(fill, row_blocks(len(features), 16)))
    return descriptors


def _agreement(scores: Floats, distances: Floats, tolerance: float = TOLERANCE) -> Agreement:
    gap = float(np.abs(scores + distances).max() / np.median(distances))
    return Agreement(gap <= tolerance, f"within {gap:.0e} of the median distance")


def _training(lights: int) -> Callable[[], Dpfd]:
    train = posed_features(TRAINING_PEOPLE, lights, seed=1)

    @workers()
    def work() -> Dpfd:
        return Dpfd(DIMENSIONS, ridge=RIDGE).fit(train.features, train.poses, train.subjects, BLOCKS)

    work()
    return work


def _listing(lights: int, sampled: bool) -> Callable[[], Model]:
    train = posed_features(TRAINING_PEOPLE, lights, seed=1)
    pairs = matched, mismatched = reference.listed_pairs(train.subjects)
    if sampled:
        pairs = matched, np.random.default_rng(0).choice(mismatched, len(matched), replace=False)
    poses = [np.flatnonzero(train.poses == pose) for pose in POSES]
    fit = partial(reference.train, poses=poses, pairs=pairs, blocks=1, dimensions=DIMENSIONS, ridge=RIDGE)
    return lambda: [block for [block] in parallel_map(fit, np.hsplit(train.features, BLOCKS))]


def _compact(method: Dpfd, probes: int, gallery: int, describes: bool) -> Callable[[], Floats]:
    return workers()(_matching(method.transform, method.compare, probes, gallery, describes))


def _explicit(model: Model, probes: int, gallery: int, describes: bool) -> Callable[[], Floats]:
    return _matching(partial(describe_explicitly, model), reference.squared_distances, probes, gallery, describes)


def _matching(describe: Callable, match: Callable, probes: int, gallery: int, describes: bool) -> Callable[[], Floats]:
    sides = unseen_images(probes, seed=2).features, unseen_images(gallery, seed=3).features
    return (lambda: match(*map(describe, sides))) if describes else partial(match, *map(describe, sides))
