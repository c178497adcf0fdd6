"""Cross-Pose and Cross-Age LFW, which share one layout."""

from itertools import dropwhile
from pathlib import Path, PureWindowsPath

from pifr.datasets.dataset import Dataset
from pifr.datasets.lfw import NumberedImages
from pifr.datasets.listing import Listing
from pifr.datasets.numerals import to_count
from pifr.datasets.pairs import pair_table, with_folds
from pifr.datasets.text_files import line_error, read_words
from pifr.errors import InputError

_FOLDS = 10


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

    sides = []
    # A title or header has no file name, and so no underscore.
    for line, words in dropwhile(lambda entry: "_" not in entry[1][0], read_words(path)):
        if len(words) != 2 or (label := to_count(words[1])) is None:
            raise line_error(path, line, "expected a file name and a label")
        subject, _, number = PureWindowsPath(words[0]).stem.rpartition("_")
        sides.append((images.id_of(subject, number, path, line), label > 0, line))
    if len(sides) % 2:
        raise line_error(path, sides[-1][2], "the last pair has only one image")

    by_label: dict[bool, list[tuple[str, str]]] = {True: [], False: []}
    for (first, same, _), (second, also_same, line) in zip(sides[::2], sides[1::2], strict=True):
        if same != also_same:
            raise line_error(path, line, "the two lines of this pair disagree on whether it is matched")
        by_label[same].append((first, second))
    matched, mismatched = len(by_label[True]), len(by_label[False])
    if not matched or matched != mismatched or matched % _FOLDS:
        raise InputError(f"{path} has {matched} matched and {mismatched} mismatched pairs: not ten equal folds")

    # All matched pairs come first, so a fold takes a run of each kind.
    run = matched // _FOLDS
    pairs = pair_table(
        (first, second, same, str(fold + 1))
        for fold in range(_FOLDS)
        for same, listed in by_label.items()
        for first, second in listed[fold * run : (fold + 1) * run]
    )
    return Dataset(title.lower(), images.root, with_folds(images.samples, pairs), pairs)
