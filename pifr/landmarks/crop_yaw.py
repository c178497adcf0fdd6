"""The yaw of faces that are already aligned, such as those in a verification pack."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pifr.arrays import Floats, Pixels
from pifr.landmarks.faces import Face
from pifr.landmarks.registry import build_detector


def yaw_of_crops(crops: Sequence[Pixels] | Pixels, models: Path | None = None) -> Floats:
    """The yaw, in degrees, of each RGB crop, or NaN where no face is found.

    The face is searched for, as a mesh that starts from its usual place in the frame takes some profiles for frontal.
    """
    detector = build_detector("mesh")
    detector.prepare(models)
    faces = (detector.detect([crop], [None])[0] for crop in crops)
    return np.array([face.yaw if isinstance(face, Face) else math.nan for face in faces], np.float32)
