"""The file in which a stand-in keeps its true landmarks and boxes, where its layout has no place for them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from pifr.datasets.dataset import STAND_IN_MARKER, Annotation, Dataset
from pifr.errors import InputError

MANIFEST_FILE, MARKS_FILE = "manifest.csv", "landmarks.csv"
_POINT_COLUMNS = [f"{axis}{point}" for point in range(68) for axis in "xy"]
_BOX_COLUMNS = ["left", "top", "right", "bottom"]


def write_marks(folder: Path, marks: Mapping[str, Annotation]) -> None:
    """One row for each path from `folder`. Every annotation has a box, and all or none have points."""
    parts = ([part for part in (mark.points, mark.box) if part is not None] for mark in marks.values())
    rows = np.array([np.concatenate(present, axis=None) for present in parts])
    columns = [*_POINT_COLUMNS, *_BOX_COLUMNS][-rows.shape[1] :]
    row_format = ",".join(["%s"] + ["%.2f"] * len(columns))  # several times as fast as pandas
    lines = [row_format % (path, *row) for path, row in zip(marks, rows.tolist(), strict=True)]
    (folder / MARKS_FILE).write_text("\n".join([",".join(["path", *columns]), *lines, ""]), "utf-8")


def with_true_marks(dataset: Dataset) -> Dataset:
    """The dataset with the marks of the stand-in that it lies in, unless its reader has found others."""
    if dataset.annotation is None:
        root = dataset.root.resolve()
        for folder in (root, *root.parents):
            if (folder / STAND_IN_MARKER).is_file() and (folder / MARKS_FILE).is_file():
                path = folder / MARKS_FILE
                return replace(dataset, annotation=_TrueMarks(path, root))
    return dataset


@dataclass(frozen=True)
class _TrueMarks:
    """A dataset's `annotation`, from the marks file at `path`. Sample ids start from `root`."""

    path: Path
    root: Path

    @cached_property
    def _by_id(self) -> dict[str, Annotation]:
        try:
            table = pd.read_csv(self.path, index_col="path")
            boxes = table[_BOX_COLUMNS].to_numpy(float)
            points = table[_POINT_COLUMNS].to_numpy(float).reshape(-1, 68, 2) if "x0" in table else [None] * len(table)
        except (OSError, KeyError, ValueError) as error:
            raise InputError(f"{self.path} is not as pifr wrote it; write the stand-in again") from error
        start = self.root.relative_to(self.path.parent).as_posix() + "/"
        rows = zip(table.index, points, boxes, strict=True)
        return {path.removeprefix(start): Annotation(*marks) for path, *marks in rows}

    def __call__(self, sample_id: str) -> Annotation | None:
        return self._by_id.get(sample_id)
