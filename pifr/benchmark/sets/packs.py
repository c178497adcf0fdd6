"""insightface's packs, such as lfw.bin. An image's id is its place in the pack, from 0."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pifr.arrays import Ints
from pifr.benchmark.base import Reading, is_stand_in
from pifr.benchmark.crops import Encoded, SetCrops, Size
from pifr.benchmark.pairs import PairSet
from pifr.io.pack_files import PACK_SUFFIXES, read_pack


@dataclass(kw_only=True, eq=False)
class Pack(PairSet):
    encoded: Encoded

    def crops(self, size: Size) -> SetCrops:
        return self.encoded

    def copies(self) -> Ints:
        return self.encoded.distinct.rows


def find(path: Path, is_named: bool) -> list[Path]:
    is_archive = ".tar." in path.name.lower()
    return [path] * (path.suffix.lower() in PACK_SUFFIXES and not is_archive and path.is_file())


def read(path: Path, name: str, reading: Reading) -> Pack:
    images, same = read_pack(path)
    ids, first_copies = list(map(str, range(len(images)))), dict[bytes, bytes]()
    contents = np.array([first_copies.setdefault(image, image) for image in images], object)
    return Pack(
        name=name,
        root=path,
        ids=ids,
        stand_in=is_stand_in(path),
        pairs=pd.DataFrame({"first": range(0, len(ids), 2), "second": range(1, len(ids), 2), "same": same}),
        encoded=Encoded(np.array([f"image {place} of {path}" for place in ids], object), contents),
    )
