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
    order = np.lexsort(np.stack([second.cat.codes, first.cat.codes, ~pairs["same"].astype(bool), fold.cat.codes]))
    return pairs.take(order).reset_index(drop=True).astype(dict.fromkeys(pairs, str) | {"same": bool})


def with_folds(samples: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """The samples with a `fold`: that of an image's first pair, else of its subject's, else empty."""
    sides = np.column_stack([pairs["first"], pairs["second"]]).ravel()
    firsts = pd.Series(sides, dtype=object).drop_duplicates()
    own = pd.Series(pairs["fold"].to_numpy()[firsts.index // 2], firsts.to_numpy())
    by_subject = own.groupby(samples.set_index("id")["subject"].reindex(own.index).to_numpy()).first()
    folds = samples["id"].map(own).fillna(samples["subject"].map(by_subject.drop("", errors="ignore")))
    return samples.assign(fold=folds.fillna("").astype(str))
