"""Refusing tests that would flatter. Images are known by their content, so a copy under another name is no escape."""

import numpy as np
import pandas as pd

from pifr.arrays import Bools
from pifr.datasets.registry import DATASETS
from pifr.errors import InputError, some_of

# What tells an image whatever its name: a hash of its file, and one of its features. Each is "" where unknown.
CONTENT = ["digest", "row_hash"]


def refuse_seen(trained: pd.DataFrame, tested: pd.DataFrame, shared_subjects: bool) -> None:
    """Refuse a model that was trained on the images under test or, unless they are shared, on their subjects."""
    if (seen := shows_same_image(tested, trained)).any():
        raise InputError(
            f"the model is trained on {seen.sum()} of the images under test, or on copies: "
            f"{with_originals(tested[seen], trained)}"
        )
    if not shared_subjects and (seen := _sharing(tested, trained, "subject")).any():
        subjects = some_of(tested.loc[seen, "subject"].unique())
        raise InputError(f"the model is trained on subjects under test, which this split keeps apart: {subjects}")


def among(texts: pd.Series, wanted: set[str]) -> Bools:
    """As `isin`, which takes several times as long over a large set of texts."""
    return np.fromiter(map(wanted.__contains__, np.asarray(texts).tolist()), bool, len(texts))


def shows_same_image(samples: pd.DataFrame, others: pd.DataFrame) -> Bools:
    """Which samples show the same image as one of the others. Ids decide where a digest is lacking."""
    same = np.zeros(len(samples), bool)
    for key in CONTENT:
        if key in samples and key in others:
            same |= among(samples[key], set(np.asarray(others[key]).tolist()) - {""})
    unseen, others_unseen = map(_known_by_id, (samples, others))
    if unseen.any():
        same |= unseen & _sharing(samples, others, "id")
    if others_unseen.any():
        same |= _sharing(samples, others[others_unseen], "id")
    return same


def with_originals(copies: pd.DataFrame, others: pd.DataFrame) -> str:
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


def _known_by_id(samples: pd.DataFrame) -> Bools:
    """Those with no digest. A row's number in one DataFrame says nothing of another's, so there the features tell."""
    unseen = np.asarray(samples["digest"], object) == ""
    if unseen.any() and "row_hash" in samples:
        is_number = np.fromiter(map(str.isdecimal, np.asarray(samples["id"]).tolist()), bool, len(samples))
        unseen &= ~(is_number & (np.asarray(samples["row_hash"]) != ""))
    return unseen


def _sharing(samples: pd.DataFrame, others: pd.DataFrame, column: str) -> Bools:
    """Which samples have a value that one of the others has. Only two known datasets are sure to be unrelated."""
    shared = np.zeros(len(samples), bool)
    if set(np.asarray(samples[column]).tolist()).isdisjoint(np.asarray(others[column]).tolist()):
        return shared
    for dataset, rows in samples.groupby("dataset").indices.items():
        known = DATASETS.get(str(dataset))
        unrelated = {name for name, other in DATASETS.items() if known and other.images_of != known.images_of}
        related = others[column][~among(others["dataset"], unrelated)]
        shared[rows] = among(samples[column].iloc[rows], set(related.tolist()) - {""})
    return shared
