"""Poses are text: an angle in degrees, a name such as `cam1`, or empty where unknown.

Negative angles turn the nose to the image's left.
"""

import math
import re
from collections.abc import Iterable

import numpy as np

from pifr.arrays import Bools, Floats, Texts
from pifr.errors import InputError, some_of

_ANGLE = re.compile(r"([+-]?(?:\d++(?:[.,]\d*+)?|[.,]\d++)(?:e[+-]\d++)?)\s*+(?:[°º]|deg|degrees)?", re.IGNORECASE)
_MAX_ANGLE = 1e10  # longer numbers are names, which would merge if they were rounded
_FRONTAL_NAMES = ("frontal", "front")


def angle_of(pose: str) -> float | None:
    """The pose's angle, or None where it is only a name."""
    match = _ANGLE.fullmatch(pose.strip().replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-"))
    angle = float(match[1].replace(",", ".")) if match else math.nan
    return angle + 0.0 if abs(angle) < _MAX_ANGLE else None  # adding 0.0 turns -0.0 into 0.0


def canonical_pose(pose: object) -> str:
    """One spelling for each pose, so that `+15`, `15` and `15.0` are equal."""
    angle = angle_of(str(pose))
    return str(pose).strip() if angle is None else f"{angle:.10g}"


def natural_order(poses: Iterable[str]) -> list[str]:
    """The distinct poses: angles by value, then names, with `cam2` before `cam10`."""

    def rank(pose: str) -> tuple[bool, float, str, str]:
        angle = angle_of(pose)
        return angle is None, angle or 0.0, re.sub(r"\d+", lambda digits: digits[0].zfill(20), pose), pose

    return sorted(map(str, set(poses)), key=rank)


def pose_angles(poses: Iterable[str], needed_by: str) -> Floats:
    """Each pose's angle, for a method that cannot work with names."""
    angles = {pose: angle_of(pose) for pose in set(poses)}
    if names := sorted(repr(str(pose)) for pose, angle in angles.items() if angle is None):
        raise InputError(f"{needed_by} needs poses in degrees, not {some_of(names)}")
    return np.array([angles[pose] for pose in poses], dtype=float)


def frontal_pose(poses: Iterable[str]) -> str:
    """The pose that stands for the gallery's: one named frontal, else the angle nearest 0, else the first name."""

    def distance(pose: str) -> float:
        angle = angle_of(pose)
        return -1.0 if pose.lower() in _FRONTAL_NAMES else np.inf if angle is None else abs(angle)

    return min(natural_order(poses), key=distance)


def is_frontal(poses: Texts) -> Bools:
    """Which samples have the `frontal_pose`."""
    return poses == frontal_pose(poses)
