"""Refusing tests that would flatter. Images are known by their content, so a copy under another name is no escape."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pifr.arrays import Bools
from pifr.datasets.registry import DATASETS
from pifr.errors import InputError, some_of
from pifr.experiment.feature_source import FeatureSource
from pifr.experiment.row_hashes import row_hashes
from pifr.experiment.splits import Split, among

# What tells an image whatever its name: a hash of its file, and one of its features. Each is "" where unknown.
CONTENT = ["digest", "row_hash"]


def with_content(split: Split, source: FeatureSource) -> Split:
    """Give every table the `CONTENT` columns.

    Folds may be public and beyond mending, so there a copy of a tested image is taken out of training.
    """
    train, gallery, probes = (
        table.assign(digest=source.digests(table), row_hash=row_hashes(table, source))
        for table in (split.train, split.gallery, split.probes)
    )
    split = replace(split, train=train, gallery=gallery, probes=probes)
    if split.train_pairs is not None and (copies := shows_same_image(train, split.tested)).any():
        return split.without_training_ids(train.loc[copies, "id"].tolist())
    return split


def refuse_seen(trained: pd.DataFrame, split: Split) -> None:
    """Refuse a model that was trained on the images under test or, unless they are shared, on their subjects."""
    tested = split.tested
    if (seen := shows_same_image(tested, trained)).any():
        raise InputError(
            f"the model is trained on {seen.sum()} of the images under test, or on copies: "
            f"{_with_originals(tested[seen], trained)}"
        )
    if split.experiment.shared_subjects:
        return
    if (seen := _sharing(tested, trained, "subject")).any():
        subjects = some_of(tested.loc[seen, "subject"].unique())
        raise InputError(f"the model is trained on subjects under test, which this split keeps apart: {subjects}")


def refuse_unfair_gallery(split: Split) -> None:
    """Refuse a test that is empty, compares an image with itself, or has probes that nobody enrolled."""
    for role, table in (("gallery", split.gallery), ("probe", split.probes)):
        if table.empty:
            raise InputError(f"there are no {role} images to test on")
    if split.train_pairs is not None:
        _refuse_pairs_of_copies(split)
        return
    enrolled = split.probes["subject"].isin(split.gallery["subject"])
    if split.gallery["subject"].nunique() < 2:
        raise InputError("the gallery holds one subject, so every probe would be right; it needs at least two")
    if not enrolled.any():
        raise InputError(
            f"the gallery has no image of any probe's subject: {some_of(split.probes['subject'].unique())}"
        )
    if not (enrolled.all() or split.experiment.open_set):
        absent = some_of(split.probes.loc[~enrolled, "subject"].unique())
        raise InputError(
            f"the gallery has no image of the probe subjects {absent}; if they are meant as unknown, use --open-set"
        )
    for (_, rendition), probes in split.probes.groupby(["dataset", "rendition"]):
        gallery = split.gallery[split.gallery["rendition"] == rendition]
        if split.draws is None:
            copies = probes[shows_same_image(probes, gallery)]
        else:  # a drawn image is no probe in its own draw, but its copy would be
            gallery = pd.concat([gallery, probes]).drop_duplicates("id")
            copies = gallery[np.any([gallery.duplicated(key) & (gallery[key] != "") for key in CONTENT], axis=0)]
        if len(copies):
            examples = _with_originals(copies, gallery)
            raise InputError(f"{len(copies)} probes are gallery images, or copies of them: {examples}")


def shows_same_image(samples: pd.DataFrame, others: pd.DataFrame) -> Bools:
    """Which samples show the same image as one of the others. Ids decide where a digest is lacking."""
    same = np.zeros(len(samples), bool)
    for key in CONTENT:
        if key in samples and key in others:
            same |= among(samples[key], set(others[key].tolist()) - {""})
    unseen, others_unseen = (np.asarray(table["digest"], object) == "" for table in (samples, others))
    if unseen.any():
        same |= unseen & _sharing(samples, others, "id")
    if others_unseen.any():
        same |= _sharing(samples, others[others_unseen], "id")
    return same


def _refuse_pairs_of_copies(split: Split) -> None:
    """A public list is scored as it is, so that figures on it stay comparable."""
    if split.experiment.dataset in DATASETS:
        return
    first, second = split.gallery, split.probes
    copies = second["same"] & np.any([(first[key] == second[key]) & (first[key] != "") for key in CONTENT], axis=0)
    if copies.any():
        examples = some_of(first.loc[copies, "id"] + " = " + second.loc[copies, "id"], 3)
        raise InputError(f"{copies.sum()} matched pairs compare an image with its copy: {examples}")


def _with_originals(copies: pd.DataFrame, others: pd.DataFrame) -> str:
    """The first few copies, each with the other name of its image and how that is known."""
    names = copies["id"].tolist()
    for position, name in enumerate(names[:3]):
        for key, likeness in zip(CONTENT, ("bytes", "features"), strict=True):
            content = copies[key].iloc[position]
            originals = others.loc[others[key] == content, "id"].tolist() if content and key in others else []
            if originals and originals[0] != name:
                names[position] = f"{name} has the very {likeness} of {originals[0]}"
                break
    return some_of(names, 3)


def _sharing(samples: pd.DataFrame, others: pd.DataFrame, column: str) -> Bools:
    """Which samples have a value that one of the others has. Only two known datasets are sure to be unrelated."""
    shared = np.zeros(len(samples), bool)
    for dataset, rows in samples.groupby("dataset").indices.items():
        known = DATASETS.get(str(dataset))
        unrelated = {name for name, other in DATASETS.items() if known and other.images_of != known.images_of}
        related = others[column][~among(others["dataset"], unrelated)]
        shared[rows] = among(samples[column].iloc[rows], set(related.tolist()))
    return shared
