"""Which of a user's images may be enrolled in a split that pifr draws."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from pifr.datasets.labels import folded, plain
from pifr.errors import InputError, some_of
from pifr.io.text_files import column_name
from pifr.poses import angle_of, canonical_pose, frontal_pose, natural_order

_PITCH_COLUMNS = ("pitch", "tilt")
_UNKNOWN_ANGLE = 180.0

Wanted = Mapping[str, str | Iterable[str]]


def comparable(value: object) -> str:
    """One spelling for `Monday` and `monday`, and for `1`, `01` and `+1.0`."""
    return canonical_pose(folded(plain(str(value))))


def spelled(wanted: Wanted) -> dict[str, list[str]]:
    """Each column's values in one spelling and order."""
    listed = {name: [values] if np.isscalar(values) else values for name, values in wanted.items()}
    return dict(sorted((column_name(name), sorted(set(map(comparable, values)))) for name, values in listed.items()))


def matching(samples: pd.DataFrame, wanted: Mapping[str, list[str]]) -> pd.Series:
    """Which samples have one of the `spelled` values in each of these columns."""
    matches = pd.Series(True, samples.index)
    for name, values in wanted.items():
        if name not in samples or (samples[name] == "").all():
            known = [column for column in samples if (samples[column] != "").any()]
            raise InputError(
                f"there is no column {name!r} to choose the gallery by; the images have {some_of(known, 12)}"
            )
        cells = samples[name].map({cell: comparable(cell) for cell in samples[name].unique()})
        if absent := set(values).difference(cells):
            raise InputError(
                f"no image has the {name} {min(absent)!r} that the gallery asks for; "
                f"the values are {some_of(natural_order(samples[name].unique()), 15)}"
            )
        matches &= cells.isin(values)
    return matches


def most_frontal(samples: pd.DataFrame) -> pd.Series:
    """Which samples have the frontal pose; or, where most subjects lack it, are their subject's most frontal.

    The latter suits measured angles. Where there is a column of pitch, a head should be level too.
    """
    subjects, poses = samples["subject"], samples["pose"]
    frontal = poses == frontal_pose(poses.unique())
    is_common = 2 * subjects[frontal].nunique() > subjects.nunique()
    if not is_common:
        frontal = poses == subjects.map(poses.groupby(subjects).agg(frontal_pose))
    pitch = next((name for name in _PITCH_COLUMNS if name in samples), None)
    if pitch is None:
        return frontal
    yaw = _angles(poses)
    turn = np.hypot(yaw.fillna(0), _angles(samples[pitch]).fillna(_UNKNOWN_ANGLE))
    turn = pd.Series(turn, samples.index).where(frontal if is_common else frontal | yaw.notna())
    return turn == turn.groupby(subjects).transform("min")


def _angles(cells: pd.Series) -> pd.Series:
    return cells.map({cell: angle_of(cell) for cell in cells.unique()}).astype(float)
