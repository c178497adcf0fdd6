"""Celebrities in Frontal-Profile, with its ten folds of frontal-profile or of frontal-frontal pairs."""

from dataclasses import replace
from functools import partial
from itertools import dropwhile
from pathlib import Path

import pandas as pd

from pifr.datasets.dataset import Annotation, Dataset
from pifr.datasets.listing import Listing, child, refuse_copies, settle
from pifr.datasets.pairs import pair_table, with_folds
from pifr.datasets.readers.point_files import if_it_fits, points_on_lines
from pifr.errors import InputError
from pifr.io.numerals import to_count
from pifr.io.text_files import line_error, read_words

_POINTS = 30


def read_cfp(listing: Listing) -> Dataset:
    return _read(listing, "cfp", "FP")


def read_cfp_ff(listing: Listing) -> Dataset:
    return _read(listing, "cfp-ff", "FF")


def _read(listing: Listing, name: str, split: str) -> Dataset:
    """`split` is the owners' name for the pairs: the initials of their two images' poses."""
    images = listing.images(r"(?P<shot>\d+)")
    images = listing.with_folder_fields(images, r"(?P<subject>\d+)/(?P<pose>frontal|profile)")
    if images.empty:
        listing.refuse_as_empty("CFP", "Data/Images/001/frontal/01.jpg")
    images["key"] = images["subject"] + "/" + images["pose"] + "/" + images["shot"]
    refuse_copies(listing.root, images, ["key"])
    folder, samples = settle(listing.root, images, ["subject", "pose", "shot", "key"])
    ids = dict(zip(samples.pop("key").tolist(), samples["id"].tolist(), strict=True))
    pairs = _read_protocol(_protocol_folder(listing, folder), split, ids)

    fiducials = child(folder.parent, "Fiducials") or child(folder.parent, "Fiducial")
    dataset = Dataset(name, folder, with_folds(samples, pairs), pairs)
    if fiducials is None or folder.name.lower() != "images":
        return dataset
    return replace(dataset, annotation=partial(_fiducials, folder, fiducials))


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
    numbered = {name: _numbered_images(lists, name, ids) for name in dict.fromkeys(list_names)}
    first, second = (numbered[name] for name in list_names)
    prefix = f"split/{split.lower()}/"
    folds = sorted({name.split("/")[2] for name in files if name.startswith(prefix) and name.count("/") == 3})
    if not folds:
        raise InputError(f"{folder} has no folds; expected files such as Split/{split}/01/same.txt")

    rows: list[tuple[str, str, bool, str]] = []
    sizes = {}
    for fold in range(1, len(folds) + 1):
        for kind in ("same", "diff"):
            if (path := files.get(f"{prefix}{fold:02}/{kind}.txt")) is None:
                raise InputError(f"{folder} lacks Split/{split}/{fold:02}/{kind}.txt")
            lines = _numbered_lines(path)
            sizes[path] = len(lines)
            for line, words in lines:
                one, other = first.get(to_count(words[0])), second.get(to_count(words[-1]))
                if len(words) != 2 or one is None or other is None:
                    expected = "expected a number from {} and one from {}".format(*list_names)
                    raise line_error(path, line, f"{expected}, not {' '.join(words)[:60]!r}")
                rows.append((one, other, kind == "same", str(fold)))
    short, long = min(sizes, key=sizes.__getitem__), max(sizes, key=sizes.__getitem__)
    if sizes[short] != sizes[long]:
        raise InputError(f"{short} has {sizes[short]} pairs and {long} has {sizes[long]}; CFP's lists are all as long")
    return pair_table(rows)


def _numbered_images(lists: Listing, name: str, ids: dict[str, str]) -> dict[int | None, str]:
    if (path := lists.find(name)) is None:
        raise InputError(f"{lists.root} lacks {name}")
    numbered: dict[int | None, str] = {}
    for line, words in _numbered_lines(path):
        if (number := to_count(words[0])) is None or number in numbered:
            raise line_error(path, line, f"expected a number of its own for each image, not {words[0][:60]!r}")
        if (sample_id := ids.get(_key(words[-1]))) is None:
            raise line_error(path, line, f"{words[-1][:200]} is listed, but is not among the images")
        numbered[number] = sample_id
    return numbered


def _numbered_lines(path: Path) -> list[tuple[int, list[str]]]:
    """The lines from the first that starts with a number. Those above it are a title or header."""
    if lines := list(dropwhile(lambda entry: to_count(entry[1][0]) is None, read_words(path))):
        return lines
    raise InputError(f"{path} has no line that starts with a number")


def _fiducials(images: Path, fiducials: Path, sample_id: str) -> Annotation | None:
    path = fiducials / f"{sample_id.rpartition('.')[0]}.txt"
    if not path.is_file():
        return None
    points = points_on_lines(path, read_words(path))
    if len(points) != _POINTS:
        raise InputError(f"{path} has {len(points)} points, not {_POINTS}")
    return if_it_fits(Annotation(points - 1), f"{images}/{sample_id}")  # in MATLAB's text format, so counted from 1
