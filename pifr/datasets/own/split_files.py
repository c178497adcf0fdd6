"""The CSV file that keeps a drawn split, so that added photographs do not reshuffle it."""

import os
import posixpath
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from pifr.datasets.dataset import Dataset
from pifr.datasets.labels import composed
from pifr.datasets.listing import by_id
from pifr.datasets.own.manifest import read_splits
from pifr.datasets.typed_paths import among
from pifr.errors import InputError
from pifr.io.numerals import to_number
from pifr.io.text_tables import read_table, write_table

GALLERY_COLUMN = "gallery_choice"


def split_path(source: Path, dataset: Dataset) -> Path:
    """Where the split of this source is kept by default: beside it, as `faces.split.csv` for `faces` or `faces.csv`.

    The first release cut a folder's name at its last dot too. What such a file says of this folder is taken over.
    """
    source = source.resolve()
    shortened = source.with_name(f"{source.stem}.split.csv")
    path = source.with_name(f"{source.name}.split.csv") if source.is_dir() else shortened
    if path.exists() or not shortened.exists():
        return path
    rows = read_table(shortened, ["id", "subject"]).cells
    known = pd.Series(among(dataset.samples["id"].tolist(), rows["id"]), rows.index).notna()
    if GALLERY_COLUMN in rows or 2 * known.sum() < min(len(rows), len(dataset.samples)):
        return path
    if not os.access(path.parent, os.W_OK):
        return shortened
    write_table(path, rows[rows["subject"].isin(rows["subject"][known])])
    return path


def read_split(path: Path, settings: Mapping[str, str], samples: pd.DataFrame) -> pd.DataFrame:
    """The file's rows, which must have been drawn with these settings and for these samples' subjects."""
    table = read_table(path, ["id", "subject", "split", *settings])
    for name, wanted in settings.items():
        cells = table.cells[name]
        others = [cell for cell in cells.unique() if _meaning(cell) != _meaning(wanted)]
        table.refuse(cells.isin(others), name, f"is not the {wanted} asked for; delete the file to make a new split")
    # The folder may have moved to a system that spells its names in another way.
    typed = [posixpath.normpath(sample_id.replace("\\", "/")) for sample_id in table.cells["id"].tolist()]
    listed = set(typed)
    present = among(samples["id"].tolist(), typed)
    ids = [now if now and now not in listed else then for then, now in zip(typed, present, strict=True)]
    saved = table.cells.assign(id=ids, subject=composed(table.cells["subject"]), split=read_splits(table))
    table.refuse(saved["id"].duplicated(), "id", "appears twice")
    now = saved["id"].map(samples.set_index("id")["subject"])
    table.refuse(now.notna() & (now != saved["subject"]), "subject", "is no longer this image's; delete the row")
    trains = (saved["split"] == "train").groupby(saved["subject"]).transform("any")
    table.refuse(trains & saved["split"].isin(["gallery", "probe"]), "subject", "is both trained on and tested")
    return saved


def write_split(path: Path, present: pd.DataFrame, saved: pd.DataFrame, settings: Mapping[str, str]) -> None:
    """Absent images keep their `saved` rows for when they return, and columns that a user added stay."""
    if path.parent.exists() and not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot keep the split in {path}, as its folder is read-only; name a place with --split-file")
    absent = saved[~saved["id"].isin(present["id"])]
    present = present.merge(saved.drop(columns=["subject", "split"]), on="id", how="left")
    write_table(path, by_id(pd.concat([present, absent]).assign(**settings).fillna("")))


def _meaning(text: str) -> float | str:
    return text if (number := to_number(text)) is None else number
