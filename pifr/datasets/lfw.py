"""Labeled Faces in the Wild, with the folds and pairs of View 2."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from pifr.datasets.dataset import Dataset
from pifr.datasets.listing import Listing, refuse_copies, settle
from pifr.datasets.pairs import pair_table, with_folds
from pifr.datasets.text_tables import line_error, read_words
from pifr.errors import InputError, some_of


class NumberedImages:
    """The images of one copy of LFW or a set made from it, which are named `<person>_<number>`."""

    def __init__(self, listing: Listing, title: str, example: str, digits: str) -> None:
        images = listing.images(rf"(?P<subject>.+)_(?P<number>\d{digits})")
        if images.empty:
            listing.refuse_as_empty(title, example)
        copies = {
            f"/{folder}".removesuffix(f"{subject}/").strip("/") or "."
            for folder, subject in zip(images["folder"].tolist(), images["subject"].tolist(), strict=True)
        }
        if len(copies) > 1 and images.duplicated(["subject", "number"]).any():
            raise InputError(
                f"{listing.root} holds several copies of {title} ({some_of(sorted(copies))}), which give different "
                "results; name the folder of one"
            )
        images = images.assign(pose="", number=images["number"].astype(int))
        refuse_copies(listing.root, images, ["subject", "number"])
        self.root, table = settle(listing.root, images, ["subject", "pose", "number"])
        self.samples = table.drop(columns="number")
        keys = zip(table["subject"].tolist(), table["number"].tolist(), strict=True)
        self._ids: dict[tuple[str, int], str] = dict(zip(keys, table["id"].tolist(), strict=True))

    def id_of(self, subject: str, number: str, path: Path, line: int) -> str:
        """The id of an image that this line of a list names."""
        if not _is_count(number):
            raise line_error(path, line, f"{number!r} is not the number of an image")
        if (subject, int(number)) not in self._ids:
            raise line_error(path, line, f"image {number} of {subject} is listed, but is not in {self.root}")
        return self._ids[subject, int(number)]


def read_lfw(listing: Listing) -> Dataset:
    images = NumberedImages(listing, "LFW", "lfw/Aaron_Peirsol/Aaron_Peirsol_0001.jpg", digits="{4}")
    pairs_file, people_file = listing.find("pairs.txt"), listing.find("people.txt")
    if pairs_file is None:
        raise InputError(
            f"LFW's pairs.txt is neither in {listing.root} nor beside it; `pifr fetch lfw` brings images and lists"
        )
    pairs = pair_table(_read_pairs(pairs_file, images))
    if people_file is None:
        samples = with_folds(images.samples, pairs)
    else:
        folds = dict(_read_people(people_file, images))
        samples = images.samples.assign(fold=images.samples["subject"].map(folds).fillna("").astype(str))
    _refuse_shared_people(pairs_file, samples, pairs)
    return Dataset("lfw", images.root, samples, pairs)


def _is_count(word: str) -> bool:
    return word.isdecimal() and len(word) < 10


def _under_header(path: Path, counts: int, expected: str) -> tuple[list[int], list[tuple[int, list[str]]]]:
    """The counts on the first line that has only counts, and the lines after it."""
    lines = read_words(path)
    for place, (_, words) in enumerate(lines):
        if len(words) == counts and all(map(_is_count, words)):
            return [int(word) for word in words], lines[place + 1 :]
    raise InputError(f"{path} is not a View 2 list, which starts with {expected}")


def _read_pairs(path: Path, images: NumberedImages) -> Iterator[tuple[str, str, bool, str]]:
    (folds, half), lines = _under_header(path, 2, "the number of folds and of matched pairs in each, such as '10 300'")
    if not lines or len(lines) != folds * 2 * half:
        raise InputError(f"{path} has {len(lines)} pairs, but its header promises {folds} folds of {2 * half}")
    for place, (line, words) in enumerate(lines):
        fold, within = divmod(place, 2 * half)
        same = within < half
        if len(words) != (3 if same else 4):
            raise line_error(path, line, f"expected {'name, number, number' if same else 'two names with numbers'}")
        first = images.id_of(words[0], words[1], path, line)
        yield first, images.id_of(words[0 if same else 2], words[-1], path, line), same, str(fold + 1)


def _read_people(path: Path, images: NumberedImages) -> Iterator[tuple[str, str]]:
    """Each person's fold."""
    (folds,), lines = _under_header(path, 1, "the number of folds")
    fold, still_due = 0, 0
    for line, words in lines:
        if len(words) != (2 if still_due else 1) or not _is_count(words[-1]):
            raise line_error(path, line, f"expected {'a name and a count' if still_due else 'the size of a fold'}")
        if still_due:
            for number in range(1, int(words[1]) + 1):
                images.id_of(words[0], str(number), path, line)
            yield words[0], str(fold)
            still_due -= 1
        else:
            fold, still_due = fold + 1, int(words[0])
    if still_due or fold != folds:
        raise InputError(f"{path} ends in fold {fold}, but its header promises {folds} whole folds")


def _refuse_shared_people(path: Path, samples: pd.DataFrame, pairs: pd.DataFrame) -> None:
    """A person with images in one fold and pairs in another would be trained on and tested."""
    people = samples.set_index("id")
    home = people.groupby("subject")["fold"].transform("first")
    for side in ("first", "second"):
        if (strays := pairs[side].map(home) != pairs["fold"]).any():
            image, fold = pairs.loc[strays, [side, "fold"]].iloc[0]
            raise InputError(f"{path} has {people['subject'][image]} in fold {fold}, which is not that person's fold")
