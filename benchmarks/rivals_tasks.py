"""The inputs on which every method is timed, and pifr's side: fit, describe the gallery and the probes, and score."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import Measured, Side, measure
from benchmarks.posed_features import BLOCK_WIDTH, BLOCKS, POSES, posed_features, unseen_images
from pifr.arrays import Array
from pifr.chain.batch import Batch
from pifr.chain.chain import Chain
from pifr.parallel import workers

_FRAME, _RENDERED_PEOPLE = (96, 112), 4


class Size(NamedTuple):
    people: int  # in training, each seen once in three poses
    pairs: int
    gallery: int
    probes: int


SMALL, LARGE = Size(100, 600, 68, 272), Size(1000, 6000, 237, 3555)


class Task(NamedTuple):
    train: Batch
    gallery: Batch
    probes: Batch


class Done(NamedTuple):
    answer: Array  # the (probes, gallery) scores, or the probes' estimated poses
    step: Any = None
    fit_share: float = 0  # of the time


@cache
def features_task(size: Size, width: int = BLOCKS * BLOCK_WIDTH) -> Task:
    train = posed_features(size.people, 1, 1, width).with_drawn_pairs()
    assert train.pairs is not None and train.same is not None and train.folds is not None
    some = slice(None, None, len(train.pairs) // size.pairs)
    train = replace(train, pairs=train.pairs[some], same=train.same[some], folds=train.folds[some])
    return Task(train, unseen_images(size.gallery, 2, width), unseen_images(size.probes, 3, width))


def faces_task(size: Size) -> Task:
    """Pixels and landmarks. The few rendered heads are repeated, which spares a method nothing."""
    from pifr.datasets.synthetic.render import Camera, Light, Person, Sitting, View

    def faces(poses: tuple[str, ...], count: int) -> Batch:
        sittings = [Sitting(Person(f"benchmark{number}"), "first") for number in range(_RENDERED_PEOPLE)]
        views = [View(sitting, Camera(_FRAME, int(pose))) for sitting in sittings for pose in poses]
        pixels = np.array([view.image(Light()).ravel() for view in views], np.float32)
        batch = Batch(pixels, frame_size=_FRAME, points=np.array([view.points for view in views]))
        return batch.take(np.arange(count) % len(views))

    gallery = faces(("0",), size.gallery)
    return Task(gallery, gallery, faces(POSES, size.probes))


def with_pifr(task: Task, spec: dict[str, Any]) -> Done:
    chain = Chain([spec])
    link = chain.links[0]
    with workers():
        started = time.perf_counter()
        link.fit(task.train)
        seconds = time.perf_counter() - started
        if link.has("predict_poses"):
            answer = link.call("predict_poses", task.probes)
        else:
            answer = chain.compare(chain.describe(task.probes, "probe"), chain.describe(task.gallery, "gallery"))
    return Done(answer, link.step, seconds / (time.perf_counter() - started))


def prepared(
    run: Callable[[Task, dict[str, Any]], Done],
    task: Callable[[Size], Task],
    specs: dict[Size, dict[str, Any]],
    size: Size,
) -> Callable[[], Done]:
    """A small run comes first, and loads what a large one needs."""
    run(small := task(SMALL), specs[SMALL])
    inputs = small if size == SMALL else task(size)
    return lambda: run(inputs, specs[size])


def measure_together(sides: list[Side]) -> list[Measured]:
    """In one process, whose peak memory each of them is given."""
    whole = measure(partial(_in_turn, sides), repeats=1)
    return [Measured(answer, seconds, whole.peak_bytes) for answer, seconds in whole.answer]


def _in_turn(sides: list[Side]) -> Callable[[], list[tuple[Done, float]]]:
    def timed(work: Callable[[], Done], threads: int | None) -> tuple[Done, float]:
        with threadpool_limits(threads):
            started = time.perf_counter()
            return work(), time.perf_counter() - started

    def best(work: Callable[[], Done]) -> tuple[Done, float]:
        """On small matrices, a library's threads can cost far more than they gain, so it also runs without them."""
        return min(timed(work, None), timed(work, 1), key=lambda run: run[1])

    return lambda: [best(side()) for side in sides]
