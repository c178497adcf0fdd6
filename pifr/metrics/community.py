"""The rules by which papers on deep face recognition score the packs, IJB and TinyFace.

They differ from pifr's own rules by up to a few tenths of a point, which is more than lies between the best models.
"""

import numpy as np

from pifr.arrays import Bools, Floats, Ints

FOLDS = 10
_DISTANCES = np.arange(0, 4, 0.01)  # the thresholds that are tried


def consecutive_folds(pairs: int) -> Ints:
    """Each pair's fold, from 0. The early folds take any remainder."""
    size, remainder = divmod(pairs, FOLDS)
    return np.repeat(np.arange(FOLDS), size + (np.arange(FOLDS) < remainder))


def grid_decisions(cosines: Floats, same: Bools, folds: Ints) -> tuple[Bools, Floats]:
    """Whether each pair is accepted, and each fold's threshold as a cosine.

    A pair is accepted if the squared distance of its unit vectors is strictly below the threshold. A fold takes the
    threshold that is right most often on the other folds, and the lowest among equals.
    """
    first_accepting = np.searchsorted(_DISTANCES, np.maximum(2 - 2 * cosines, 0), "right")
    gains = np.zeros((folds.max() + 1, len(_DISTANCES) + 1), int)
    np.add.at(gains, (folds, first_accepting), np.where(same, 1, -1))
    chosen = (gains.sum(axis=0) - gains).cumsum(axis=1)[:, :-1].argmax(axis=1)
    return first_accepting <= chosen[folds], 1 - _DISTANCES[chosen] / 2


def nearest_threshold(genuine: Floats, impostor: Floats, far: float) -> float:
    """The lowest accepted score at the corner of the ROC whose false accept rate is nearest to `far`, on either side.

    The corners are the points that scikit-learn's `roc_curve` keeps. Of two that are as near, the higher counts. The
    `impostor` scores must be sorted.
    """
    # The origin is a corner, so none beyond twice the rate can be the nearest.
    place = max(len(impostor) - int(2 * far * len(impostor)) - 2, 0)
    floor = impostor[place] if place else -np.inf
    sides = np.sort(genuine[genuine >= floor]), impostor[np.searchsorted(impostor, floor) :]
    levels = np.unique(np.concatenate(sides))
    true_accepts, false_accepts = (len(scores) - np.searchsorted(scores, levels) for scores in sides)
    is_corner = np.ones(len(levels), bool)
    is_corner[1:-1] = (np.diff(true_accepts, 2) != 0) | (np.diff(false_accepts, 2) != 0)
    rates = np.append(false_accepts[is_corner], 0) / len(impostor)
    return float(np.append(levels[is_corner], np.inf)[np.abs(rates - far).argmin()])


def stranger_threshold(best_scores: Floats, false_alarms: float) -> float:
    """The score that a hit must exceed in IJB's 1:N test: the k-th highest of n strangers, for k = floor(n x rate)."""
    return float(np.sort(best_scores)[-max(int(len(best_scores) * false_alarms), 1)])


def average_precision(wrong_ahead: Floats) -> float:
    """The area under a probe's precision and recall, by trapezoids as in TinyFace's own script.

    `wrong_ahead` has, for each of the probe's gallery images from the best on, how many other images outscore it.
    """
    found = np.arange(1, len(wrong_ahead) + 1)
    ranks = found + wrong_ahead
    before = np.divide(found - 1, ranks - 1, out=np.ones(len(found)), where=ranks > 1)
    return float(np.mean((before + found / ranks) / 2))
