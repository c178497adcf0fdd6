"""Ranks, and the figures that follow from them. Ranks count subjects, and ties get their expected credit."""

from typing import Literal, NamedTuple

import numpy as np

from pifr.arrays import Bools, Floats, Ints
from pifr.metrics.verification import threshold_at_far
from pifr.parallel import row_blocks

# BLAS sums equal rows in different orders, so equal scores can differ by a few roundings.
_TIE_ROUNDINGS = 8
_CACHED_SCORES = 1 << 18  # ranking passes over its scores several times


class Ranking(NamedTuple):
    """For each probe. One whose subject is not in the gallery has every subject `better`, and a `genuine` of -inf."""

    better: Ints  # how many subjects outscore its own
    tied: Ints  # how many others score the same as its own
    genuine: Floats  # its own subject's score
    impostor: Floats  # the best score of any other subject
    nearest: Ints  # that subject


def subject_scores(scores: Floats, subjects: Ints, combine: Literal["max", "mean"] = "max") -> Floats:
    """Turn (probes, gallery images) into (probes, subjects), given each image's subject number from 0."""
    order = np.argsort(subjects, kind="stable")
    counts = np.bincount(subjects)
    if counts.max() == 1:
        return scores if (np.diff(subjects) > 0).all() else scores.take(order, axis=1)
    starts = np.cumsum(counts) - counts
    if combine == "max":
        return np.maximum.reduceat(scores.take(order, axis=1), starts, axis=1)
    return (np.add.reduceat(scores.take(order, axis=1), starts, axis=1, dtype=float) / counts).astype(scores.dtype)


def rank_probes(scores: Floats, truth: Ints) -> Ranking:
    """Rank (probes, subjects) scores, where `truth` is each probe's subject number, or -1 if it has none."""
    blocks = row_blocks(len(scores), max(1, _CACHED_SCORES // scores.shape[1])) or [slice(0)]
    return Ranking(*map(np.concatenate, zip(*(_rank_block(scores[rows], truth[rows]) for rows in blocks), strict=True)))


def _rank_block(scores: Floats, truth: Ints) -> Ranking:
    rows, mated = np.arange(len(scores)), truth >= 0
    genuine = np.where(mated, scores[rows, truth], -np.inf).astype(scores.dtype)
    slack = _TIE_ROUNDINGS * np.finfo(scores.dtype).eps * np.abs(scores[rows, truth])
    others = scores.copy()
    others[rows[mated], truth[mated]] = -np.inf
    better = _count_by_row(others > (genuine + slack)[:, None])
    tied = _count_by_row(others >= (genuine - slack)[:, None]) - better
    nearest = others.argmax(axis=1)
    return Ranking(better, tied, genuine, others[rows, nearest], nearest)


def _count_by_row(marks: Bools) -> Ints:
    """Several times as fast as NumPy's count along an axis."""
    return np.bitwise_count(np.packbits(marks, axis=1)).sum(axis=1, dtype=np.intp)


def rank_credit(better: Ints, tied: Ints, rank: int) -> Floats:
    """The chance that each probe's subject is among the first `rank`, were ties broken at random."""
    return np.clip((rank - better) / (tied + 1), 0, 1)


def cmc(better: Ints, tied: Ints, subjects: int) -> Floats:
    """The share of probes that are right at each rank from 1 to `subjects`."""
    share = 1 / (tied + 1)
    steps = np.bincount(better, share, subjects + 1) - np.bincount(better + tied + 1, share, subjects + 1)
    return np.cumsum(np.cumsum(steps))[:subjects] / len(better)


def open_set_credit(ranking: Ranking, unknown_scores: Floats, false_alarms: float) -> Floats:
    """Rank-1 credit, kept only above the score that the share `false_alarms` of unknown people's best scores pass."""
    accepted = ranking.genuine > threshold_at_far(unknown_scores, false_alarms)
    return rank_credit(ranking.better, ranking.tied, 1) * accepted
