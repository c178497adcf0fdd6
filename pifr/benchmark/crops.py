"""The face crops of a set. They are cut a batch at a time, wherever the model runs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from pifr.arrays import Array, Floats, Ints, Pixels
from pifr.images import decode, digest, digest_files, load_image, resize
from pifr.landmarks.alignment import five_point_alignment, warp_bilinear
from pifr.landmarks.faces import Faces

Size = tuple[int, int]  # width and height
Rows = slice | Ints


class Crops(ABC):
    @abstractmethod
    def __getitem__(self, rows: Rows) -> Self:
        """Some of the crops, in a form that is small enough to send to another machine."""

    @abstractmethod
    def cut(self, size: Size) -> Pixels:
        """(n, height, width, 3) in RGB."""


class SetCrops(Crops):
    """All of a set's crops, from its image files. It has `faces` if pifr had to find them."""

    faces: Faces | None = None

    @abstractmethod
    def digests(self) -> list[str]:
        """Of each crop's image file."""

    def keys(self, digests: list[str]) -> list[str]:
        """Crops with the same key have the same pixels."""
        return digests

    @cached_property
    def distinct(self) -> Distinct:
        digests = self.digests()
        keys = self.keys(digests)
        rows = pd.factorize(np.array(keys, object))[0]
        firsts = np.unique(rows, return_index=True)[1]
        return Distinct(self[firsts], firsts, rows, *(digest("".join(own).encode()) for own in (digests, keys)))


@dataclass(frozen=True)
class Distinct:
    """A set's crops without repeats. Crop i of the set is `rows[i]` here, and crop j here is the set's `firsts[j]`."""

    crops: Crops
    firsts: Ints
    rows: Ints
    images_hash: str
    crops_hash: str  # which also covers how the images are aligned


@dataclass(frozen=True)
class Encoded(SetCrops):
    """Aligned crops as the bytes of image files. `names` are for errors."""

    names: Array
    contents: Array

    def __getitem__(self, rows: Rows) -> Self:
        return type(self)(self.names[rows], self.contents[rows])

    def cut(self, size: Size) -> Pixels:
        images = (decode(content, name, colour=True) for content, name in zip(self.contents, self.names, strict=True))
        return np.array([_scaled(image, size) for image in images])

    def digests(self) -> list[str]:
        return list(map(digest, self.contents))


@dataclass(frozen=True)
class Files(SetCrops):
    """Image files, which are aligned by their five `points` if there are any, and are otherwise crops already."""

    files: Array
    points: Floats | None = None
    faces: Faces | None = None

    def __getitem__(self, rows: Rows) -> Self:
        return type(self)(self.files[rows], None if self.points is None else self.points[rows])

    def cut(self, size: Size) -> Pixels:
        images = (load_image(file, colour=True) for file in self.files)
        if self.points is None:
            return np.array([_scaled(image, size) for image in images])
        alignments = five_point_alignment(self.points, size)
        return np.array([warp_bilinear(image, matrix, size) for image, matrix in zip(images, alignments, strict=True)])

    def digests(self) -> list[str]:
        return digest_files(self.files.tolist()).tolist()

    def keys(self, digests: list[str]) -> list[str]:
        if self.points is None:
            return digests
        return [digest(own.encode() + points.tobytes()) for own, points in zip(digests, self.points, strict=True)]


@dataclass(frozen=True)
class Decoded(Crops):
    """Crops that have been cut for one size, and are kept to be used again."""

    pixels: Pixels

    def __getitem__(self, rows: Rows) -> Self:
        return type(self)(self.pixels[rows])

    def cut(self, size: Size) -> Pixels:
        return self.pixels


def _scaled(crop: Pixels, size: Size) -> Pixels:
    """A narrow frame, such as SphereFace's 96 x 112, is the middle of the square one."""
    width, height = size
    if crop.shape[0] == crop.shape[1] and width < height:
        return resize(crop, (height, height))[:, (height - width) // 2 :][:, :width]
    return resize(crop, size)
