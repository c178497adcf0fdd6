"""A list of pairs with its images: the exported packs, RFW, XQLFW, SLLFW and lists of one's own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from pifr.arrays import Ints
from pifr.benchmark.base import Reading, is_stand_in
from pifr.benchmark.crops import SetCrops, Size
from pifr.benchmark.image_pairs import ImagePairs
from pifr.datasets.own.pair_lists import read_pair_list
from pifr.datasets.typed_paths import as_on_disk, sample_ids
from pifr.errors import InputError, some_of
from pifr.io.clutter import is_clutter
from pifr.io.text_files import line_error

_LIST_NAME = re.compile(r".*(pair.*|_ann)\.(txt|csv|tsv)", re.IGNORECASE)
_OTHER_ENDINGS = (".png", ".jpg", ".jpeg", ".bmp")  # LFW's lines give no ending
_NAMES_TRIED = 5
_MOST_FOLDERS_TRIED = 200  # a folder with more has one for each person, and no set lies in those


@dataclass(kw_only=True, eq=False)
class PairList(ImagePairs):
    """`absent` says what is wrong with the images. Embeddings need none, so it is raised only when they are wanted."""

    absent: InputError | None

    def crops(self, size: Size) -> SetCrops:
        if self.absent:
            raise self.absent
        return super().crops(size)

    def copies(self) -> Ints:
        return super().copies() if self.absent else self._as_they_are.distinct.rows


def find(path: Path, is_named: bool) -> list[Path]:
    """Any file that the user names may be a list. In a folder, its name must say so."""
    if path.is_file():
        return [path] * (is_named or bool(_LIST_NAME.fullmatch(path.name)))
    folders = [own for own in (path, path / "txts", path / "test/txts") if own.name == "txts"]
    return sorted(found for own in folders for found in own.glob("*/*_pairs.txt") if not is_clutter(found.name))


def read(path: Path, name: str, reading: Reading) -> PairList:
    listed = read_pair_list(path)
    sides = listed[["first", "second"]].astype(str).to_numpy().ravel()
    places, typed = pd.factorize(sides)
    typed, absent = typed.tolist(), None
    try:
        root, ending = _images_place(path, name, typed, reading)
    except InputError as error:
        root, ending, absent = path.parent, None, error
    ids = _ids(root, typed, ending)
    if absent is None:
        on_disk = as_on_disk(root, ids)
        if missing := [place for place, found in enumerate(on_disk) if found is None]:
            others = f", and neither are {len(missing) - 1} more of its images" * (len(missing) > 1)
            line = listed.index[int(np.argmax(places == missing[0])) // 2]
            absent = line_error(path, line, f"{typed[missing[0]][:200]} is not in {root}{others}")
        ids = [found or own for found, own in zip(on_disk, ids, strict=True)]
    numbers, distinct = pd.factorize(np.array(ids, object))  # one file may be typed in several ways
    pairs = listed.assign(first=numbers[places[0::2]], second=numbers[places[1::2]])
    return PairList(
        name=name,
        root=root,
        ids=distinct.tolist(),
        stand_in=is_stand_in(root),
        pairs=pairs,
        subjects=_folders_as_people(distinct.tolist(), pairs),
        reading=reading,
        absent=absent,
    )


def _ids(root: Path, typed: list[str], ending: str | None) -> list[str]:
    ids = sample_ids(root.resolve(), typed)
    return ids if ending is None else [re.sub(r"(\.\w{3,4})?$", ending, name, count=1) for name in ids]


def _images_place(path: Path, name: str, typed: list[str], reading: Reading) -> tuple[Path, str | None]:
    """The folder that the list's paths start from, and the ending that its files have if it is not the listed one."""
    tried, given = typed[:: max(len(typed) // _NAMES_TRIED, 1)], reading.roots.get(name)
    title = re.sub("pairs?", "", path.stem.lower()).strip("_- ")
    for folders in _nearer_folders_first(given or path.parent, None if given else _rfw_images(path)):
        fitting: dict[Path, str | None] = {}
        for folder, ending in product(folders, (None, *_OTHER_ENDINGS)):
            if folder not in fitting and any(as_on_disk(folder, _ids(folder, tried, ending))):
                fitting[folder] = ending
        # XQLFW has LFW's names, so only a folder's own name can tell which set it holds.
        likely = [folder for folder in fitting if title and folder.name.lower().startswith(title)] or list(fitting)
        if len(likely) > 1:
            raise InputError(f"the images of {path} could be in {some_of(likely)}; say with --data {name}=FOLDER")
        if likely:
            return likely[0], fitting[likely[0]]
    where = f"in {given}" if given else f"beside it; name their folder with --data {name}=FOLDER"
    raise InputError(f"the images of {path}, such as {typed[0][:200]}, are not {where}")


def _nearer_folders_first(start: Path, usual: Path | None) -> Iterator[list[Path]]:
    yield [usual] if usual and usual.is_dir() else []
    folders = [start]
    for _ in range(2):
        yield folders
        levels = (sorted(inner for inner in own.glob("*/") if not is_clutter(inner.name)) for own in folders)
        folders = [inner for level in levels if len(level) <= _MOST_FOLDERS_TRIED for inner in level]
    yield folders


def _rfw_images(path: Path) -> Path:
    """RFW has `txts/GROUP/GROUP_pairs.txt` and `data/GROUP/`."""
    group = path.resolve().parent
    return group.parent.parent / "data" / group.name


def _folders_as_people(ids: list[str], pairs: pd.DataFrame) -> list[str] | None:
    """Each image's folder, if that agrees with every label."""
    folders = [PurePosixPath(name).parent.name for name in ids]
    numbers = pd.factorize(np.array(folders, object))[0]
    return folders if ((numbers[pairs["first"]] == numbers[pairs["second"]]) == pairs["same"]).all() else None
