"""Finding a dataset's files by name. Nothing here opens an image."""

import os
import posixpath
import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import Path
from typing import NoReturn, Self

import pandas as pd

from pifr.datasets.exclusion import excluded
from pifr.errors import InputError
from pifr.io.clutter import is_clutter, leads_to_clutter
from pifr.io.image_formats import IMAGE_SUFFIX

_IMAGE = re.compile(f"{IMAGE_SUFFIX}$", re.IGNORECASE)
MAX_LINKS_TO_A_FOLDER = 100


@dataclass(frozen=True)
class Listing:
    """The file names in each folder under `root`. Folders are relative, and end in `/` unless they are the root."""

    root: Path
    folders: dict[str, list[str]]

    @classmethod
    def of(cls, root: Path) -> Self:
        """Follows links, except those that lead back to a folder above them."""
        root = Path(os.path.abspath(root))  # noqa: PTH100  (resolving would lose what lies beside a linked folder)
        folders: dict[str, list[str]] = {}
        pending: list[tuple[str, tuple[str, ...]]] = [("", (os.path.realpath(root),))]
        entered: Counter[str] = Counter()
        while pending:
            folder, trail = pending.pop()
            names = folders[folder] = []
            try:
                with os.scandir(trail[-1]) as entries:
                    for entry in entries:
                        if is_clutter(entry.name):
                            continue
                        if not entry.is_dir():
                            names.append(entry.name)
                        elif not entry.is_symlink():
                            pending.append((f"{folder}{entry.name}/", (*trail, entry.path)))
                        elif not _leads_back(target := os.path.realpath(entry.path), trail):
                            pending.append((f"{folder}{entry.name}/", (*trail, target)))
                            entered[target] += 1
                            if entered[target] > MAX_LINKS_TO_A_FOLDER:  # links to links multiply
                                raise InputError(
                                    f"{root} is over the limit of {MAX_LINKS_TO_A_FOLDER} ways by links to {target}"
                                )
            except OSError as error:
                if folder != "lost+found/":
                    raise InputError(f"cannot list {root / folder}: {error.strerror}") from error
        return cls(root, folders)

    def with_images(self, ids: Sequence[str]) -> Self:
        """As if these were the images, for features that were made elsewhere. Lists and other files stay."""
        folders = {
            folder: [name for name in names if not _IMAGE.search(name)] for folder, names in self.folders.items()
        }
        for sample_id in filterfalse(leads_to_clutter, dict.fromkeys(ids)):
            folder, slash, name = sample_id.rpartition("/")
            folders.setdefault(folder + slash, []).append(name)
        return replace(self, folders=folders)

    def without(self, globs: Sequence[str]) -> Self:
        """Without the files that are `excluded`."""
        if not globs:
            return self
        gone = excluded(self.root, self.files(), globs)
        kept = {folder: [name for name in names if folder + name not in gone] for folder, names in self.folders.items()}
        return replace(self, folders=kept)

    def files(self) -> list[str]:
        return [folder + name for folder, names in self.folders.items() for name in names]

    @property
    def has_images(self) -> bool:
        return any(_IMAGE.search(name) for names in self.folders.values() for name in names)

    def images(self, stem: str) -> pd.DataFrame:
        """The images whose name, in any case, fits the regular expression: `id`, `folder` and its named groups."""
        pattern = re.compile(f"(?:{stem}){IMAGE_SUFFIX}", re.IGNORECASE)
        # Interned, since a few hundred values recur in Multi-PIE's millions of cells.
        rows = [
            (folder + match.string, folder, *map(sys.intern, match.groups("")))
            for folder, names in self.folders.items()
            for match in map(pattern.fullmatch, names)
            if match
        ]
        return pd.DataFrame(rows, columns=["id", "folder", *pattern.groupindex], dtype=str)

    def ending_in(self, *endings: str) -> list[str]:
        """The files whose name has one of these lower-case endings, in any case."""
        return [
            folder + name for folder, names in self.folders.items() for name in names if name.lower().endswith(endings)
        ]

    def last_folders(self, folders: pd.Series, count: int = 1) -> pd.Series:
        """The last names of each folder's path in lower case. They reach above the root where that is the folder."""
        root = self.root.as_posix()
        ends = {one: "/".join(f"{root}/{one}".lower().split("/")[-count - 1 : -1]) for one in folders.unique()}
        return folders.map(ends).astype(str)

    def with_folder_fields(self, images: pd.DataFrame, two_folders: str) -> pd.DataFrame:
        """The images whose last two folders fit the lower-case regular expression, with its named groups."""
        folders = images["folder"].drop_duplicates()
        fields = self.last_folders(folders, 2).str.extract(f"^{two_folders}$").assign(folder=folders)
        return images.merge(fields.dropna(), on="folder")

    def find(self, name: str) -> Path | None:
        """The topmost file of this name, in any case, under the root or else beside it."""
        found = [path for path in self.ending_in(name.lower()) if posixpath.basename(path).lower() == name.lower()]
        if found:
            return self.root / min(found, key=lambda path: (path.count("/"), path))
        return child(self.root.parent, name) or child(self.root.resolve().parent, name)

    def refuse_as_empty(self, title: str, example: str) -> NoReturn:
        raise InputError(f"{self.root} holds no {title} images; expected files such as {example}")


def _leads_back(target: str, trail: tuple[str, ...]) -> bool:
    return any(Path(folder).is_relative_to(target) for folder in trail)


def child(folder: Path, name: str) -> Path | None:
    """What the folder holds under this name, in any case."""
    try:
        return min((path for path in folder.iterdir() if path.name.lower() == name.lower()), default=None)
    except OSError:
        return None


def refuse_copies(root: Path, images: pd.DataFrame, key: Sequence[str]) -> None:
    """Raise where two files agree in every `key` column, and so claim to be one image."""
    copies = images[images.duplicated(list(key), keep=False)]
    if len(copies):
        first, second = copies.sort_values([*key, "id"])["id"][:2]
        raise InputError(
            f"{root} holds two files for one image, {first} and {second}; name the folder of the copy to use"
        )


def settle(root: Path, images: pd.DataFrame, columns: Sequence[str]) -> tuple[Path, pd.DataFrame]:
    """The deepest folder that holds every image, and the sample table with ids from there.

    So the ids are the same whether the user names that folder or one above it.
    """
    samples = by_id(images[["id", *columns]])
    if shared := posixpath.commonpath([posixpath.dirname(path) for path in samples["id"].iloc[[0, -1]]]):
        samples["id"] = samples["id"].str[len(shared) + 1 :]
    return root / shared, samples


def by_id(samples: pd.DataFrame) -> pd.DataFrame:
    ids = samples["id"].tolist()
    return samples.take(sorted(range(len(ids)), key=ids.__getitem__)).reset_index(drop=True)
