"""Uncertainty from resampling subjects, as one subject's images succeed and fail together."""

import numpy as np

from pifr.arrays import Array, Floats, Ints
from pifr.metrics.verification import Roc
from pifr.parallel import parallel_map, row_blocks

RESAMPLES = 1000
_SIGN_FLIPS = 20_000
_SCORE_BINS = 256
_BLOCK_SCORES = 1 << 15


def subject_weights(subjects: int) -> Floats:
    """(RESAMPLES, subjects): how often each subject is drawn in each resample. Always the same, so that cells pair."""
    return np.random.default_rng(0).multinomial(subjects, np.full(subjects, 1 / subjects), RESAMPLES).astype(np.float32)


def resampled_rate(credit: Array, subjects: Ints, weights: Floats) -> Floats:
    """The mean credit in each resample; NaN in one that drew none of these attempts."""
    sums, totals = (
        weights @ np.bincount(subjects, values, weights.shape[1]).astype(np.float32) for values in (credit, None)
    )
    return np.divide(sums, totals, out=np.full(len(weights), np.nan), where=totals > 0)


def resampled_roc(
    genuine: Floats, genuine_subjects: Ints, impostor: Floats, impostor_subjects: Ints, weights: Floats
) -> Roc:
    """One curve for each resample that drew both kinds of score, on thresholds that are dense where rates are low."""
    tail = 1 - np.geomspace(1 / len(impostor), 1, _SCORE_BINS)
    edges = np.unique(np.concatenate([_quantiles(genuine, np.linspace(0, 1, _SCORE_BINS)), _quantiles(impostor, tail)]))
    bins, subjects = len(edges) + 1, weights.shape[1]

    def counts(scores: Floats, owners: Ints) -> Floats:
        cells = np.empty(len(scores), np.intp)

        def place(rows: slice) -> None:
            cells[rows] = owners[rows].astype(np.intp) * bins + _bins_of(scores[rows], edges)

        list(parallel_map(place, row_blocks(len(scores), _BLOCK_SCORES)))
        cells = np.bincount(cells, minlength=subjects * bins)
        return weights @ cells.reshape(subjects, bins).astype(np.float32)

    accepted, rejected = counts(genuine, genuine_subjects), counts(impostor, impostor_subjects)
    usable = accepted.sum(axis=1) * rejected.sum(axis=1) > 0
    roc = Roc.from_histograms(accepted, rejected)
    return Roc(*(np.where(usable[:, None], rates, np.nan) for rates in roc))


def _quantiles(scores: Floats, shares: Floats) -> Floats:
    """As NumPy's, which selects hundreds of them far more slowly than it sorts."""
    places, ordered = shares * (len(scores) - 1), np.sort(scores)
    below, above = ordered[np.floor(places).astype(np.intp)], ordered[np.ceil(places).astype(np.intp)]
    return below + (above - below.astype(float)) * (places % 1)


def _bins_of(scores: Floats, edges: Floats) -> Ints:
    """`np.searchsorted(edges, scores, "right")`, halving for all scores at once, which mispredicts no branch."""
    depth = len(edges).bit_length()
    padded = np.concatenate([edges, np.full((1 << depth) - len(edges), np.inf)])
    found = np.zeros(len(scores), np.intp)
    for level in reversed(range(depth)):
        found += (padded[(1 << level) - 1 :].take(found) <= scores) * (1 << level)
    return found


def interval(resampled: Floats) -> tuple[float, float]:
    """The central 95% of the resampled values."""
    low, high = np.nanpercentile(resampled, [2.5, 97.5])
    return float(low), float(high)


def paired_p_value(differences: Floats) -> float:
    """Two-sided sign-flip test that two methods are alike, given each subject's difference in credit."""
    differences = differences[differences != 0]
    exact = 2 ** len(differences) <= _SIGN_FLIPS
    if exact:
        flips = np.arange(2 ** len(differences))[:, None] >> np.arange(len(differences)) & 1
    else:
        flips = np.random.default_rng(0).integers(2, size=(_SIGN_FLIPS, len(differences)), dtype=np.int8)
    sums = np.array([(2 * block - 1) @ differences for block in np.split(flips, 1 if exact else 100)]).ravel()
    as_extreme = int(np.sum(np.abs(sums) >= abs(differences.sum()) * (1 - 1e-9)))
    return as_extreme / len(sums) if exact else (as_extreme + 1) / (len(sums) + 1)
