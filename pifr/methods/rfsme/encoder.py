"""One encoder, from its random faces to the arrays that a model keeps of it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pifr.arrays import Array, Floats
from pifr.methods.rfsme.literal import LiteralSolver
from pifr.methods.rfsme.solver import Solver

_DEAD_BELOW = 0.005  # a unit's standard deviation, or its largest weight in W2


class Encoder(NamedTuple):
    mask: Array
    values: Floats
    first_bias: Floats
    second: Floats
    second_bias: Floats
    objective: float
    dead: Array


@dataclass(frozen=True)
class Trainer:
    """All that the encoders of one model share. A worker on another machine gets it once, and only reads it."""

    solver: Solver | LiteralSolver
    means: Floats  # (poses, width): what the solver's examples have lost
    frontal: Floats | None  # the targets, unless they are random
    shape: tuple[int, int]  # of random targets
    hidden: int
    iterations: int
    seed: int

    def train(self, encoder: int) -> Encoder:
        targets = random_faces(self.seed, encoder, self.shape) if self.frontal is None else self.frontal
        random = np.random.default_rng([self.seed, encoder, 1])
        weights, objective = self.solver.train(targets, self.hidden, self.iterations, random)
        first = np.stack(weights.first).reshape(len(self.means), -1)
        return Encoder(
            np.packbits(first != 0, axis=1),
            first[first != 0],
            weights.first_bias - np.stack(list(map(np.matmul, self.means, weights.first, strict=True))),
            weights.second.copy(),
            weights.second_bias - weights.second.sum(axis=0) / 2,
            objective,
            np.minimum(self.solver.spreads(weights), np.abs(weights.second).max(axis=1)) < _DEAD_BELOW,
        )


def random_faces(seed: int, encoder: int, shape: tuple[int, int]) -> Floats:
    """One encoder's targets: a row of uniform values for each subject, in the order of their names."""
    return np.random.default_rng([seed, encoder]).random(shape, dtype=np.float32)
