"""What the readers of verification pairs share."""

from collections.abc import Iterable

import pandas as pd


def pair_table(rows: Iterable[tuple[str, str, bool, str]]) -> pd.DataFrame:
    table = pd.DataFrame(list(rows), columns=["first", "second", "same", "fold"])
    return table.astype({"first": str, "second": str, "same": bool, "fold": str})


def with_folds(samples: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """The samples with a `fold`: that of an image's first pair, else of its subject's, else empty."""
    uses = pairs.melt("fold", ["first", "second"], value_name="id", ignore_index=False).sort_index(kind="stable")
    uses["subject"] = uses["id"].map(samples.set_index("id")["subject"])
    own, subjects = (samples[key].map(uses.groupby(key)["fold"].first()) for key in ("id", "subject"))
    return samples.assign(fold=own.fillna(subjects).fillna("").astype(str))
