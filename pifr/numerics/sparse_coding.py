"""Sparse codes and dictionaries. Everything is in rows: (n, width) signals are (n, size) codes @ (size, width) atoms.

The coders treat many signals at once, and a signal's code does not depend on the others.
"""

import numpy as np

from pifr import memory
from pifr.arrays import Floats
from pifr.numerics.linalg import product, unit_rows
from pifr.parallel import parallel_map, row_blocks, worker_count

_CODING_ROWS = 256
_OVER_RELAXATION = 1.7
# An atom with less of its squared length outside the span of those already chosen adds only rounding noise.
_DEPENDENT_BELOW = 1e-5


def lasso(gram: Floats, correlations: Floats, penalty: float, iterations: int = 30) -> Floats:
    """For each row c of `correlations`, the code a that minimises a gram a' / 2 - a c' + penalty |a|_1, in float32.

    With `atoms @ atoms.T` and `signals @ atoms.T` that is |signal - a atoms|^2 / 2 + penalty |a|_1; other quadratic
    terms add to both. Solved by ADMM, whose step size suits atoms and signals of about unit length.
    """
    step = max(np.sqrt(penalty) * np.trace(gram) / len(gram), 1e-6)
    inverse = _OVER_RELAXATION * np.linalg.inv(gram.astype(np.float64) + step * np.eye(len(gram)))
    pull, inverse = (step * inverse).astype(np.float32), inverse.astype(np.float32)
    threshold = np.float32(penalty / step)

    def solve(rows: slice) -> Floats:
        target = correlations[rows].astype(np.float32) @ inverse
        codes, dual = np.zeros_like(target), np.zeros_like(target)
        for _ in range(iterations):
            codes = (codes - dual) @ pull + target + (1 - _OVER_RELAXATION) * codes + dual
            np.clip(codes, -threshold, threshold, out=dual)
            codes -= dual
        return codes

    return np.concatenate(list(parallel_map(solve, row_blocks(len(correlations), _CODING_ROWS))))


def omp(signals: Floats, atoms: Floats, sparsity: int) -> Floats:
    """Orthogonal matching pursuit on unit-length atoms: codes with at most `sparsity` non-zeros."""
    gram = atoms @ atoms.T
    steps = min(sparsity, *atoms.shape)
    blocks = row_blocks(len(signals), _CODING_ROWS)
    return np.concatenate(list(parallel_map(lambda rows: _pursue(signals[rows] @ atoms.T, gram, steps), blocks)))


def _pursue(correlations: Floats, gram: Floats, steps: int) -> Floats:
    """Gram-Schmidt on each signal's chosen atoms, holding every vector as its inner products with all atoms."""
    rows = np.arange(len(correlations))
    directions = np.zeros((len(rows), steps, len(gram)), correlations.dtype)
    chosen = np.zeros((steps, len(rows)), np.intp)
    weights = np.zeros((steps, len(rows)), correlations.dtype)
    inverse_lengths = np.zeros_like(weights)
    for step in range(steps):
        atom = chosen[step] = np.abs(correlations).argmax(axis=1)
        direction = gram[atom] - (directions[rows, :step, atom][:, None] @ directions[:, :step])[:, 0]
        remaining = direction[rows, atom]
        inverse_lengths[step] = np.where(remaining > _DEPENDENT_BELOW, remaining, np.inf) ** -0.5
        directions[:, step] = direction * inverse_lengths[step, :, None]
        weights[step] = correlations[rows, atom] * inverse_lengths[step]
        correlations -= weights[step, :, None] * directions[:, step]
    codes = np.zeros_like(correlations)
    for step in reversed(range(steps)):
        explained = np.einsum("ij,ij->i", directions[:, step], codes)
        codes[rows, chosen[step]] += (weights[step] - explained) * inverse_lengths[step]
    return codes


def initial_atoms(signals: Floats, size: int, rng: np.random.Generator) -> Floats:
    """`size` of the signals, or all where there are fewer, at unit length. A zero signal gives a random atom."""
    atoms = signals[rng.permutation(len(signals))[:size]]
    empty = ~atoms.any(axis=1)
    atoms[empty] = rng.standard_normal((empty.sum(), atoms.shape[1]))
    return unit_rows(atoms)


def refit_atoms(signals: Floats, codes: Floats, atoms: Floats) -> Floats:
    """With the codes fixed, move each atom in turn to its best place within the unit ball."""
    usage, targets = product(codes.T, codes), product(codes.T, signals)
    atoms = atoms.copy()
    for index in np.flatnonzero(usage.diagonal() > 0):
        atom = atoms[index] + (targets[index] - usage[index] @ atoms) / usage[index, index]
        atoms[index] = atom / max(1.0, np.sqrt(atom @ atom))
    return atoms


def ksvd_sweep(signals: Floats, codes: Floats, atoms: Floats) -> tuple[Floats, Floats]:
    """Refit each atom and its non-zero codes to the signals that use it. Returns the new codes and atoms.

    One power iteration from the present atom stands in for the rank-one SVD, as in approximate K-SVD. An unused atom
    moves to one of the worst-fitted signals.
    """
    codes, atoms = codes.copy(), atoms.copy()
    # An atom's codes do not change before its turn, and no residual need be formed until the end.
    weighted_sums, used = product(codes.T, signals), codes.T != 0
    for index, atom in enumerate(atoms):
        users = np.flatnonzero(used[index])
        others = codes[users]
        weights, others[:, index] = others[:, index].copy(), 0
        if (direction := weighted_sums[index] - weights @ others @ atoms).any():
            atom[:] = unit_rows(direction)
            codes[users, index] = signals[users] @ atom - others @ (atoms @ atom)
    residuals = signals - product(codes, atoms)
    misfit = np.einsum("ij,ij->i", residuals, residuals)
    worst = np.argsort(-misfit, kind="stable")[: np.count_nonzero(misfit)]
    for unused, signal in zip(np.flatnonzero(~codes.any(axis=0)), worst, strict=False):
        atoms[unused] = unit_rows(signals[signal])
    return codes, atoms


def ksvd(signals: Floats, size: int, sparsity: int, iterations: int, rng: np.random.Generator) -> Floats:
    """Learn up to `size` unit-length atoms by K-SVD (Aharon, Elad and Bruckstein, 2006)."""
    count, size = len(signals), min(size, len(signals))
    pursued = min(count, worker_count() * _CODING_ROWS) * min(sparsity, size, signals.shape[1])
    memory.require(signals.itemsize * size * (size + pursued + 3 * count), f"K-SVD with {size:,} atoms")
    atoms = initial_atoms(signals, size, rng)
    for _ in range(iterations):
        atoms = ksvd_sweep(signals, omp(signals, atoms, sparsity), atoms)[1]
    return atoms
