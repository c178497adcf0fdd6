"""About how much memory training takes beside its input, known from the sizes alone."""

from typing import NamedTuple

from pifr.methods.rfsme.solver import Penalty, final_iterations, thins
from pifr.methods.rfsme.start import MAX_COORDINATES
from pifr.numerics.lbfgs import vectors_held
from pifr.numerics.pca import pca_bytes
from pifr.parallel import worker_count

_LEFT_BY_THINNING = 0.35


class Sizes(NamedTuple):
    images: list[int]  # that pass through each W1
    width: int
    subjects: int
    hidden: int
    outputs: int

    def weights(self, width: float) -> int:
        """In one encoder whose inputs have this width."""
        return int(self.hidden * (len(self.images) * width + self.outputs))


def training_bytes(sizes: Sizes, encoders: int, iterations: int, penalty: Penalty, literal: bool = False) -> int:
    images, width, subjects, hidden, outputs = sizes
    rank = min(max(images), width, MAX_COORDINATES)
    coordinates = sum(min(count, rank) for count in images)
    shared = 4 * (sum(images) * (width + rank) + coordinates * (width + subjects))
    axes = min(worker_count(), len(images)) * (4 * max(images) * width + pca_bytes(max(images), width, rank))
    if len(images) > 1:  # all poses together
        pooled = min(sum(images), width, MAX_COORDINATES)
        shared += 4 * pooled * (width + sum(images))
        axes = max(axes, 8 * sum(images) * width + pca_bytes(sum(images), width, pooled))
    regression = 4 * 8 * coordinates * subjects

    final = iterations if literal else final_iterations(iterations, rank / width)
    descent = max(vectors_held(iterations) * sizes.weights(rank), vectors_held(final) * sizes.weights(width))
    start = pca_bytes(min(coordinates, subjects), outputs, hidden)
    one = 4 * (2 * subjects * outputs + 4 * sum(images) * hidden) + max(4 * descent, start)
    kept = (
        4 * encoders * sizes.weights(width * (_LEFT_BY_THINNING if thins(penalty, rank / width) and not literal else 1))
    )
    # The finished encoders are copied once, into the model's arrays.
    return shared + max(axes, regression, kept + max(kept, min(worker_count(), encoders) * one))
