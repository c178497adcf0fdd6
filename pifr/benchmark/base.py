"""What every kind of set has to provide."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from pifr.arrays import Array, Floats
from pifr.benchmark.crops import SetCrops, Size
from pifr.datasets.dataset import STAND_IN_MARKER
from pifr.landmarks.stage import FaceSources
from pifr.tasks.set_test import Embeddings, SetTest


@dataclass(frozen=True)
class Reading:
    """What the user has said about the sets.

    `roots` has the folders of their images, by name. `frame` overrides the guess whether listed images are crops or
    photographs. `known_ids` are those of each table of embeddings, which stand for images that have to be
    listed and are not there.
    """

    roots: Mapping[str, Path] = field(default_factory=dict)
    frame: Literal["whole", "five-point"] | None = None
    sources: FaceSources = field(default_factory=lambda: FaceSources(use="detector"))
    known_ids: Sequence[Sequence[str]] = ()
    uses_cache: bool = True


@dataclass(kw_only=True, eq=False)
class BenchmarkSet(ABC):
    """Images, and the tests that are made of them. Reading one decodes no image, and needs none to be there.

    `ids` name the images from `root`, which is a folder or a pack.
    """

    name: str
    root: Path
    ids: list[str]
    stand_in: bool

    @abstractmethod
    def crops(self, size: Size) -> SetCrops:
        """One for each id, for a model of this size. The same object each time, as it remembers its repeats."""

    @abstractmethod
    def tests(self, metric_kinds: Collection[str]) -> list[SetTest]:
        """The set's usual test, and any other that these kinds of metric need."""

    def items(self, embeddings: Embeddings) -> Embeddings:
        """What its tests compare, given the embeddings of its images."""
        return embeddings

    def item_yaws(self, yaws: Floats) -> Floats:
        return yaws

    def remarks(self, with_images: bool) -> list[str]:
        """What a reader must know about how the set was used."""
        return []

    def files(self) -> Array:
        return np.array([f"{self.root.absolute()}{os.sep}{name}" for name in self.ids], object)

    def image_table(self, subjects: object = "") -> pd.DataFrame:
        return pd.DataFrame({"dataset": self.name, "id": self.ids, "subject": subjects, "item": range(len(self.ids))})


def is_stand_in(path: Path) -> bool:
    """Whether it lies in a tree that is marked as generated."""
    return any((folder / STAND_IN_MARKER).exists() for folder in (path, *path.resolve().parents))
