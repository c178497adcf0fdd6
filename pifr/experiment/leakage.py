"""Refusing tests that would flatter. Images are known by their content, so a copy under another name is no escape."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from pifr.arrays import Array
from pifr.datasets.registry import DATASETS
from pifr.errors import InputError, some_of
from pifr.experiment.splits import Split


def with_digests(split: Split, digests_of: Callable[[pd.DataFrame], Array]) -> Split:
    """Give every table a `digest` column, which is empty where the images were never seen.

    Folds are public and cannot be mended, so there a copy of a tested image is taken out of training.
    """
    train, gallery, probes = (
        table.assign(digest=digests_of(table)) for table in (split.train, split.gallery, split.probes)
    )
    split = replace(split, train=train, gallery=gallery, probes=probes)
    if split.train_pairs is None:
        return split
    return split.without_training_ids(train.loc[shows_same_image(train, split.tested), "id"])


def refuse_seen(trained: pd.DataFrame, split: Split) -> None:
    """Refuse a model that was trained on the images under test or, unless they are shared, on their subjects."""
    tested = split.tested
    if (seen := shows_same_image(tested, trained)).any():
        examples = some_of(tested.loc[seen, "id"], 3)
        raise InputError(f"the model is trained on {seen.sum()} of the images under test, or on copies: {examples}")
    if split.experiment.shared_subjects:
        return
    if (seen := _sharing(tested, trained, "subject")).any():
        subjects = some_of(tested.loc[seen, "subject"].unique())
        raise InputError(f"the model is trained on subjects under test, which this split keeps apart: {subjects}")


def refuse_unfair_gallery(split: Split) -> None:
    """Refuse an identification test that is empty, has probes in its gallery, or has probes that nobody enrolled."""
    for role, table in (("gallery", split.gallery), ("probe", split.probes)):
        if table.empty:
            raise InputError(f"there are no {role} images to test on")
    if split.train_pairs is not None:
        return
    enrolled = split.probes["subject"].isin(split.gallery["subject"])
    if split.gallery["subject"].nunique() < 2:
        raise InputError("the gallery holds one subject, so every probe would be right; it needs at least two")
    if not enrolled.any() or not (enrolled.all() or split.experiment.open_set):
        absent = some_of(split.probes.loc[~enrolled, "subject"].unique())
        raise InputError(
            f"the gallery has no image of the probe subjects {absent}; if they are meant as unknown, use --open-set"
        )
    for (_, rendition), probes in split.probes.groupby(["dataset", "rendition"]):
        gallery = split.gallery[split.gallery["rendition"] == rendition]
        if split.draws is None:
            copies = probes[shows_same_image(probes, gallery)]
        else:  # a drawn image is no probe in its own draw, but its copy would be
            both = pd.concat([probes, gallery]).drop_duplicates("id")
            copies = both[both.duplicated("digest") & (both["digest"] != "")]
        if len(copies):
            raise InputError(f"{len(copies)} probes are gallery images, or copies of them: {some_of(copies['id'], 3)}")


def shows_same_image(samples: pd.DataFrame, others: pd.DataFrame) -> Array:
    """Which samples show the same image as one of the others. Ids decide where a digest is lacking."""
    by_content = samples["digest"].isin(others["digest"]) | _sharing(samples, others[others["digest"] == ""], "id")
    return np.where(samples["digest"] != "", by_content, _sharing(samples, others, "id"))


def _sharing(samples: pd.DataFrame, others: pd.DataFrame, column: str) -> Array:
    """Which samples have a value that one of the others has. Only two known datasets are sure to be unrelated."""
    shared = np.zeros(len(samples), bool)
    for dataset, rows in samples.groupby("dataset").indices.items():
        known = DATASETS.get(str(dataset))
        unrelated = [name for name, other in DATASETS.items() if known and other.images_of != known.images_of]
        shared[rows] = samples[column].iloc[rows].isin(others.loc[~others["dataset"].isin(unrelated), column])
    return shared
