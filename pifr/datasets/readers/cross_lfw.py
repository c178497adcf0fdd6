"""Cross-Pose and Cross-Age LFW, which share one layout."""

from pathlib import Path, PureWindowsPath

from pifr.datasets.dataset import Dataset
from pifr.datasets.listing import Listing
from pifr.datasets.own.pair_lists import read_pair_list
from pifr.datasets.pairs import in_order, with_folds
from pifr.datasets.readers.lfw import NumberedImages
from pifr.errors import InputError


def read_cplfw(listing: Listing) -> Dataset:
    return _read("CPLFW", listing)


def read_calfw(listing: Listing) -> Dataset:
    return _read("CALFW", listing)


def _read(title: str, listing: Listing) -> Dataset:
    images = NumberedImages(listing, title, "images/Aaron_Peirsol_1.jpg", digits="{1,4}")
    name = f"pairs_{title}.txt"
    # CALFW's images can lie two folders below its list.
    path = listing.find(name) or next(filter(Path.is_file, (up / name for up in listing.root.parents[:3])), None)
    if path is None:
        raise InputError(f"{name} is neither in {listing.root} nor beside it")

    listed = read_pair_list(path)

    def id_of(typed: str, line: int) -> str:
        subject, _, number = PureWindowsPath(typed).stem.rpartition("_")
        return images.id_of(subject, number, path, line)

    ids = {side: list(map(id_of, listed[side].tolist(), listed.index, strict=True)) for side in ("first", "second")}
    if "fold" not in listed:
        matched = listed["same"].sum()
        raise InputError(
            f"{path} has {matched} matched and {len(listed) - matched} mismatched pairs: not ten equal folds"
        )
    pairs = in_order(listed.assign(**ids))
    return Dataset(title.lower(), images.root, with_folds(images.samples, pairs), pairs)
