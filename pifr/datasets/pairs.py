"""What the readers of verification pairs share."""

from collections.abc import Iterable

import pandas as pd

from pifr.poses import ordered_poses


def pair_table(rows: Iterable[tuple[str, str, bool, str]]) -> pd.DataFrame:
    """By fold, with the matched pairs first and then by id, so that no result depends on the order of a list."""
    listed = list(rows)
    order = {fold: place for place, fold in enumerate(ordered_poses(row[3] for row in listed))}
    listed.sort(key=lambda row: (order[row[3]], not row[2], row))
    table = pd.DataFrame(listed, columns=["first", "second", "same", "fold"])
    return table.astype({"first": str, "second": str, "same": bool, "fold": str})


def with_folds(samples: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """The samples with a `fold`: that of an image's first pair, else of its subject's, else empty."""
    subject_of = dict(zip(samples["id"].tolist(), samples["subject"].tolist(), strict=True))
    own: dict[str, str] = {}
    subjects: dict[str, str] = {}
    for first, second, fold in zip(*(pairs[column].tolist() for column in ("first", "second", "fold")), strict=True):
        for image in (first, second):
            own.setdefault(image, fold)
            subjects.setdefault(subject_of[image], fold)
    return samples.assign(fold=[own.get(image) or subjects.get(subject, "") for image, subject in subject_of.items()])
