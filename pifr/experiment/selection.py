"""Picking a role's samples from a dataset by name, and noticing the ones that should be there and are not."""

import math
from collections.abc import Callable, Mapping
from itertools import islice, product

import numpy as np
import pandas as pd

from pifr.datasets.dataset import Dataset
from pifr.datasets.labels import folded, plain
from pifr.errors import InputError, some_of
from pifr.experiment.protocol import AVERAGE, Experiment, Selection
from pifr.poses import angle_of, canonical_pose, ordered_poses, pose_angles


def rendition_of(low_resolution: tuple[int, int] | None) -> str:
    return "{}x{}".format(*low_resolution) if low_resolution else ""


def select(selection: Selection, dataset: Dataset) -> pd.DataFrame:
    """The samples, with the columns `dataset` and `rendition` that complete their keys."""
    samples = _matching(dataset.samples, selection.among, dataset)
    if selection.earliest:
        values = _column(samples, selection.earliest, dataset)
        position = values.map({value: position for position, value in enumerate(ordered_poses(values.unique()))})
        samples = samples[position == position.groupby(samples["subject"]).transform("min")]
    samples = _matching(samples, selection.where, dataset)
    return samples.assign(dataset=dataset.name, rendition=rendition_of(selection.low_resolution))


def missing_samples(selection: Selection, chosen: pd.DataFrame, subjects: list[str]) -> tuple[int, list[str]]:
    """How many of the combinations that `where` promises for `subjects` are absent, and the first few."""
    wanted = {"subject": subjects} | {key: _spelled(key, values) for key, values in selection.where.items()}
    present = set(zip(*(chosen[key].tolist() for key in wanted), strict=True))
    count = math.prod(map(len, wanted.values())) - len(present) if selection.where else 0
    absent = (combination for combination in product(*wanted.values()) if combination not in present)
    examples = islice(absent, min(count, 5))
    return count, [" ".join(f"{key} {value}" for key, value in zip(wanted, case, strict=True)) for case in examples]


def column_labels(probes: pd.DataFrame, experiment: Experiment) -> pd.Series:
    """The column of the table that each probe counts in."""
    rule = experiment.columns
    if experiment.column or (rule.by == "pose" and (probes["pose"] == "").all()):
        return pd.Series(experiment.column or AVERAGE, index=probes.index)
    if rule.by not in probes:
        raise InputError(f"columns cannot follow {rule.by!r}: the samples have {', '.join(probes.columns)}")
    return probes[rule.by].map(_labels(ordered_poses(probes[rule.by].unique()), experiment))


def declared_columns(experiment: Experiment) -> list[str]:
    """The experiment's columns in order, as far as the protocol alone tells them."""
    if experiment.column:
        return [experiment.column]
    by = experiment.columns.by
    values = [value for selection in experiment.probe for value in _spelled(by, selection.where.get(by, []))]
    labels = list(dict.fromkeys(_labels(values, experiment).values()))
    return ordered_columns(labels) if by == "pose" else labels


def ordered_columns(labels: list[str]) -> list[str]:
    """Angles and bins by value, then names."""
    starts = {label: angle_of(label.partition(" to ")[0]) for label in labels}
    return sorted(ordered_poses(labels), key=lambda label: np.inf if starts[label] is None else starts[label] or 0.0)


def _labels(values: list[str], experiment: Experiment) -> dict[str, str]:
    rule = experiment.columns
    if not (rule.pool_sides or rule.bins):
        return {value: {"": "unknown", AVERAGE: f"'{AVERAGE}'"}.get(value, value) for value in values}
    angles = pose_angles(values, f"pooling or binning {rule.by}")
    angles = np.abs(angles) if rule.pool_sides else angles
    if not rule.bins:
        return {value: canonical_pose(angle) for value, angle in zip(values, angles, strict=True)}
    edges = sorted(set(rule.bins))
    if outside := [value for value, angle in zip(values, angles, strict=True) if not edges[0] <= angle <= edges[-1]]:
        raise InputError(f"{rule.by} {some_of(outside)} lies outside the bins, from {edges[0]:g} to {edges[-1]:g}")
    bins = np.searchsorted(edges[1:-1], angles, "right")
    return {value: f"{edges[index]:g} to {edges[index + 1]:g}" for value, index in zip(values, bins, strict=True)}


def _matching(samples: pd.DataFrame, wanted: Mapping[str, list[str]], dataset: Dataset) -> pd.DataFrame:
    for key, values in wanted.items():
        column, spelled = _column(samples, key, dataset), _spelled(key, values)
        alike = {folded(plain(value)): value for value in spelled}
        # Such samples would drop out of the experiment unnoticed.
        for other in sorted(set(column.unique().tolist()).difference(spelled)):
            if folded(plain(other)) in alike:
                raise InputError(
                    f"{dataset.name} has the {key} {other!a} and the protocol asks for "
                    f"{alike[folded(plain(other))]!a}; spell them one way"
                )
        samples = samples[column.isin(spelled)]
    return samples


def _column(samples: pd.DataFrame, key: str, dataset: Dataset) -> pd.Series:
    if key not in samples:
        raise InputError(f"{dataset.name} has no column {key!r}; it has {', '.join(samples.columns)}")
    return samples[key]


def _spelled(key: str, values: list[str]) -> list[str]:
    """The values as readers spell this column's."""
    spellings: dict[str, Callable[[str], str]] = {"pose": canonical_pose, "subject": plain, "split": str.lower}
    return list(dict.fromkeys(map(spellings.get(key, str), values)))
