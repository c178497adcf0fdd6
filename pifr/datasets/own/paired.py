"""A user's images with a list of pairs: which images the list names, and its folds."""

import heapq
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pifr.arrays import Bools, Ints
from pifr.datasets.dataset import Dataset
from pifr.datasets.joining import rows_of_samples
from pifr.datasets.listing import Listing
from pifr.datasets.own.folders import read_subject_folders
from pifr.datasets.own.manifest import read_manifest
from pifr.datasets.own.pair_lists import FOLDS, read_pair_list
from pifr.datasets.pairs import in_order, with_folds
from pifr.datasets.shuffling import shuffled
from pifr.datasets.typed_paths import among, sample_ids
from pifr.errors import InputError
from pifr.io.text_files import line_error
from pifr.io.text_tables import path_of, respelled
from pifr.metrics.influence import linked_groups

logger = logging.getLogger(__name__)


def open_paired(
    source: Path | pd.DataFrame,
    pair_list: Path | pd.DataFrame,
    seed: int = 0,
    check_files: bool = True,
    exclude: Sequence[str] = (),
) -> Dataset:
    """A manifest, or a folder of any layout, with its pairs. Where nothing names the people, subjects are empty.

    Folders are taken for people unless most of the matched or of the mismatched pairs say otherwise.
    """
    if isinstance(source, pd.DataFrame) or not source.is_dir():
        return with_pairs(read_manifest(source, check_files, needs_subjects=False).without(exclude), pair_list, seed)
    dataset = read_subject_folders(Listing.of(source).without(exclude), needs_subjects=False)
    pairs, first, second = _joined(dataset, pair_list)
    if _contradicts(dataset, pairs, first, second).groupby(pairs["same"]).mean().max() > 0.5:
        dataset = replace(dataset, samples=dataset.samples.assign(subject="", pose=""))
    return _with_joined(dataset, path_of(pair_list), pairs, first, second, seed)


def with_pairs(dataset: Dataset, pair_list: Path | pd.DataFrame, seed: int = 0) -> Dataset:
    """The dataset with the list's pairs. Folds that it does not give are drawn with `seed`.

    Where there cannot be two folds, each pair's is empty. Where subjects are empty, only the listed images are kept.
    """
    return _with_joined(dataset, path_of(pair_list), *_joined(dataset, pair_list), seed)


def _joined(dataset: Dataset, pair_list: Path | pd.DataFrame) -> tuple[pd.DataFrame, Ints, Ints]:
    """The pairs with sample ids for names, and the rows of their two images among the samples."""
    path, pairs = path_of(pair_list), read_pair_list(pair_list)
    typed = list(dict.fromkeys(name for side in ("first", "second") for name in pairs[side].cat.categories.tolist()))
    id_of = dict(zip(typed, _ids(dataset, path, typed), strict=True))
    known, rows = pd.Index(dataset.samples["id"]), []
    for side in ("first", "second"):
        ids = respelled(pairs[side], lambda name: id_of[name] or "")
        if (absent := ids == "").any():
            cause = f"{side} {pairs[side][absent].iloc[0][:200]!r} is not among the images of {dataset.root}"
            raise line_error(path, absent.idxmax(), cause)
        pairs[side] = ids
        rows.append(known.get_indexer(ids.cat.categories)[ids.cat.codes])
    return pairs, rows[0], rows[1]


def _ids(dataset: Dataset, path: Path, typed: list[str]) -> list[str | None]:
    """Paths start from the dataset's root, or from the list's folder, or else end as the images' paths do."""
    root, beside, known = dataset.root.resolve(), path.parent.resolve(), dataset.samples["id"].tolist()
    ids = among(known, sample_ids(root, typed))
    if None in ids:
        absolute = (f"{beside.as_posix()}/{name}" for name in sample_ids(beside, typed))
        ids = [one or other for one, other in zip(ids, among(known, sample_ids(root, absolute)), strict=True)]
    if None in ids:
        rows = rows_of_samples(root, known, typed, lambda row: f"{path}: {typed[row][:200]}")
        fitting = dict(zip(rows.tolist(), known, strict=True))
        ids = [found or fitting.get(row) for row, found in enumerate(ids)]
    return ids


def _contradicts(dataset: Dataset, pairs: pd.DataFrame, first: Ints, second: Ints) -> pd.Series:
    subjects, names = pd.factorize(dataset.samples["subject"])
    return (pairs["same"] != (subjects[first] == subjects[second])) & ("" not in names)


def _with_joined(dataset: Dataset, path: Path, pairs: pd.DataFrame, first: Ints, second: Ints, seed: int) -> Dataset:
    if (twice := first == second).any():
        raise line_error(path, pairs.index[twice.argmax()], "the second is the same image as the first")
    if (wrong := _contradicts(dataset, pairs, first, second)).any():
        subjects = " and ".join(dataset.samples["subject"].iloc[[first[wrong][0], second[wrong][0]]])
        raise line_error(path, wrong.idxmax(), f"the label contradicts the subjects of the two images, {subjects}")
    same, samples = pairs["same"].to_numpy(), dataset.samples
    if same.all() or not same.any():
        raise InputError(f"{path} needs both matched and mismatched pairs")

    people = samples["subject"]
    if (people == "").any():
        people = samples["id"].groupby(linked_groups(first[same], second[same], len(samples))).transform("min")
        samples = samples[np.bincount(np.r_[first, second], minlength=len(samples)) > 0].reset_index(drop=True)
    if "fold" not in pairs and (folds := _drawn_folds(path, people, first, second, same, seed)) is not None:
        pairs["fold"] = pd.Categorical(folds + 1).rename_categories(str)
    if "fold" not in pairs or pairs["fold"].nunique() < 2:
        logger.info("%s does not make two folds, so nothing can be learnt from its pairs, not even a threshold", path)
        pairs["fold"] = ""
    leading = ["first", "second", "same", "fold"]
    pairs = in_order(pairs[[*leading, *pairs.columns.drop(leading).sort_values()]])
    return replace(dataset, samples=with_folds(samples, pairs), pairs=pairs)


def _drawn_folds(path: Path, people: pd.Series, first: Ints, second: Ints, same: Bools, seed: int) -> Ints | None:
    """Up to ten folds. People whom mismatched pairs tie together go into one, if even folds can be had that way."""
    person = pd.Index(shuffled(people.unique(), seed)).get_indexer(pd.Index(people))
    one, other = person[first], person[second]
    if (folds := _even_folds(linked_groups(one, other, int(person.max()) + 1)[one], same)) is not None:
        return folds
    # A mismatched pair goes with one of its two people; the parity spreads them evenly, in either order.
    if (
        folds := _even_folds(np.where((one + other) % 2, np.minimum(one, other), np.maximum(one, other)), same)
    ) is None:
        return None
    for fold in range(folds.max() + 1):
        tested = np.zeros(len(people), bool)
        tested[first[folds == fold]] = tested[second[folds == fold]] = True
        training = same[~tested[first] & ~tested[second]]
        if training.all() or not training.any():
            return None
    logger.warning("The mismatched pairs of %s tie its subjects together, so some subjects are in several folds.", path)
    return folds


def _even_folds(groups: Ints, same: Bools) -> Ints | None:
    """Each pair's fold, with groups whole, both kinds in every fold, and no fold over three times another's size."""
    sizes = np.bincount(groups)
    largest_first = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist()
    for count in range(min(FOLDS, len(largest_first)), 1, -1):
        loads, fold_of = [(0, fold) for fold in range(count)], np.zeros(len(sizes), dtype=int)
        for group in largest_first:
            load, fold = loads[0]
            heapq.heapreplace(loads, (load + int(sizes[group]), fold))
            fold_of[group] = fold
        folds = fold_of[groups]
        if len(np.unique(2 * folds + same)) == 2 * count and max(loads)[0] <= 3 * loads[0][0]:
            return folds
    return None
