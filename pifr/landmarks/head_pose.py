"""The angles of a head, and the points that it hides, from the face mesh's 3D points."""

from typing import NamedTuple

import numpy as np

from pifr.arrays import Bools, Floats
from pifr.numerics.face_template import SHAPE, as_complex

_BROWS, _NOSE_AND_CHIN = [21, 22, 27], [33, 8]
# The mesh turns less than the head does: by about 56 degrees in full profile. These correct that, and were fitted to
# people 01-08 of Pointing'04 by benchmarks/head_pose.py. Each row weighs the terms that `calibration_terms` gives.
_FULL_TURN = 60
CALIBRATION = ((65.1, 26.9), (-1.2, 109.5, 0.9), (1.0, 19.2))
# A vertex can hide a point if it is this near to the point's height, and this much closer to the camera.
_SAME_HEIGHT, _IN_FRONT = 0.04, 0.18  # of the distance from the brows to the chin


class HeadPose(NamedTuple):
    """In degrees. The head nods about the line through its ears, then turns, and then the image rolls."""

    yaw: float  # positive turns the nose to the image's right
    pitch: float  # positive looks up
    roll: float  # positive is clockwise


def pose_of_mesh(points: Floats) -> HeadPose:
    """The head's pose, given the mesh's (68, 3) points."""
    return _calibrated(pose_of_points(points))


def _calibrated(raw: HeadPose) -> HeadPose:
    yaw, pitch, extra_roll = (float(np.dot(*pair)) for pair in zip(CALIBRATION, calibration_terms(raw), strict=True))
    return HeadPose(min(max(yaw, -90), 90), min(max(pitch, -90), 90), (raw.roll + extra_roll + 180) % 360 - 180)


def calibration_terms(raw: HeadPose) -> tuple[tuple[float, ...], ...]:
    """What the yaw, the pitch and the error in the roll are linear in. A mirror reverses only the first and last."""
    turn, nod = raw.yaw / _FULL_TURN, raw.pitch / _FULL_TURN
    return (turn, turn**3), (1, nod, turn**2), (turn, turn * nod)


def pose_of_points(points: Floats) -> HeadPose:
    """How (68, 3) points are turned, taken at their word. Depth grows away from the camera."""
    across = SHAPE[:, 0] @ points  # the sum of the lines from each point to its mirror twin
    roll = np.arctan2(across[1], across[0])
    yaw = np.arctan2(across[2], np.hypot(across[0], across[1]))
    down = points[_NOSE_AND_CHIN].mean(axis=0) - points[_BROWS].mean(axis=0)
    level = complex(down[0], down[1]) * np.exp(-1j * roll)
    pitch = np.arctan2(level.real * np.sin(yaw) - down[2] * np.cos(yaw), level.imag)
    return HeadPose(*np.degrees([yaw, pitch, roll]).tolist())


def hidden_points(points: Floats, surface: Floats) -> Bools:
    """Which of the mesh's 68 points lie behind some of its `surface`, once the mesh is turned as far as the head is.

    Such a point has surface in front of it to both its left and its right. The mesh has no back of the head, so for a
    point on the far side of the face, surface on the side that the nose points to is enough.
    """
    raw = pose_of_points(points)
    further = np.exp(1j * np.radians(_calibrated(raw).yaw - raw.yaw))
    both = np.vstack([points, surface]) / np.linalg.norm(points[8] - points[27])
    level = as_complex(both) * np.exp(-1j * np.radians(raw.roll))
    from_above = (level.real + 1j * both[:, 2]) * further
    x, y, depth = np.array([from_above.real, level.imag, from_above.imag])  # contiguous, for speed
    in_front = (np.abs(y[68:] - y[:68, None]) < _SAME_HEIGHT) & (depth[68:] < depth[:68, None] - _IN_FRONT)
    forward = x * np.sign(raw.yaw)
    ahead, far_side = forward[68:] > forward[:68, None], SHAPE[:, 0] * raw.yaw > 0
    return np.asarray((in_front & ahead).any(axis=1) & ((in_front & ~ahead).any(axis=1) | far_side))
