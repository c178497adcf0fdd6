"""Paths as people type them in lists, which often come from another system than the files."""

import os
import posixpath
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from unicodedata import normalize

from pifr.datasets.labels import folded

_composed = partial(normalize, "NFC")


def sample_ids(root: Path, paths: Iterable[str]) -> list[str]:
    """One id for each file, however its path is typed: from the absolute `root`, with `/`."""
    start = root.as_posix().rstrip("/") + "/"

    @cache
    def from_root(folder: str) -> str:
        """Empty, or with a slash at its end."""
        path = posixpath.normpath(folder)
        if start[0] == "/" and path.startswith(("/", "..")):
            path = posixpath.relpath(posixpath.join(start, path), start)
        return "" if path == "." else f"{path}/".removeprefix(start)

    parts = (typed.replace("\\", "/").rpartition("/") for typed in paths)
    return [from_root(folder + slash) + name for folder, slash, name in parts]


def as_on_disk(root: Path, ids: Iterable[str]) -> list[str | None]:
    """Each file's id in the letter case and encoding of accents that the disk has, or None where there is no file."""

    @cache
    def names_in(folder: str) -> Callable[[str], str | None]:
        try:
            return _finder(os.listdir(folder))  # noqa: PTH208
        except OSError:
            return _finder([])

    def found(sample_id: str) -> str | None:
        # Plain strings, since a Path for each row would cost more than the look-up.
        if os.path.isfile(os.path.join(start, sample_id)):  # noqa: PTH113, PTH118
            return sample_id
        path = start
        for part in sample_id.split("/"):
            if (name := part if part == ".." else names_in(path)(part)) is None:
                return None
            path += f"{name}/"
        return path[len(start) : -1] if os.path.isfile(path[:-1]) else None  # noqa: PTH113

    start = f"{root}/"
    return list(map(found, ids))


def among(known: Sequence[str], ids: Iterable[str]) -> list[str | None]:
    """For each id, the known one that is the same, or else the only one that is the same when `folded`."""
    return list(map(_finder(known), ids))


def _finder(names: Sequence[str]) -> Callable[[str], str | None]:
    exact = set(names)

    @cache
    def by_key(key: Callable[[str], str]) -> dict[str, str | None]:
        """None stands for several names with one key."""
        spellings: dict[str, str | None] = {}
        for name, own in zip(names, map(key, names), strict=True):
            spellings[own] = None if own in spellings else name
        return spellings

    def find(name: str) -> str | None:
        return name if name in exact else by_key(_composed).get(_composed(name)) or by_key(folded).get(folded(name))

    return find
