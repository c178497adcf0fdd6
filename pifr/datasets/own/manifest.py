"""A user's own list of images, as delimited text."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pifr.datasets.boxes import box_columns, read_boxes
from pifr.datasets.dataset import Annotation, Dataset
from pifr.datasets.labels import known_poses, read_subjects, unified_poses
from pifr.datasets.listing import by_id
from pifr.datasets.stand_ins import mark_stand_in
from pifr.datasets.typed_paths import as_on_disk, sample_ids
from pifr.errors import InputError
from pifr.io.clutter import leads_to_clutter
from pifr.io.text_files import column_name
from pifr.io.text_tables import TextTable, path_of, read_table

SPLITS = ("train", "gallery", "probe", "unused")


def read_manifest(source: Path | pd.DataFrame, check_files: bool = True, needs_subjects: bool = True) -> Dataset:
    """The images that the manifest lists. Without `check_files` they need not exist, as for imported embeddings.

    Without `needs_subjects`, as beside a list of pairs, there may be no such column, and subjects are then empty.
    A DataFrame with neither `path` nor `id` has no images, and its ids are the numbers of its rows from 0.
    """
    path = path_of(source)
    if isinstance(source, pd.DataFrame):
        typed = frame_ids(source)
        source = source.reset_index(drop=not set(source.index.names) - {None, *source.columns})
        source = source.drop(columns=[typed.name] if typed.name else []).assign(path=typed.to_numpy())
        check_files = check_files and bool(typed.name)
    root = path.parent.resolve()
    required = ["path", "subject"] if needs_subjects else ["path"]
    table = without_clutter(read_table(source, required, box_columns, may_be_empty=["subject"]), "path")
    if "subject" in table.cells:
        table.refuse_empty("subject")
    cells, ids = table.cells, _ids(table, root, check_files)
    if "id" in cells and "manifest_id" in cells:
        raise InputError(f"{path} has both 'id' and 'manifest_id', the name under which its 'id' is kept; rename one")
    samples = pd.DataFrame({"id": ids, "subject": read_subjects(table, "subject")[0] if "subject" in cells else ""})
    samples["pose"] = unified_poses(known_poses(cells["pose"])) if "pose" in cells else ""
    if "split" in cells and (cells["split"] != "").any():
        samples["split"] = read_splits(table)
    further = cells.drop(columns=["path", "subject", "pose", "split"], errors="ignore")
    samples = samples.join(further.rename(columns={"id": "manifest_id"}).sort_index(axis="columns"))

    boxes = read_boxes(table)
    given = ~np.isnan(boxes[:, 0])
    marks = {sample_id: Annotation(box=box) for sample_id, box in zip(ids[given].tolist(), boxes[given], strict=True)}
    dataset = Dataset("manifest", root, by_id(samples))
    return mark_stand_in(replace(dataset, annotation=marks.get) if marks else dataset)


def frame_ids(samples: pd.DataFrame) -> pd.Series:
    """The column or index `path`, or else `id`, under its own name; or else the rows' numbers, with no name."""
    names: dict[str, Any] = {column_name(str(name)): name for name in [*samples.index.names, *samples.columns]}
    if not (name := names.get("path") or names.get("id")):
        return pd.Series(np.arange(len(samples)), samples.index)
    return samples[name] if name in samples else samples.index.to_frame()[name]


def read_splits(table: TextTable) -> pd.Series:
    splits = table.cells["split"].str.lower()
    table.refuse(~splits.isin(SPLITS), "split", f"is not one of {', '.join(SPLITS)}")
    return splits


def without_clutter(table: TextTable, *columns: str) -> TextTable:
    """Lists that are made from a folder's content pick up its hidden files."""
    for column in columns:
        table = table.without(table.cells[column].map(leads_to_clutter).to_numpy(bool))
        if table.cells.empty:
            raise InputError(f"{table.path} lists only hidden files")
    return table


def _ids(table: TextTable, root: Path, check_files: bool) -> pd.Series:
    typed = sample_ids(root, table.cells["path"].tolist())
    found = as_on_disk(root, typed)
    if not check_files:
        found = [on_disk or name for on_disk, name in zip(found, typed, strict=True)]
    ids = pd.Series(found, table.cells.index, dtype=object)
    if (absent := ids.isna()).any():
        has_drive = typed[absent.argmax()][1:3] == ":/"
        hint = "a drive letter holds on one machine only, so let paths start from" if has_drive else "paths start from"
        table.refuse(absent, "path", f"is not a file; {hint} {root}")
    if (repeated := ids.duplicated()).any():
        first_line = (ids == ids[repeated].iloc[0]).idxmax()
        table.refuse(repeated, "path", f"is already listed on line {first_line}")
    return ids.astype(str)
