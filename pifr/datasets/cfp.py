"""Celebrities in Frontal-Profile, with its ten folds of frontal-profile or of frontal-frontal pairs."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from pifr.datasets.dataset import Annotation, Dataset
from pifr.datasets.listing import Listing, child, refuse_copies, settle
from pifr.datasets.marks import if_it_fits, numbers_on_line
from pifr.datasets.pairs import pair_table, with_folds
from pifr.datasets.text_tables import line_error, read_words
from pifr.errors import InputError

_POINTS = 30


def read_cfp(listing: Listing) -> Dataset:
    return _read(listing, "cfp", "FP")


def read_cfp_ff(listing: Listing) -> Dataset:
    return _read(listing, "cfp-ff", "FF")


def _read(listing: Listing, name: str, split: str) -> Dataset:
    """`split` is the owners' name for the pairs: the initials of their two images' poses."""
    images = listing.images(r"\d+")
    folders = listing.last_folders(images["folder"], 2)
    images = images.join(folders.str.extract(r"^(?P<subject>\d+)/(?P<pose>frontal|profile)$")).dropna()
    if images.empty:
        listing.refuse_as_empty("CFP", "Data/Images/001/frontal/01.jpg")
    images["key"] = images["id"].map(_key)
    images["shot"] = images["key"].str.rpartition("/")[2]
    refuse_copies(listing.root, images, ["key"])
    folder, samples = settle(listing.root, images, ["subject", "pose", "shot", "key"])
    ids = dict(zip(samples.pop("key"), samples["id"], strict=True))
    pairs = _read_protocol(_protocol_folder(listing, folder), split, ids)

    fiducials = child(folder.parent, "Fiducials") or child(folder.parent, "Fiducial")
    owners_images = fiducials and folder.name.lower() == "images"
    annotation = partial(_fiducials, folder, fiducials) if fiducials and owners_images else None
    return Dataset(name, folder, with_folds(samples, pairs), pairs, annotation)


def _key(path: str) -> str:
    """`001/frontal/01`, wherever the copy lies and whatever its format."""
    return "/".join(path.replace("\\", "/").lower().rpartition(".")[0].split("/")[-3:])


def _protocol_folder(listing: Listing, images: Path) -> Path:
    for parent in images.parents[:2]:
        if found := child(parent, "Protocol"):
            return found
    if found := listing.find("Pair_list_F.txt"):
        return found.parent
    raise InputError(f"CFP's Protocol folder is neither in {listing.root} nor beside its Data folder")


def _read_protocol(folder: Path, split: str, ids: dict[str, str]) -> pd.DataFrame:
    lists = Listing.of(folder)
    files = {path.lower(): folder / path for path in lists.ending_in(".txt")}
    list_names = [f"Pair_list_{pose}.txt" for pose in split]
    first, second = (_numbered_images(lists, name, ids) for name in list_names)
    prefix = f"split/{split.lower()}/"
    folds = sorted({name.split("/")[2] for name in files if name.startswith(prefix) and name.count("/") == 3})
    if not folds:
        raise InputError(f"{folder} has no folds; expected files such as Split/{split}/01/same.txt")

    def rows() -> Iterator[tuple[str, str, bool, str]]:
        for fold in range(1, len(folds) + 1):
            for kind in ("same", "diff"):
                if (path := files.get(f"{prefix}{fold:02}/{kind}.txt")) is None:
                    raise InputError(f"{folder} lacks Split/{split}/{fold:02}/{kind}.txt")
                for line, words in read_words(path):
                    if len(words) != 2 or words[0] not in first or words[1] not in second:
                        raise line_error(path, line, "expected a number from {} and one from {}".format(*list_names))
                    yield first[words[0]], second[words[1]], kind == "same", str(fold)

    return pair_table(rows())


def _numbered_images(lists: Listing, name: str, ids: dict[str, str]) -> dict[str, str]:
    if (path := lists.find(name)) is None:
        raise InputError(f"{lists.root} lacks {name}")
    numbered = {}
    for line, words in read_words(path):
        if _key(words[-1]) not in ids:
            raise line_error(path, line, f"{words[-1]} is listed, but is not among the images")
        numbered[words[0]] = ids[_key(words[-1])]
    return numbered


def _fiducials(images: Path, fiducials: Path, sample_id: str) -> Annotation | None:
    path = (fiducials / sample_id).with_suffix(".txt")
    if not path.is_file():
        return None
    points = np.array([numbers_on_line(path, line, words, 2) for line, words in read_words(path)])
    if len(points) != _POINTS:
        raise InputError(f"{path} has {len(points)} points, not {_POINTS}")
    return if_it_fits(Annotation(points - 1), images / sample_id)  # in MATLAB's text format, so counted from 1
