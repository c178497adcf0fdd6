"""A test made from a split's training data alone, on which settings can be chosen."""

from dataclasses import replace

import pandas as pd

from pifr.artifacts import column_array
from pifr.datasets.shuffling import shuffled
from pifr.errors import InputError
from pifr.experiment.protocol import AVERAGE
from pifr.experiment.splits import Split, fold_splits
from pifr.poses import is_frontal

_HELD_OUT_SHARE = 1 / 3


def development_split(split: Split) -> Split:
    """Hold out the last training fold, or else a third of the training subjects with one gallery image each."""
    if split.train_pairs is not None:
        return fold_splits(split.name, split.experiment, split.train, split.train_pairs)[-1]
    counts = split.train["subject"].value_counts()
    subjects = shuffled(counts.index[counts > 1], "development")
    if len(subjects) < 4:
        raise InputError(f"tuning takes four training subjects with several images each, and there are {len(subjects)}")
    is_held = split.train["subject"].isin(subjects[: max(2, round(len(subjects) * _HELD_OUT_SHARE))])
    held = split.train[is_held]
    frontal = pd.Series(is_frontal(column_array(held["pose"])), index=held.index)
    # Enrol what is most like the real gallery's images, such as those under the same light.
    likeness = frontal * 100
    for key, values in split.experiment.gallery[0].where.items():
        likeness += held[key].isin(values) if key in held else 0
    gallery = held.loc[likeness.groupby(held["subject"]).idxmax()]
    probes = held.drop(gallery.index)
    if not frontal[probes.index].all():
        probes = probes[~frontal[probes.index]]
    return replace(
        split,
        train=split.train[~is_held].reset_index(drop=True),
        gallery=gallery.reset_index(drop=True),
        probes=probes.assign(column=probes["pose"].replace("", AVERAGE)).reset_index(drop=True),
        draws=None,
    )
