"""A user's own verification pairs, as delimited text."""

import heapq
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pifr.arrays import Bools, Ints
from pifr.datasets.dataset import Dataset
from pifr.datasets.labels import unified_poses
from pifr.datasets.manifest import without_clutter
from pifr.datasets.numerals import to_number
from pifr.datasets.pairs import pair_table, with_folds
from pifr.datasets.shuffling import shuffled
from pifr.datasets.text_tables import TextTable, read_table
from pifr.datasets.typed_paths import among, sample_ids
from pifr.errors import InputError

_FOLDS = 10
_SAME = dict.fromkeys([1, "true", "t", "yes", "y", "same", "match", "matched", "genuine"], True)
_SAME |= dict.fromkeys(
    [0, -1, "false", "f", "no", "n", "different", "diff", "mismatch", "mismatched", "impostor"], False
)


def with_pairs(dataset: Dataset, csv: Path, seed: int = 0) -> Dataset:
    """The dataset with the pairs of a table with `first`, `second`, `same` and perhaps `fold`.

    Folds that are not given are drawn with `seed`.
    """
    table = without_clutter(read_table(csv, ["first", "second", "same"]), "first", "second")
    pairs = pd.DataFrame({side: _ids(table, side, dataset) for side in ("first", "second")})
    table.refuse(pairs["first"] == pairs["second"], "second", "is the same image as the first")
    pairs["same"] = _labels(table)
    subject_of = dataset.samples.set_index("id")["subject"]
    one_subject = pairs["first"].map(subject_of) == pairs["second"].map(subject_of)
    table.refuse(pairs["same"] != one_subject, "same", "contradicts the subjects of the two images")
    if pairs["same"].nunique() < 2:
        raise InputError(f"{csv} needs both matched and mismatched pairs")

    if "fold" in table.cells and (table.cells["fold"] != "").any():
        table.refuse(table.cells["fold"] == "", "fold", "is empty, while other pairs have one")
        pairs["fold"] = unified_poses(table.cells["fold"])  # folds too are numbers or names
        if pairs["fold"].nunique() < 2:
            raise InputError(f"{csv} has one fold, and a threshold needs another to be learnt on; delete the column")
    else:
        pairs["fold"] = _drawn_folds(csv, pairs, subject_of, seed)

    pairs = pair_table(zip(*(pairs[column].tolist() for column in pairs), strict=True))
    return replace(dataset, samples=with_folds(dataset.samples, pairs), pairs=pairs)


def _ids(table: TextTable, side: str, dataset: Dataset) -> pd.Series:
    """Paths start from the dataset's root, or else from the table's folder."""
    root, beside, typed = dataset.root.resolve(), table.path.parent.resolve(), table.cells[side]
    known = dataset.samples["id"].tolist()
    ids = pd.Series(among(known, sample_ids(root, typed.tolist())), typed.index, dtype=object)
    if (unknown := ids.isna()).any():
        absolute = (f"{beside.as_posix()}/{path}" for path in sample_ids(beside, typed[unknown].tolist()))
        ids[unknown] = among(known, sample_ids(root, absolute))
    table.refuse(ids.isna(), side, f"is not among the images of {dataset.root}")
    return ids


def _labels(table: TextTable) -> pd.Series:
    cells = table.cells["same"]
    same = cells.map({cell: _SAME.get(to_number(cell), _SAME.get(cell.lower())) for cell in cells.unique()})
    table.refuse(same.isna(), "same", "is not 1 or 0, true or false, or yes or no")
    return same.astype(bool)


def _drawn_folds(csv: Path, pairs: pd.DataFrame, subject_of: pd.Series, seed: int) -> list[str]:
    """Up to ten folds. Subjects that mismatched pairs tie together go into one, if even folds can be had that way."""
    subjects = pd.Index(shuffled(subject_of.unique(), seed))
    first, second = (subjects.get_indexer(pd.Index(pairs[side].map(subject_of))) for side in ("first", "second"))
    same = pairs["same"].to_numpy()
    ties = coo_array((np.ones(len(pairs)), (first, second)), shape=(len(subjects),) * 2)
    _, circles = connected_components(ties, directed=False)
    folds = _even_folds(circles[first], same)
    if folds is None:
        # A mismatched pair goes with one of its two subjects; the parity spreads them evenly, in either order.
        owners = np.where((first + second) % 2, np.minimum(first, second), np.maximum(first, second))
        folds = _even_folds(owners, same)
        if folds is None:
            raise InputError(f"{csv} has too few subjects for two folds with matched and mismatched pairs each")
        logging.getLogger(__name__).warning(
            "The mismatched pairs of %s tie its subjects together, so folds share some.", csv
        )
    return [str(fold + 1) for fold in folds.tolist()]


def _even_folds(groups: Ints, same: Bools) -> Ints | None:
    """Each pair's fold, with groups whole, both kinds in every fold, and no fold over three times another's size."""
    sizes = np.bincount(groups)
    largest_first = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()
    for count in range(min(_FOLDS, len(largest_first)), 1, -1):
        loads, fold_of = [(0, fold) for fold in range(count)], np.zeros(len(sizes), dtype=int)
        for group in largest_first:
            load, fold = loads[0]
            heapq.heapreplace(loads, (load + int(sizes[group]), fold))
            fold_of[group] = fold
        folds = fold_of[groups]
        if len(np.unique(2 * folds + same)) == 2 * count and max(loads)[0] <= 3 * loads[0][0]:
            return folds
    return None
