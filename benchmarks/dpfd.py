"""DPFD against the paper's formulas in NumPy, on generated features of SIFT's shape, with all cores for both.

    python benchmarks/dpfd.py [--probes N] [--gallery N]

Exits 1 if the two sides' distances disagree.
"""

import sys
from functools import partial
from typing import NamedTuple

import click
import dpfd_reference as reference
import numpy as np
from tabulate import tabulate
from timing import timed

from pifr.arrays import Floats, Ints, Texts
from pifr.methods.dpfd import Dpfd
from pifr.parallel import parallel_map, row_blocks, worker_count

BLOCKS, WIDTH = 15, 128
POSES = "-30", "0", "30"
TRAINING_PEOPLE = 100
TOLERANCE = 1e-4  # of the median distance
SAMPLED_TOLERANCE = 0.05  # where the reference sees only a sample of the mismatched pairs

Model = list[list[reference.Region]]


class Row(NamedTuple):
    work: str
    reference: float
    pifr: float
    difference: float
    tolerance: float = TOLERANCE


def generate(people: int, lights: int, seed: int) -> tuple[Floats, Texts, Texts]:
    """Features, poses and subjects. Each pose shows the same identity factors through other loadings."""
    world, rng = np.random.default_rng(0), np.random.default_rng(seed)
    loadings = world.normal(size=(200, BLOCKS * WIDTH)) + 0.5 * world.normal(size=(len(POSES), 200, BLOCKS * WIDTH))
    factors = rng.normal(size=(people, 1, 200)) + 0.5 * rng.normal(size=(len(POSES), people, lights, 200))
    features = (factors.reshape(len(POSES), -1, 200) * 0.98 ** np.arange(200) @ loadings).reshape(-1, BLOCKS * WIDTH)
    subjects = np.tile(np.repeat(np.arange(people), lights), len(POSES)).astype(str)
    return (features + rng.normal(size=features.shape)).astype(np.float32), np.repeat(POSES, people * lights), subjects


def unseen_images(count: int, seed: int) -> Floats:
    return generate(-(-count // len(POSES)), 1, seed)[0][:count]


def difference(scores: Floats, distances: Floats) -> float:
    return float(np.abs(scores + distances).max() / np.median(distances))


def describe_explicitly(model: Model, features: Floats) -> Floats:
    descriptors = np.empty((len(features), len(model) * len(model[0]) * WIDTH * (WIDTH + 1) // 2), np.float32)

    def fill(rows: slice) -> None:
        descriptors[rows] = reference.describe(model, features[rows])

    list(parallel_map(fill, row_blocks(len(features), 16)))
    return descriptors


def explicit_distances(model: Model, probes: Floats, gallery: Floats) -> Floats:
    return reference.squared_distances(describe_explicitly(model, probes), describe_explicitly(model, gallery))


def compact_scores(method: Dpfd, probes: Floats, gallery: Floats) -> Floats:
    return method.compare(method.transform(probes), method.transform(gallery))


def training(lights: int, sampled: bool) -> tuple[Row, Model, Dpfd]:
    """With `sampled`, the reference lists only as many mismatched pairs as matched ones, as is usual for KISSME."""
    features, poses, subjects = generate(TRAINING_PEOPLE, lights, seed=1)
    method, seconds = timed(lambda: Dpfd().fit(features, poses, subjects, BLOCKS), repeats=3)
    pairs = matched, mismatched = reference.listed_pairs(subjects)
    if sampled:
        pairs = matched, np.random.default_rng(0).choice(mismatched, len(matched), replace=False)
    groups: list[Ints] = [np.flatnonzero(poses == pose) for pose in POSES]
    train = partial(
        reference.train, poses=groups, pairs=pairs, blocks=1, dimensions=method.dimensions_[0], ridge=method.ridge
    )
    model, plain_seconds = timed(lambda: [block for [block] in parallel_map(train, np.hsplit(features, BLOCKS))])
    probes, gallery = unseen_images(20, seed=2), unseen_images(20, seed=3)
    gap = difference(compact_scores(method, probes, gallery), explicit_distances(model, probes, gallery))
    work = f"Train on {len(features):,} images, listing {'some' if sampled else 'all'} pairs ({sum(map(len, pairs)):,})"
    return Row(f"{work}, s", plain_seconds, seconds, gap, SAMPLED_TOLERANCE if sampled else TOLERANCE), model, method


def describing_and_matching(model: Model, method: Dpfd) -> list[Row]:
    probes, gallery = unseen_images(500, seed=4), unseen_images(237, seed=5)
    distances, plain_seconds = timed(lambda: explicit_distances(model, probes, gallery), repeats=3)
    scores, seconds = timed(lambda: compact_scores(method, probes, gallery), repeats=3)
    sizes = describe_explicitly(model, probes[:1]).nbytes / 1000, method.transform(probes[:1]).nbytes / 1000
    gap = difference(scores, distances)
    return [Row("Describe and match 500 x 237, s", plain_seconds, seconds, gap), Row("Descriptor, kB", *sizes, gap)]


def matching(model: Model, method: Dpfd, probe_count: int, gallery_count: int) -> Row:
    """Explicit vectors this many would not fit in memory, so they are built and matched a block at a time."""
    sides = unseen_images(probe_count, seed=6), unseen_images(gallery_count, seed=7)
    distances, plain_seconds = np.zeros((probe_count, gallery_count)), 0.0
    for block, *parts in zip(model, *(np.hsplit(side, BLOCKS) for side in sides), strict=True):
        share, taken = timed(partial(reference.squared_distances, *(describe_explicitly([block], p) for p in parts)))
        distances, plain_seconds = distances + share, plain_seconds + taken
    scores, seconds = timed(partial(method.compare, *map(method.transform, sides)))
    return Row(f"Match {probe_count:,} x {gallery_count:,}, s", plain_seconds, seconds, difference(scores, distances))


@click.command(help=__doc__)
@click.option("--probes", default=2000, show_default=True, help="Probes in the large match.")
@click.option("--gallery", default=1000, show_default=True, help="Gallery images in the large match.")
def main(probes: int, gallery: int) -> None:
    small, model, method = training(lights=1, sampled=False)
    rows = [*describing_and_matching(model, method), matching(model, method, probes, gallery)]
    rows += [small, training(lights=5, sampled=True)[0]]
    table = [(row.work, row.reference, row.pifr, row.reference / row.pifr, row.difference) for row in rows]
    headers = f"On {worker_count()} cores", "NumPy", "pifr", "Ratio", "Largest difference / median distance"
    click.echo(tabulate(table, headers, "github", floatfmt=("", ".3f", ".3f", ".1f", ".0e")))
    if failed := [row.work for row in rows if not row.difference <= row.tolerance]:
        sys.exit(f"The distances disagree: {'; '.join(failed)}")


if __name__ == "__main__":
    main()
