"""One encoder's weights, and its squared error with the gradient.

Hidden values are held less one half. The output biases are not penalised and absorb the shift, so the objective is the
paper's, and it is far better conditioned.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pifr.arrays import Array, Bools, Floats, Ints
from pifr.numerics.compiled import kernel
from pifr.numerics.linalg import product
from pifr.parallel import parallel_map, row_blocks

_BLOCK_VALUES = 1 << 16  # outputs worked on at once, so that they stay in cache between three products
_MIN_BLOCK_ROWS = 160
_TASK_OPERATIONS = 50_000_000  # in each product of a run of blocks that is worth handing to an idle worker


class Weights:
    """Views of one flat `vector`: W1 (width, hidden) and b1 for each pose, then W2 (hidden, outputs) and b2."""

    def __init__(self, widths: Sequence[int], hidden: int, outputs: int, vector: Floats | None = None) -> None:
        self._shape = widths, hidden, outputs
        ends = np.cumsum([*(width * hidden for width in widths), len(widths) * hidden, hidden * outputs, outputs])
        self.vector = np.zeros(ends[-1], np.float32) if vector is None else vector
        *first, first_bias, second, self.second_bias = np.split(self.vector, ends[:-1])
        self.first = [matrix.reshape(-1, hidden) for matrix in first]
        self.first_bias = first_bias.reshape(-1, hidden)
        self.second = second.reshape(hidden, outputs)

    def like(self, vector: Floats | None = None) -> Self:
        """The same shapes over another vector, or over zeros."""
        return type(self)(*self._shape, np.zeros(len(self.vector), self.vector.dtype) if vector is None else vector)

    def with_first(self, first: Sequence[Floats]) -> Self:
        """A copy with other W1, whose widths may differ."""
        rest = self.first_bias, self.second, self.second_bias
        vector = np.concatenate([part.ravel() for part in (*first, *rest)], dtype=self.vector.dtype)
        return type(self)([len(matrix) for matrix in first], *self._shape[1:], vector)


@dataclass(frozen=True)
class Examples:
    """Training images, grouped by the W1 that they pass through. The last two follow the groups' rows end to end."""

    inputs: Sequence[Floats]  # (rows, width) for each pose
    subjects: Ints  # each image's row of the targets
    shares: Floats  # each image's share of the error; they add up to 1

    def split(self, rows: Array) -> list[Array]:
        """Cut an array with a row per image into the groups."""
        return np.split(rows, np.cumsum([len(group) for group in self.inputs])[:-1])

    def pooled(self) -> Self:
        """As one group."""
        return replace(self, inputs=[np.vstack(self.inputs)])

    def rows(self, chosen: Bools) -> list[Floats]:
        """Each group's inputs, for the chosen images."""
        return [inputs[own] for inputs, own in zip(self.inputs, self.split(chosen), strict=True)]

    def spreads(self, hidden: Floats) -> Floats:
        """Each hidden unit's standard deviation over the images of a group, in the group where it is largest."""
        return np.stack([values.std(axis=0) for values in self.split(hidden)]).max(axis=0)


def centred_sigmoid(values: Floats) -> Floats:
    """The sigmoid less one half."""
    return np.tanh(values * 0.5) * 0.5


def hidden_values(weights: Weights, examples: Examples) -> Floats:
    """(images, hidden), less one half."""
    sums = np.empty((len(examples.shares), weights.first_bias.shape[1]), weights.vector.dtype)
    for group, inputs, matrix, bias in zip(
        examples.split(sums), examples.inputs, weights.first, weights.first_bias, strict=True
    ):
        product(inputs, matrix, out=group)
        group += bias
    return centred_sigmoid(sums)


def squared_error(weights: Weights, examples: Examples, targets: Floats) -> tuple[float, Weights]:
    """Half the mean squared distance from the (subjects, outputs) targets, and its gradient."""
    hidden = hidden_values(weights, examples)
    back = np.empty_like(hidden)

    def second_layer(blocks: list[slice]) -> tuple[float, Floats, Floats]:
        error, slopes, bias_slopes = 0.0, np.zeros_like(weights.second), np.zeros_like(weights.second_bias)
        for rows in blocks:
            sums = hidden[rows] @ weights.second
            error += _output_error(
                sums, weights.second_bias, targets, examples.subjects[rows], examples.shares[rows], bias_slopes
            )
            slopes += hidden[rows].T @ sums
            np.matmul(sums, weights.second.T, out=back[rows])
        return error, slopes, bias_slopes

    block_rows = max(_MIN_BLOCK_ROWS, _BLOCK_VALUES // targets.shape[1])
    blocks = row_blocks(len(hidden), block_rows)
    tasks = [blocks[run] for run in row_blocks(len(blocks), -(-_TASK_OPERATIONS // (block_rows * weights.second.size)))]
    error, gradient = 0.0, weights.like()
    for part, slopes, bias_slopes in parallel_map(second_layer, tasks):
        error += part
        gradient.second += slopes
        gradient.second_bias += bias_slopes
    back *= 0.25 - hidden * hidden
    for pose, (inputs, signal) in enumerate(zip(examples.inputs, examples.split(back), strict=True)):
        product(inputs.T, signal, out=gradient.first[pose])
        gradient.first_bias[pose] = np.ones(len(signal), signal.dtype) @ signal
    return error, gradient


@kernel(fastmath=True, error_model="numpy")
def _output_error(
    sums: Floats, bias: Floats, targets: Floats, subjects: Ints, shares: Floats, bias_gradient: Floats
) -> float:
    """Return the rows' error, overwrite `sums` with its derivative, and add that to `bias_gradient`."""
    single = np.float32  # a bare constant would widen the whole loop to float64
    error = 0.0
    for i in range(len(sums)):
        row, target, share = sums[i], targets[subjects[i]], shares[i]
        squares = single(0)
        for j in range(len(row)):
            # LLVM cannot vectorise exp. Its [4/4] Pade approximant at an eighth of the argument, squared three times,
            # gives the sigmoid to within 2e-9.
            x = min(max((row[j] + bias[j]) * single(0.125), single(-2.75)), single(2.75))
            even = single(1680) + x * x * (single(180) + x * x)
            odd = x * (single(840) + single(20) * x * x)
            rising, falling = even + odd, even - odd
            for _ in range(3):
                rising, falling = rising * rising, falling * falling
            output = rising / (rising + falling)
            miss = output - target[j]
            squares += miss * miss
            row[j] = share * miss * output * (single(1) - output)
            bias_gradient[j] += row[j]
        error += 0.5 * share * squares
    return error
