"""Every kind of set, and which sets a user's paths and names stand for."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from pifr.benchmark.base import BenchmarkSet, Reading
from pifr.benchmark.sets import ijb, named, packs, pair_lists, tinyface
from pifr.errors import InputError
from pifr.io.clutter import is_clutter
from pifr.protocol.schema import AVERAGE

KINDS = (packs, ijb, tinyface, pair_lists)  # the first that finds a set at a path has it


class Found(NamedTuple):
    path: Path
    read: Callable[[Path, str, Reading], BenchmarkSet]


def find_sets(given: Sequence[str | os.PathLike[str]]) -> dict[str, Found]:
    """By name: a file's stem or a folder's name, or the whole path where two would have the same."""
    every = {found.path.resolve(): found for typed in given for found in _sets_meant_by(typed)}
    if not every:
        raise InputError("name at least one set")
    names = [Path(os.path.abspath(one.path)).name if one.path.is_dir() else one.path.stem for one in every.values()]  # noqa: PTH100
    uses = Counter([*names, AVERAGE])
    return {name if uses[name] == 1 else str(one.path): one for name, one in zip(names, every.values(), strict=True)}


def _sets_meant_by(typed: str | os.PathLike[str]) -> list[Found]:
    path = Path(typed).expanduser()
    if named.is_dataset(path):
        return [Found(path, named.read)]
    found = _sets_at(path, is_named=True)
    if not path.exists():
        raise InputError(f"{typed} is not a file, a folder or the name of a known dataset")
    if not found and path.is_dir():
        found = [one for inner in sorted(path.iterdir()) if not is_clutter(inner.name) for one in _sets_at(inner)]
    if not found:
        raise InputError(
            f"{typed} holds no pack (.bin or .xz), pair list, IJB or TinyFace; give a list of its pairs, or "
            f"test a folder for each person with `pifr run {typed} --extractor MODEL`"
        )
    return found


def _sets_at(path: Path, is_named: bool = False) -> list[Found]:
    found = ([Found(own, kind.read) for own in kind.find(path, is_named)] for kind in KINDS)
    return next(filter(None, found), [])
