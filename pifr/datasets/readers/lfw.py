"""Labeled Faces in the Wild, with the folds and pairs of View 2."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import pandas as pd

from pifr.datasets.dataset import Dataset
from pifr.datasets.labels import folded
from pifr.datasets.listing import Listing, refuse_copies, settle
from pifr.datasets.pairs import pair_table, with_folds
from pifr.errors import InputError, some_of
from pifr.io.numerals import to_count
from pifr.io.text_files import line_error, read_words


class NumberedImages:
    """The images of one copy of LFW or a set made from it, which are named `<person>_<number>`."""

    def __init__(self, listing: Listing, title: str, example: str, digits: str) -> None:
        images = listing.images(rf"(?P<subject>.+)_(?P<number>\d{digits})")
        if images.empty:
            listing.refuse_as_empty(title, example)
        images = images.assign(pose="", number=images["number"].astype(int))
        self.root, table = settle(listing.root, images, ["subject", "pose", "number"])
        self.samples = table.drop(columns="number")
        keys = zip(table["subject"].tolist(), table["number"].tolist(), strict=True)
        self._ids: dict[tuple[str, int], str] = dict(zip(keys, table["id"].tolist(), strict=True))
        if len(self._ids) < len(images):
            places = zip(images["folder"].tolist(), images["subject"].tolist(), strict=True)
            copies = {f"/{folder}".removesuffix(f"{subject}/").strip("/") or "." for folder, subject in places}
            if len(copies) > 1:
                raise InputError(
                    f"{listing.root} holds several copies of {title} ({some_of(sorted(copies))}), which give different "
                    "results; name the folder of one"
                )
            refuse_copies(listing.root, images, ["subject", "number"])

    @cached_property
    def _ids_in_any_case(self) -> dict[tuple[str, int], str]:
        return {(folded(subject), number): sample_id for (subject, number), sample_id in self._ids.items()}

    def id_of(self, subject: str, number: str, path: Path, line: int) -> str:
        """The id of an image that this line of a list names."""
        if (count := to_count(number)) is None:
            raise line_error(path, line, f"{number[:60]!r} is not the number of an image")
        found = self._ids.get((subject, count)) or self._ids_in_any_case.get((folded(subject), count))
        if found is None:
            raise line_error(path, line, f"image {number} of {subject[:200]} is listed, but is not in {self.root}")
        return found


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
        samples = images.samples.assign(
            fold=[folds.get(folded(name), "") for name in images.samples["subject"].tolist()]
        )
    _refuse_shared_people(pairs_file, samples, pairs)
    return Dataset("lfw", images.root, samples, pairs)


def _under_header(path: Path, counts: int, expected: str) -> tuple[list[int], list[tuple[int, list[str]]]]:
    """The counts on the first line that has only counts, and the lines after it."""
    lines = read_words(path)
    for place, (_, words) in enumerate(lines):
        numbers = [number for number in map(to_count, words) if number is not None]
        if len(numbers) == len(words) == counts:
            return numbers, lines[place + 1 :]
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
        if len(words) != (2 if still_due else 1) or (count := to_count(words[-1])) is None:
            raise line_error(path, line, f"expected {'a name and a count' if still_due else 'the size of a fold'}")
        if still_due:
            for number in range(1, count + 1):
                images.id_of(words[0], str(number), path, line)
            yield folded(words[0]), str(fold)
            still_due -= 1
        else:
            fold, still_due = fold + 1, count
    if still_due or fold != folds:
        raise InputError(f"{path} ends in fold {fold}, but its header promises {folds} whole folds")


def _refuse_shared_people(path: Path, samples: pd.DataFrame, pairs: pd.DataFrame) -> None:
    """A person with images in one fold and pairs in another would be trained on and tested."""
    ids, people, folds = (samples[column].tolist() for column in ("id", "subject", "fold"))
    person_of, home = dict(zip(ids, people, strict=True)), dict(zip(people, folds, strict=True))
    for side in ("first", "second"):
        for image, fold in zip(pairs[side].tolist(), pairs["fold"].tolist(), strict=True):
            if home[person_of[image]] != fold:
                raise InputError(f"{path} has {person_of[image]} in fold {fold}, which is not that person's fold")
