"""One spelling for the subjects and poses that users type or name their files by."""

import unicodedata
from collections import Counter

import pandas as pd

from pifr.poses import canonical_pose


def composed(names: pd.Series) -> pd.Series:
    """Trimmed, with accents as single characters: macOS spells them in two, so that equal names would differ."""
    return names.map({name: unicodedata.normalize("NFC", name).strip() for name in names.unique()}).astype(str)


def unified_poses(poses: pd.Series) -> pd.Series:
    """Canonical poses. A name that stands in several letter cases goes to lower case."""
    poses = composed(poses)
    spelling = {pose: canonical_pose(pose) for pose in poses.unique()}
    cases = Counter(name.lower() for name in set(spelling.values()))
    unified = {pose: name.lower() if cases[name.lower()] > 1 else name for pose, name in spelling.items()}
    return poses.map(unified).astype(str)
