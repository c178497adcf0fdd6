"""Picking a role's samples from a dataset by name, and noticing the ones that should be there and are not."""

import math
from collections.abc import Callable, Mapping
from itertools import islice, product

import pandas as pd

from pifr.datasets.dataset import Dataset
from pifr.datasets.labels import folded, plain
from pifr.errors import InputError
from pifr.features.recipe import rendition_of
from pifr.poses import canonical_pose, natural_order
from pifr.protocol.schema import Selection

OWN_PREFIX = "manifest_"
_TAKEN_NAMES = ("dataset", "rendition", "column")


def select(selection: Selection, dataset: Dataset) -> pd.DataFrame:
    """The samples, with the columns `dataset` and `rendition` that complete their keys."""
    samples = _matching(dataset.samples, selection.among, dataset)
    if selection.earliest:
        values = _column(samples, selection.earliest, dataset)
        position = values.map({value: position for position, value in enumerate(natural_order(values.unique()))})
        samples = samples[position == position.groupby(samples["subject"]).transform("min")]
    samples = _matching(samples, selection.where, dataset)
    return with_own_columns(samples).assign(dataset=dataset.name, rendition=rendition_of(selection.low_resolution))


def with_own_columns(table: pd.DataFrame) -> pd.DataFrame:
    """A user's column whose name pifr uses too is kept as `manifest_NAME`, as a manifest's `id` is."""
    return table.assign(**{OWN_PREFIX + name: table[name] for name in _TAKEN_NAMES if name in table})


def missing_samples(selection: Selection, chosen: pd.DataFrame, subjects: list[str]) -> tuple[int, list[str]]:
    """How many of the combinations that `where` promises for `subjects` are absent, and the first few."""
    wanted = {"subject": subjects} | {key: spelled_values(key, values) for key, values in selection.where.items()}
    present = set(zip(*(chosen[key].tolist() for key in wanted), strict=True))
    count = math.prod(map(len, wanted.values())) - len(present) if selection.where else 0
    absent = (combination for combination in product(*wanted.values()) if combination not in present)
    examples = islice(absent, min(count, 5))
    return count, [" ".join(f"{key} {value}" for key, value in zip(wanted, case, strict=True)) for case in examples]


def _matching(samples: pd.DataFrame, wanted: Mapping[str, list[str]], dataset: Dataset) -> pd.DataFrame:
    for key, values in wanted.items():
        column, spelled = _column(samples, key, dataset), spelled_values(key, values)
        alike = {folded(plain(value)): value for value in spelled}
        # Such samples would drop out of the experiment unnoticed.
        for other in sorted(set(column.unique().tolist()).difference(spelled)):
            if folded(plain(other)) in alike:
                raise InputError(
                    f"{dataset.label} has the {key} {other!a} and the protocol asks for "
                    f"{alike[folded(plain(other))]!a}; spell them one way"
                )
        samples = samples[column.isin(spelled)]
    return samples


def _column(samples: pd.DataFrame, key: str, dataset: Dataset) -> pd.Series:
    if key not in samples:
        raise InputError(f"{dataset.label} has no column {key!r}; it has {', '.join(samples.columns)}")
    return samples[key]


def spelled_values(key: str, values: list[str]) -> list[str]:
    """The values as readers spell this column's."""
    spellings: dict[str, Callable[[str], str]] = {"pose": canonical_pose, "subject": plain, "split": str.lower}
    return list(dict.fromkeys(map(spellings.get(key, str), values)))
