"""One spelling for the subjects and poses that users type or name their files by."""

import unicodedata
from collections import Counter

import pandas as pd

from pifr.poses import canonical_pose


def composed(names: pd.Series) -> pd.Series:
    """Plain single spaces, and accents as one character where macOS has two: names that look equal then are."""
    return names.map({name: " ".join(unicodedata.normalize("NFC", name).split()) for name in names.unique()}).astype(
        str
    )


def unified_poses(poses: pd.Series) -> pd.Series:
    """Canonical poses. A name that stands in several letter cases goes to lower case."""
    poses = composed(poses)
    spelling = {pose: canonical_pose(pose) for pose in poses.unique()}
    cases = Counter(name.lower() for name in set(spelling.values()))
    unified = {pose: name.lower() if cases[name.lower()] > 1 else name for pose, name in spelling.items()}
    return poses.map(unified).astype(str)
