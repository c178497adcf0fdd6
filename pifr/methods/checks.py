"""What methods ask of their data, and how they meet a pose that they were not trained on."""

from collections.abc import Iterable
from itertools import compress

import numpy as np

from pifr.arrays import Floats, Ints, Texts
from pifr.errors import InputError, some_of
from pifr.poses import angle_of, natural_order

# Beyond these lengths of a row, float32 cannot hold sums of its squares, and every score would be 0 or infinite.
_SHORTEST, _LONGEST = 1e-15, 1e15


def require_usable_values(features: Floats, ids: Iterable[str]) -> None:
    """Every row must be zero, or of a length that float32 arithmetic can work with."""
    squares = np.einsum("ij,ij->i", features, features)
    unusable = ~(squares <= _LONGEST**2)
    short = np.flatnonzero(squares < _SHORTEST**2)
    unusable[short] = features[short].any(axis=1)
    if unusable.any():
        raise InputError(
            f"the features of {some_of(compress(ids, unusable), 3)} hold NaN, or are too large or small to compute "
            f"with; scale them to lengths from {_SHORTEST:g} to {_LONGEST:g}"
        )


def require_repeated_subjects(subjects: Texts, method: str) -> None:
    """Learning what identity is takes two subjects, and two images of one."""
    counts = np.unique(subjects, return_counts=True)[1]
    if len(counts) < 2:
        raise InputError(f"{method} needs at least two training subjects, and has {len(counts)}")
    if counts.max() < 2:
        raise InputError(f"{method} needs a training subject with two or more images, and each has one")


def require_several_poses(poses: Texts, method: str) -> Texts:
    """The distinct training poses in order, of which there must be two or more."""
    distinct = natural_order(poses)
    if len(distinct) < 2:
        raise InputError(f"{method} needs training images in at least two poses, and all have {distinct[0]!r}")
    return np.array(distinct)


def trained_pose_index(poses: Texts, trained: Texts, method: str) -> Ints:
    """Each pose's position in `trained`. An unseen angle takes the nearest trained one; an unseen name is refused."""
    positions = {str(pose): position for position, pose in enumerate(trained)}
    angles = {position: angle for pose, position in positions.items() if (angle := angle_of(pose)) is not None}

    def position_of(pose: str) -> int:
        if pose in positions:
            return positions[pose]
        angle = angle_of(pose)
        if angle is None or not angles:
            raise InputError(f"{method} was trained on the poses {some_of(trained, 12)}, and cannot place {pose!r}")
        return min(angles, key=lambda position: abs(angles[position] - angle))

    distinct, index = np.unique(poses, return_inverse=True)
    return np.array([position_of(str(pose)) for pose in distinct], dtype=np.intp)[index]
