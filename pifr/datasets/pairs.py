"""What the readers of verification pairs share."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from pifr.poses import natural_order


def pair_table(rows: Iterable[tuple[str, str, bool, str]]) -> pd.DataFrame:
    return in_order(pd.DataFrame(list(rows), columns=["first", "second", "same", "fold"]))


def in_order(pairs: pd.DataFrame) -> pd.DataFrame:
    """By fold, with the matched pairs first and then by id, so that no result depends on the order of a list."""
    first, second, fold = (pairs[name].astype("category") for name in ("first", "second", "fold"))
    fold = fold.cat.reorder_categories(natural_order(fold.cat.categories.tolist()))
    keys = 2 * fold.cat.codes.to_numpy(np.int64) + ~pairs["same"].to_numpy(bool)
    for side in (first, second):
        keys = keys * len(side.cat.categories) + side.cat.codes.to_numpy()
    ordered = pairs.assign(first=first, second=second, fold=fold).take(np.argsort(keys))
    others = dict.fromkeys(pairs.columns.drop(["first", "second", "fold"]), str)
    return ordered.reset_index(drop=True).astype(others | {"same": bool})


def with_folds(samples: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """The samples with a `fold`: that of an image's first pair, else of its subject's, else empty."""
    places = []
    for turn, side in enumerate(("first", "second")):
        firsts = pairs[side].reset_index(drop=True).drop_duplicates()
        places.append(pd.Series(firsts.to_numpy(object), 2 * firsts.index + turn))
    firsts = pd.concat(places).sort_index().drop_duplicates()
    own = pd.Series(pairs["fold"].iloc[firsts.index // 2].to_numpy(), firsts.to_numpy())
    by_subject = own.groupby(samples.set_index("id")["subject"].reindex(own.index).to_numpy()).first()
    folds = samples["id"].map(own).fillna(samples["subject"].map(by_subject.drop("", errors="ignore")))
    return samples.assign(fold=folds.fillna("").astype(str))
