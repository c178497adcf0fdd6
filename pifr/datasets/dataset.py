"""What every reader returns."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from pifr.arrays import Floats
from pifr.datasets.exclusion import excluded
from pifr.errors import InputError
from pifr.io.artifacts import Artifact, Writer

STAND_IN_MARKER = "pifr-stand-in.txt"


@dataclass(frozen=True)
class Annotation:
    """What a dataset's owners or a user marked on one image, in pixels counted from 0.

    `points` is (n, 2) as x, y, and its length names the scheme. `box` is left, top, right, bottom.
    """

    points: Floats | None = None
    box: Floats | None = None


@dataclass(frozen=True)
class Dataset:
    """A list of images and what is known about them. Making one decodes no image.

    `samples` has one row per image, sorted by id, and only text: `id` (the path from `root`, with `/`), `subject`,
    `pose` (see `pifr.poses`), and whatever else the dataset knows. `pairs`, for verification, has the ids `first` and
    `second`, the boolean `same`, and `fold` as text, which may be categories; the samples then have a `fold` too.
    `annotation` looks up a sample id, and is not kept in artifacts. A `stand_in` only imitates the dataset whose name
    it bears.
    """

    name: str
    root: Path
    samples: pd.DataFrame
    pairs: pd.DataFrame | None = None
    annotation: Callable[[str], Annotation | None] | None = None
    stand_in: bool = False

    @property
    def label(self) -> str:
        """For messages. A user's own data are named only by their kind."""
        return {"folder": "the folder", "manifest": "the manifest", "images": "the input"}.get(self.name, self.name)

    def paths(self) -> list[Path]:
        return [self.root / sample_id for sample_id in self.samples["id"].tolist()]

    def files(self) -> list[str]:
        """The absolute `paths` as plain text, which is several times as quick to make."""
        root = str(self.root.absolute())
        return [os.path.join(root, sample_id) for sample_id in self.samples["id"].tolist()]  # noqa: PTH118

    def subset(self, ids: Iterable[str]) -> Self:
        """Only these samples. The pairs stay whole, so that one with a missing image is noticed."""
        return replace(self, samples=self.samples[self.samples["id"].isin(set(ids))].reset_index(drop=True))

    def without(self, globs: Sequence[str]) -> Self:
        """Without the samples that are `excluded`."""
        ids = self.samples["id"].tolist() if globs else []
        if not (gone := excluded(self.root, ids, globs)):
            return self
        if len(gone) == len(ids):
            raise InputError(f"excluding {', '.join(globs)} leaves no image")
        return self.subset(set(ids) - gone)

    def store(self, writer: Writer) -> None:
        writer.metadata["dataset"] = {"name": self.name, "root": str(self.root.resolve()), "stand_in": self.stand_in}
        writer.add("ids", self.samples["id"].to_numpy(dtype=object).astype(str))
        writer.add_table("samples", self.samples)
        if self.pairs is not None:
            writer.add_table("pairs", self.pairs)

    @classmethod
    def restore(cls, artifact: Artifact) -> Self:
        if "dataset" not in artifact.metadata:
            raise InputError(f"{artifact.path} is a {artifact.kind} file, which lists no samples")
        facts, pairs = artifact.metadata["dataset"], artifact.table("pairs") if "pairs" in artifact.arrays else None
        return cls(facts["name"], Path(facts["root"]), artifact.table("samples"), pairs, stand_in=facts["stand_in"])
