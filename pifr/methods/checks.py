"""What methods ask of their training data, and how they meet a pose that they were not trained on."""

import numpy as np

from pifr.arrays import Ints, Texts
from pifr.errors import InputError, some_of
from pifr.poses import angle_of, ordered_poses


def require_repeated_subjects(subjects: Texts, method: str) -> None:
    """Learning what identity is takes two subjects, and two images of one."""
    counts = np.unique(subjects, return_counts=True)[1]
    if len(counts) < 2:
        raise InputError(f"{method} needs at least two training subjects, and has {len(counts)}")
    if counts.max() < 2:
        raise InputError(f"{method} needs a training subject with two or more images, and each has one")


def require_several_poses(poses: Texts, method: str) -> Texts:
    """The distinct training poses in order, of which there must be two or more."""
    distinct = ordered_poses(poses)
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
