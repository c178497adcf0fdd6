"""Reusing a whole table while none of its inputs has changed.

Reading every image and annotation again, only to find every fit in the cache, takes up to minutes. The file system
already knows whether a file was touched: its change time moves with every write, and no program can set it back. Any
doubt leads to the usual route, which goes by content.
"""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from pifr import artifacts
from pifr.datasets.dataset import Dataset
from pifr.datasets.listing import Listing
from pifr.errors import InputError
from pifr.experiment import cache
from pifr.experiment.plan import Plan
from pifr.experiment.protocol import Protocol
from pifr.experiment.result import Result
from pifr.landmarks.models import model_folders

# Some file systems round times to this, so a newer file could change again and keep its times.
_SETTLED_NANOSECONDS = 2_000_000_000
_OPTIONAL_LIBRARIES = ("dlib", "onnxruntime")

Stamp = tuple[int, int, int, int]  # change time, modification time, size and inode; all 0 where there is no file


@dataclass(frozen=True)
class Repeat:
    """`key` covers all that is known before any image is read. `places` hold the other inputs, apart from images.

    `started` is when the run began, in nanoseconds.
    """

    key: str
    places: list[Path]
    models: list[Path]
    started: int

    @classmethod
    def of(
        cls, protocol: Protocol, datasets: Mapping[str, Dataset], models: Path | None, started: int, *more: object
    ) -> Self | None:
        """None where a change could go unseen. On Windows, the change time is that of creation."""
        if os.name != "posix" or any(data.annotation and not data.annotation_places for data in datasets.values()):
            return None
        try:
            folders = model_folders(models)
        except InputError:
            return None
        named = [
            *protocol.annotations.values(),
            *protocol.embeddings.values(),
            *(experiment.only_subjects for experiment in protocol.experiments.values() if experiment.only_subjects),
            *(recipe.parameters["file"] for recipe in protocol.features.values() if "file" in recipe.parameters),
            *(spec.origin for spec in map(find_spec, _OPTIONAL_LIBRARIES) if spec and spec.origin),
            *(place for dataset in datasets.values() for place in dataset.annotation_places),
        ]
        places = [Path(str(name)).expanduser().absolute() for name in named]
        code = [sys.version, pd.__version__, *map(cache.code_version, cache.KINDS)]
        data = {name: _content(dataset) for name, dataset in datasets.items()}
        # As text, since the order of rows and columns counts.
        return cls(cache.fingerprint(code, repr(protocol), data, places, folders, *more), places, folders, started)

    def recall(self) -> Result | None:
        files = cache.load_entry(self._list_entry, _load_list)
        return None if files is None else cache.load_entry(self._result_entry(_stamps(files)), Result.load)

    def keep(self, result: Result, plan: Plan) -> None:
        """Only if no input has changed since shortly before the run began, so that it saw them as they are now."""
        with suppress(InputError, OSError):  # a folder that cannot be listed, or a full disk, must not lose the table
            files = list(self._inputs(plan))
            stamps = _stamps(files)
            if max(changed for changed, *_ in stamps) < self.started - _SETTLED_NANOSECONDS:
                result.save(self._result_entry(stamps))
                with artifacts.writing(self._list_entry, "inputs") as writer:
                    writer.add("files", np.frombuffer(os.fsencode("\0".join(files)), np.uint8))

    @property
    def _list_entry(self) -> Path:
        return cache.entry_path("fits", "inputs", self.key)

    def _result_entry(self, stamps: Sequence[Stamp]) -> Path:
        return cache.entry_path("fits", "table", self.key, hashlib.sha256(repr(stamps).encode()).hexdigest())

    def _inputs(self, plan: Plan) -> Iterator[str]:
        """A folder is among them too, as its change time tells of files that come and go."""
        used = plan.samples_of(plan.runnable)
        for name, dataset in plan.datasets.items():
            yield from dataset.subset(used.loc[used["dataset"] == name, "id"].tolist()).files()
        for place in self.places:
            yield from _all_but_images(Listing.of(place)) if place.is_dir() else [str(place)]
        for folder in self.models:
            yield from map(str, [folder, *folder.glob("*")])


def _content(dataset: Dataset) -> object:
    tables = [table for table in (dataset.samples, dataset.pairs) if table is not None]
    columns = [[key, table[key].tolist()] for table in tables for key in table.columns]
    return dataset.name, dataset.root.resolve(), dataset.stand_in, cache.fingerprint(columns)


def _all_but_images(listing: Listing) -> Iterable[str]:
    folders = listing.with_images([]).folders
    return (f"{listing.root}/{folder}{name}" for folder, names in folders.items() for name in ("", *names))


def _stamps(files: Iterable[str]) -> list[Stamp]:
    stamps = []
    for file in files:
        try:
            status = os.stat(file)  # noqa: PTH116
            stamps.append((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino))
        except OSError:
            stamps.append((0, 0, 0, 0))
    return stamps


def _load_list(path: Path) -> list[str]:
    return os.fsdecode(artifacts.read(path, "inputs")["files"].tobytes()).split("\0")
