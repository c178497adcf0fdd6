"""A user's own list of images, as delimited text."""

import os
import posixpath
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from pifr.datasets.dataset import Annotation, Dataset
from pifr.datasets.labels import composed, unified_poses
from pifr.datasets.listing import by_id, is_clutter
from pifr.datasets.stand_ins import mark_stand_in
from pifr.datasets.text_tables import TextTable, read_table
from pifr.errors import InputError

SPLITS = ("train", "gallery", "probe", "unused")
_EDGES, _CORNER_AND_SIZE = ["left", "top", "right", "bottom"], ["x", "y", "width", "height"]


def read_manifest(path: Path, check_files: bool = True) -> Dataset:
    """The images that the manifest lists. Without `check_files` they need not exist, as for imported embeddings."""
    root = path.parent.resolve()
    table = _without_clutter(read_table(path, ["path", "subject"]))
    cells = table.cells
    ids = sample_ids(root, cells["path"])
    if check_files:
        ids = pd.Series([_as_on_disk(str(root), sample_id) for sample_id in ids.tolist()], ids.index)
        table.refuse(ids.isna(), "path", f"is not a file; paths start from {root}")
    if (repeated := ids.duplicated()).any():
        first_line = (ids == ids[repeated].iloc[0]).idxmax()
        table.refuse(repeated, "path", f"is already listed on line {first_line}")

    box_columns = find_box_columns(table)
    boxes = read_boxes(table, box_columns, ids) if box_columns else {}
    if "id" in cells and "manifest_id" in cells:
        raise InputError(f"{path} has both 'id' and 'manifest_id', the name under which its 'id' is kept; rename one")
    further = cells.drop(columns=["path", "subject", "pose", "split", *box_columns], errors="ignore")
    samples = pd.DataFrame({"id": ids, "subject": _subjects(table)})
    samples["pose"] = unified_poses(cells["pose"]) if "pose" in cells else ""
    if "split" in cells and (cells["split"] != "").any():
        samples["split"] = read_splits(table)
    samples = samples.join(further.rename(columns={"id": "manifest_id"}).sort_index(axis="columns"))
    return mark_stand_in(Dataset("manifest", root, by_id(samples), annotation=boxes.get if boxes else None))


def sample_ids(root: Path, paths: pd.Series) -> pd.Series:
    """One id for each file, however its path is typed: from the absolute `root`, with `/`."""
    start = root.as_posix().rstrip("/") + "/"

    def sample_id(typed: str) -> str:
        path = posixpath.normpath(typed.replace("\\", "/"))
        if path.startswith(start):
            return path[len(start) :]
        if path.startswith(("/", "../")):
            return posixpath.relpath(posixpath.join(start, path), start) if start[0] == "/" else path
        return path

    return pd.Series([sample_id(typed) for typed in paths.tolist()], paths.index, dtype=str)


def read_splits(table: TextTable) -> pd.Series:
    splits = table.cells["split"].str.lower()
    table.refuse(~splits.isin(SPLITS), "split", f"is not one of {', '.join(SPLITS)}")
    return splits


def _as_on_disk(root: str, sample_id: str) -> str | None:
    """Accents have two encodings, and a list and its files often come from systems that differ in theirs."""
    for name in (sample_id, normalize("NFC", sample_id), normalize("NFD", sample_id)):
        if os.path.isfile(os.path.join(root, name)):  # noqa: PTH113, PTH118  (no Path for each of many rows)
            return name
    return None


def _without_clutter(table: TextTable) -> TextTable:
    """Manifests made by listing a folder pick up its hidden files."""
    names = [path.replace("\\", "/").rpartition("/")[2] for path in table.cells["path"].tolist()]
    cells = table.cells[[not (name and is_clutter(name)) for name in names]]
    if cells.empty:
        raise InputError(f"{table.path} lists only hidden files")
    return TextTable(table.path, cells)


def _subjects(table: TextTable) -> pd.Series:
    subjects = composed(table.cells["subject"])
    distinct = subjects.drop_duplicates()
    folded = distinct.str.lower()
    if (alike := folded.duplicated()).any():
        other = distinct[folded == folded[alike].iloc[0]].iloc[0]
        table.refuse(alike, "subject", f"differs from {other!r} only in letter case; spell one subject one way")
    return subjects


def find_box_columns(table: TextTable) -> list[str]:
    for columns in (_EDGES, _CORNER_AND_SIZE):
        missing = [column for column in columns if column not in table.cells]
        if not missing:
            return columns
        if len(missing) == 1:
            raise InputError(f"{table.path} has no column {missing[0]!r}; a box needs {', '.join(columns)}")
    return []


def read_boxes(table: TextTable, columns: list[str], ids: pd.Series) -> dict[str, Annotation]:
    boxes = np.column_stack([table.numbers(column, allow_empty=True) for column in columns])
    if columns == _CORNER_AND_SIZE:
        boxes[:, 2:] += boxes[:, :2]
    given = np.asarray(~np.isnan(boxes).all(axis=1))
    for place, column in enumerate(columns):
        absent = pd.Series(np.isnan(boxes[:, place]) & given, ids.index)
        table.refuse(absent, column, "is missing, while the rest of the box is given")
        if place >= 2:
            table.refuse(pd.Series(boxes[:, place] <= boxes[:, place - 2], ids.index), column, "leaves the box no area")
    return {sample_id: Annotation(box=box) for sample_id, box in zip(ids.loc[given], boxes[given], strict=True)}
