"""RF-SME training: the time to the objective of 400 float32 L-BFGS iterations of PyTorch, at the paper's three shapes.

The two sides agree if PyTorch finds pifr's weights to have the objective that pifr reports, and that is no higher than
its own. The target also asks that pifr be no less accurate on held-out people. Much of that ratio comes from
pifr's closed-form start, so a second row times PyTorch to the same objective from that start.
"""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import Agreement, Row, measure
from benchmarks.multiply_rate import beside_multiply_rate
from benchmarks.rfsme_inputs import HELD_OUT_PEOPLE, SHAPES, Images, Shape, load
from pifr.arrays import Floats
from pifr.methods.rfsme.method import Rfsme
from pifr.methods.rfsme.network import Examples, Weights, squared_error
from pifr.parallel import parallel_map, worker_count, workers

ITERATION_LADDER = 24, 64, 96, 128, 192, 400
_EXACT_UP_TO = 24
_PASSES = 8


def rows() -> Iterator[Row]:
    for name, shape in SHAPES.items():
        yield from shape_rows(name, shape)


def shape_rows(name: str, shape: Shape) -> Iterator[Row]:
    from benchmarks.rfsme_reference import ITERATIONS, Reference, weights_of

    with workers():
        source, train, held_out = load(shape)
    first = _fitting(train, shape.parameters, 1)()
    theirs = measure(partial(_descending, first, train), repeats=1)
    reference = Reference(first, train)
    goals = reference.objectives(theirs.answer)
    goal = np.mean(goals)
    iterations = fewest_iterations(lambda count: _fitting(train, shape.parameters, count)().objective_.mean() <= goal)
    ours = measure(partial(_fitting, train, shape.parameters, iterations), repeats=1)

    model = ours.answer
    objective = np.mean(reference.objectives(weights_of(model)))
    accuracy = rank_one(model, model.transform(held_out.features, held_out.poses))
    their_accuracy = rank_one(model, reference.codes(theirs.answer, held_out))
    agreement = Agreement(
        np.isclose(objective, model.objective_.mean(), rtol=1e-4) and objective <= goal,
        f"objective {objective:.3f} against {goal:.3f}",
    )
    size = "{:,} x {:,}, {}".format(*train.features.shape, source)
    note = f"encoders {model.encoders}, iterations {iterations}; held-out rank-1 {accuracy:.1f} against "
    note += f"{their_accuracy:.1f}{' MISSED' * (accuracy < their_accuracy)}"
    yield Row(
        f"RF-SME, train, {name}", size, ours, f"PyTorch, {ITERATIONS} iterations", theirs, agreement, 10, note=note
    )

    started = measure(partial(_descending, first, train, goals), repeats=1)
    reached = np.mean(reference.objectives(started.answer))
    detail = f"objective {objective:.3f} against {reached:.3f}"
    note = f"held-out rank-1 {accuracy:.1f} against {rank_one(model, reference.codes(started.answer, held_out)):.1f}"
    note += f"; PyTorch stopped short of the objective, after {ITERATIONS} iterations" * bool(reached > goal)
    peer = "PyTorch, from pifr's start"
    yield Row(f"RF-SME, train, {name}", size, ours, peer, started, Agreement(agreement.holds, detail), 10, note=note)
    yield kernel_row(name, model, train)


def fewest_iterations(suffice: Callable[[int], bool]) -> int:
    """The first rung of the ladder that does; where fits are short, the count itself."""
    too_few = 0
    for enough in ITERATION_LADDER:
        if suffice(enough):
            break
        too_few = enough
    return enough if enough > _EXACT_UP_TO else bisect_left(range(enough), True, too_few + 1, key=suffice)


def kernel_row(name: str, model: Rfsme, train: Images) -> Row:
    """The error and its gradient in principal coordinates, where most iterations run. Only the products count."""
    images, poses, subjects = len(train.features), len(model.poses_), len(set(train.subjects))
    rank, (_, hidden, outputs) = min(images // poses, model.width_), model.second_.shape
    measured = measure(partial(_differentiating, poses, images // poses, rank, hidden, subjects, outputs))
    operations = worker_count() * _PASSES * 2 * images * hidden * (2 * rank + 3 * outputs)
    size = f"{images:,} x {rank} x {hidden} x {outputs:,}, {_PASSES} times a core"
    return Row(f"RF-SME, gradient, {name}", size, measured, note=beside_multiply_rate(operations, measured.seconds))


def rank_one(model: Rfsme, codes: Floats) -> float:
    """Percent, with each person's first image as the gallery, then their second, and so on."""
    shots = codes.reshape(HELD_OUT_PEOPLE, -1, codes.shape[1]).swapaxes(0, 1)
    nearest = [model.compare(a, b).argmax(axis=1) for i, a in enumerate(shots) for j, b in enumerate(shots) if i != j]
    return 100 * float(np.mean(np.array(nearest) == np.arange(HELD_OUT_PEOPLE)))


def _fitting(train: Images, parameters: dict[str, Any], iterations: int) -> Callable[[], Rfsme]:
    Rfsme(1, 2, 100, 2).fit(train.features[:, :: train.features.shape[1] // 20], train.subjects)  # loads the kernels
    return workers()(lambda: Rfsme(**parameters, iterations=iterations).fit(*train))


def _descending(model: Rfsme, train: Images, goals: list[float] | None = None) -> Callable[[], Any]:
    os.environ["THP_MEM_ALLOC_ENABLE"] = "1"  # huge pages, which NumPy asks for by default
    from benchmarks.rfsme_reference import Reference

    return partial(Reference(model, train).train_all, goals)


def _differentiating(poses: int, images: int, rank: int, hidden: int, subjects: int, outputs: int) -> Callable[[], Any]:
    random, count = np.random.default_rng(0), poses * images
    inputs = list(random.standard_normal((poses, images, rank), np.float32))
    examples = Examples(inputs, np.arange(count) * subjects // count, np.full(count, 1 / count, np.float32))
    weights, targets = Weights([rank] * poses, hidden, outputs), random.random((subjects, outputs), np.float32)
    weights.vector[:] = random.normal(scale=0.1, size=len(weights.vector))
    passes = range(worker_count() * _PASSES)
    return lambda: list(parallel_map(lambda _: squared_error(weights, examples, targets)[0], passes))
