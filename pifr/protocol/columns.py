"""The columns of a printed table: which one each probe or pair counts in, and their order."""

import math
from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd

from pifr.errors import InputError, some_of
from pifr.poses import angle_of, canonical_pose, natural_order, pose_angles
from pifr.protocol.schema import AVERAGE, Columns, Experiment
from pifr.protocol.selection import spelled_values

UNKNOWN = "unknown"
GAP = "_gap"
ESTIMATED = {"yaw": "estimated_yaw", "pitch": "estimated_pitch"}  # the samples' columns that landmarks give
_ESTIMATE_STEP = 15
_OTHER_ANGLES = ("yaw", "pan", "pitch", "tilt", "roll")  # in any other column, 07 and 7 may be two things


def is_estimate(name: str, known: Collection[str]) -> bool:
    """Whether it is an angle that landmarks can give, or the gap in one, and not among the `known` columns."""
    estimates = {*ESTIMATED.values(), *(f"{angle}{GAP}" for pair in ESTIMATED.items() for angle in pair)}
    return name in estimates and {name, name.removesuffix(GAP)}.isdisjoint(known)


def column_labels(values: Mapping[str, pd.Series], rule: Columns, rounded: Collection[str] = ()) -> pd.Series:
    """Each case's column, from its values of one or two of the samples' columns. Bins and pooling are the first's."""
    first, *others = (
        column.map(_labels(name, natural_order(column.unique()), own, name in rounded))
        for (name, column), own in zip(values.items(), (rule, Columns()), strict=False)
    )
    if not others:
        return first
    return (first + ", " + others[0]).mask((first == UNKNOWN) | (others[0] == UNKNOWN), UNKNOWN)


def declared_columns(experiment: Experiment) -> list[str]:
    """The experiment's columns in order, as far as the protocol alone tells them."""
    if experiment.column:
        return [experiment.column]
    by, *others = experiment.columns.by or ["pose"]
    values = [value for selection in experiment.probe for value in spelled_values(by, selection.where.get(by, []))]
    labels = list(dict.fromkeys(_labels(by, values, experiment.columns).values())) if values and not others else []
    return ordered_columns(labels) if by == "pose" else labels


def ordered_columns(labels: Iterable[str]) -> list[str]:
    """Angles and bins by value, then names."""

    def starts(label: str) -> list[float]:
        angles = (angle_of(part.partition(" to ")[0]) for part in label.split(", "))
        return [math.inf if angle is None else angle for angle in angles]

    return sorted(natural_order(labels), key=starts)


def _labels(name: str, values: list[str], rule: Columns, is_rounded: bool = False) -> dict[str, str]:
    if not (rule.pool_sides or rule.bins or is_rounded):
        spell = canonical_pose if name in _OTHER_ANGLES else str
        return {value: {"": UNKNOWN, AVERAGE: f"'{AVERAGE}'"}.get(value, spell(value)) for value in values}
    known = [value for value in values if value]
    angles = pose_angles(known, f"pooling or binning {name}")
    if rule.pool_sides:
        signed = np.where(np.abs(angles) > 180, (angles + 180) % 360 - 180, angles)  # a turntable's 330 is -30
        if (signed >= 0).all():
            raise InputError(f"every {name} lies on one side, so there are no sides to pool")
        angles = np.abs(signed)
    if rule.bins:
        labels = _bins(name, known, angles.tolist(), sorted(set(rule.bins)))
    else:
        rounded = np.round(angles / _ESTIMATE_STEP) * _ESTIMATE_STEP if is_rounded else angles
        labels = list(map(canonical_pose, rounded))
    return dict.fromkeys(values, UNKNOWN) | dict(zip(known, labels, strict=True))


def _bins(name: str, values: list[str], angles: list[float], edges: list[float]) -> list[str]:
    if outside := [value for value, angle in zip(values, angles, strict=True) if not edges[0] <= angle <= edges[-1]]:
        raise InputError(f"{name} {some_of(outside)} lies outside the bins, from {edges[0]:g} to {edges[-1]:g}")
    return [f"{edges[index]:g} to {edges[index + 1]:g}" for index in np.searchsorted(edges[1:-1], angles, "right")]
