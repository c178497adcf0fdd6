"""Error rates of accepting a comparison whose score reaches a threshold."""

from typing import NamedTuple, Self

import numpy as np

from pifr.arrays import Floats, Ints
from pifr.parallel import parallel_map, row_blocks

_BLOCK_SCORES = 1 << 16


class Roc(NamedTuple):
    """Accepted shares at falling thresholds, from (0, 0) to (1, 1)."""

    far: Floats
    tar: Floats

    @classmethod
    def from_scores(cls, genuine: Floats, impostor: Floats) -> Self:
        large = len(genuine) + len(impostor) > _BLOCK_SCORES
        return cls.from_sorted(*(parallel_map if large else map)(np.sort, [genuine, impostor]))

    @classmethod
    def from_sorted(cls, genuine: Floats, impostor: Floats) -> Self:
        """The exact curve. It needs only the points on either side of each run of genuine scores."""
        blocks = row_blocks(len(genuine), _BLOCK_SCORES)
        starts = np.concatenate(
            list(parallel_map(lambda rows: rows.start + _run_starts(genuine[rows], impostor), blocks))
        )
        starts = starts[(starts == 0) | (genuine[starts] != genuine[starts - 1])]  # a block may begin among equals
        levels, accepted = genuine[starts], len(genuine) - starts[::-1]
        above, reaching = (len(impostor) - np.searchsorted(impostor, levels, side)[::-1] for side in ("right", "left"))
        far = np.concatenate([[0], np.stack([above, reaching], axis=1).ravel(), [len(impostor)]])
        return cls(far / len(impostor), np.repeat(np.concatenate([[0], accepted]), 2) / len(genuine))

    def auc(self) -> float:
        return float(np.trapezoid(self.tar, self.far))

    def eer(self) -> float:
        """The rate at which the curve's false accepts equal its false rejects."""
        return float(np.interp(0, self.far + self.tar - 1, self.far))

    def tar_at(self, far: float) -> float:
        """The best true accept rate of any threshold whose false accept rate is at most `far`."""
        return float(self.tar[self.far <= far * (1 + 1e-12)].max())


def allowed_false_accepts(impostors: int, far: float) -> int:
    """How many impostor scores may exceed a threshold that is one of them."""
    return min(int(far * impostors * (1 + 1e-12)), impostors - 1)


def threshold_at_far(impostor: Floats, far: float) -> float:
    """The lowest score that at most the share `far` of `impostor` scores exceed."""
    position = len(impostor) - 1 - allowed_false_accepts(len(impostor), far)
    return float(np.partition(impostor, position)[position])


def best_threshold(genuine: Floats, impostor: Floats) -> float:
    """The threshold with the fewest errors, midway between two scores; of several, the middle one."""
    genuine, impostor = np.sort(genuine), np.sort(impostor)
    # Passing a score that only impostors have always helps, so the best lies just below a genuine score, or above all.
    rejected = np.flatnonzero(np.concatenate([[True], genuine[1:] != genuine[:-1], [True]]))
    passed = np.append(np.searchsorted(impostor, genuine[rejected[:-1]]), len(impostor))
    errors = rejected - passed
    best = np.flatnonzero(errors == errors.min())
    place = best[len(best) // 2]
    below = [
        float(scores[count - 1]) for scores, count in ((genuine, rejected[place]), (impostor, passed[place])) if count
    ]
    if rejected[place] == len(genuine):
        return max(below) + 1
    above = float(genuine[rejected[place]])
    return (max(below) + above) / 2 if below else above - 1


def _run_starts(genuine: Floats, impostor: Floats) -> Ints:
    """Where each run of sorted genuine scores starts: equal ones, or ones with no impostor score among them."""
    first, last = np.searchsorted(impostor, genuine[[0, -1]], "right")
    passed = first + np.searchsorted(impostor[first:last], genuine, "right")  # a short stretch stays in the cache
    touched = impostor[passed - 1] == genuine
    return np.flatnonzero(np.concatenate([[True], (passed[1:] != passed[:-1]) | (touched[1:] != touched[:-1])]))
