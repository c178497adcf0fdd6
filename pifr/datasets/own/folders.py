"""A user's own images, labelled by the folders they lie in or by a pattern of their names."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import pandas as pd

from pifr.datasets.dataset import Dataset
from pifr.datasets.labels import composed, unified_poses
from pifr.datasets.listing import Listing, by_id
from pifr.datasets.own.manifest import SPLITS
from pifr.datasets.own.name_patterns import AmbiguousNameError, NamePattern
from pifr.datasets.stand_ins import mark_stand_in
from pifr.errors import InputError, some_of

logger = logging.getLogger(__name__)

_SPLIT_FOLDERS = {*SPLITS, "test", "val", "valid", "validation"}
_LAST_WORD = re.compile(r"(?P<start>.+)(?P<ending>[-_. ][^\W\d_]+)")
_DERIVED = re.compile(r"[-_. ](?:mask|map|seg|depth|label|thumb|thumbnail)\.\w+$", re.IGNORECASE)


def read_subject_folders(listing: Listing, needs_subjects: bool = True) -> Dataset:
    """Images at `subject/image` or at `subject/pose/image`.

    Without `needs_subjects` they may lie in any other way, and their subjects are then empty.
    """
    images = _all_images(listing)
    try:
        return _dataset(listing, _labelled_by_folders(listing.root, images))
    except InputError:
        if needs_subjects:
            raise
        return _dataset(listing, images[["id"]].assign(subject=""))


def _labelled_by_folders(root: Path, images: pd.DataFrame) -> pd.DataFrame:
    codes, folders = pd.factorize(images["folder"])
    parts = pd.Series([folder.split("/") for folder in folders.tolist()])  # each ends in an empty name
    if (misplaced := ~parts.map(len).isin([2, 3]).to_numpy()[codes]).any():
        raise InputError(
            f"{root / images['id'][misplaced].min()} is not at SUBJECT/IMAGE or SUBJECT/POSE/IMAGE; "
            "describe your layout with --pattern, or leave the file out with --exclude"
        )
    subjects = parts.str[0]
    if subjects.nunique() < 2 or subjects.str.lower().isin(_SPLIT_FOLDERS).all():
        raise InputError(
            f"the folders in {root} ({some_of(sorted(set(subjects)))}) do not look like one for each subject; "
            "name the folder that holds those, or give a pattern such as '{split}/{subject}/{}'"
        )
    labels = pd.DataFrame({"subject": subjects, "pose": parts.str[1]}, dtype=str)
    return labels.take(codes).reset_index(drop=True).assign(id=images["id"])


def read_pattern(listing: Listing, pattern: str) -> Dataset:
    """Images whose path ends as `pattern` does, with its fields as columns. See `NamePattern`."""
    cutter, root, ids = NamePattern(pattern), listing.root, _all_images(listing)["id"].tolist()
    rows, misfits, ambiguous = [], [], {}
    for sample_id in ids:
        try:
            rows.append(row := cutter.fields(sample_id))
            misfits += [sample_id] * (row is None)
        except AmbiguousNameError as error:
            ambiguous[sample_id] = error
    if misfits:
        advice = _exclusion_advice(misfits, ids) or "change the pattern, or leave them out with --exclude"
        raise InputError(
            f"{len(misfits)} of {len(ids)} images in {root} do not fit {pattern!r}: "
            f"{some_of(sorted(misfits), 3)}; {advice}"
        )
    if ambiguous:
        advice = _exclusion_advice(ambiguous, ids) or (
            "if this is no photograph of a subject, leave it out with --exclude; "
            "else put + in the field that may hold the separator, as in {subject+} or {+}"
        )
        raise InputError(f"{ambiguous[min(ambiguous)]}; {advice}")
    samples = pd.DataFrame(rows, dtype=str).assign(id=ids)
    if "split" in samples:
        samples["split"] = samples["split"].str.lower()
        if (unknown := ~samples["split"].isin(SPLITS)).any():
            raise InputError(f"the split of {root / samples['id'][unknown].min()} is not one of {', '.join(SPLITS)}")
    return _dataset(listing, samples)


def _all_images(listing: Listing) -> pd.DataFrame:
    root, images = listing.root, listing.images("(?s:.+)")
    if unreadable := sorted(listing.ending_in(".heic", ".heif")):
        raise InputError(
            f"{root} holds images in a format that pifr cannot read; convert {some_of(unreadable, 3)} to JPEG, "
            "or leave them out with --exclude"
        )
    by_ending = defaultdict(list)
    for path in sorted(set(listing.files()).difference(images["id"].tolist())):
        by_ending[PurePosixPath(path).suffix.lower() or "with no ending"].append(path)
    if by_ending:
        kinds = (f"{len(paths)} {ending} ({some_of(paths, 2)})" for ending, paths in sorted(by_ending.items()))
        logger.warning("left out the files that pifr does not read as images: %s", some_of(kinds, 8))
    if images.empty:
        listing.refuse_as_empty("PNG, JPEG or other", "alice/1.jpg")
    return images


def _dataset(listing: Listing, samples: pd.DataFrame) -> Dataset:
    ids = samples["id"].tolist()
    if (derived := list(filter(_DERIVED.search, ids))) and (advice := _exclusion_advice(derived, ids)):
        logger.warning("%s", advice)
    poses = unified_poses(samples["pose"]) if "pose" in samples else ""
    samples = samples.assign(subject=composed(samples["subject"]), pose=poses)
    first = ["id", "subject", "pose"]
    return mark_stand_in(Dataset("folder", listing.root, by_id(samples[[*first, *samples.columns.drop(first)]])))


def _companions(suspects: Iterable[str], ids: Iterable[str]) -> tuple[str, list[str]]:
    """The commonest ending by which suspects' names go on from another image's, as in `1_mask.png`, and those files."""
    stems = {_stem(sample_id) for sample_id in ids}
    by_ending = defaultdict(list)
    for sample_id in suspects:
        if (name := _LAST_WORD.fullmatch(_stem(sample_id))) and name["start"] in stems:
            by_ending[name["ending"]].append(sample_id)
    return max(by_ending.items(), key=lambda entry: len(entry[1]), default=("", []))


def _stem(sample_id: str) -> str:
    return sample_id.rpartition("/")[2].rpartition(".")[0]


def _exclusion_advice(suspects: Iterable[str], ids: Iterable[str]) -> str:
    ending, files = _companions(suspects, ids)
    return (
        f"{min(files)} seems to accompany a photograph; leave such files out with --exclude '*{ending}.*'"
        if files
        else ""
    )
