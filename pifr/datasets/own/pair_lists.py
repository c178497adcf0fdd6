"""Lists of verification pairs, in pifr's own form and in those of the public benchmarks."""

import re
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from pifr.arrays import Bools, Ints
from pifr.datasets.labels import unified_poses
from pifr.datasets.own.manifest import without_clutter
from pifr.errors import InputError
from pifr.io.image_formats import IMAGE_SUFFIX
from pifr.io.numerals import to_count, to_number
from pifr.io.text_files import line_error
from pifr.io.text_tables import TextTable, read_table

FOLDS = 10
_HEADINGS = [
    ("first", "path1", "path_1", "image1", "image_1", "img1", "img_1", "file1", "file_1"),
    ("second", "path2", "path_2", "image2", "image_2", "img2", "img_2", "file2", "file_2"),
    ("same", "label", "issame", "is_same"),
]
_WANTED = "a list of pairs: a CSV table with the columns first, second and same, or lines of two paths and 1 or 0"
_FIELDS = ["field_1", "field_2", "field_3", "field_4"]
_IMAGE = re.compile(f"{IMAGE_SUFFIX}$", re.IGNORECASE)
_SAME = dict.fromkeys([1, "true", "t", "yes", "y", "same", "match", "matched", "genuine"], True)
_SAME |= dict.fromkeys(
    [0, -1, "false", "f", "no", "n", "different", "diff", "mismatch", "mismatched", "impostor"], False
)


def read_pair_list(source: Path | pd.DataFrame) -> pd.DataFrame:
    """The pairs in the file's order, with its line numbers as their index.

    `first` and `second` are the images as typed, and `same` is a boolean. `fold` is there if the list has such a
    column, or is laid out in folds as the public benchmarks' lists are. A header's further columns are kept. All text
    comes as categories.
    """
    table = read_table(source, _HEADINGS, categories=True, unheaded=_field_names, wanted=_WANTED)
    has_header = table.layout.has_header
    table = without_clutter(table if has_header else _from_fields(table), "first", "second")
    pairs = table.cells.assign(same=_labels(table, "same"))
    if "fold" in pairs and (pairs["fold"] != "").any():
        table.refuse(pairs["fold"] == "", "fold", "is empty, while other pairs have one")
        return pairs.assign(fold=unified_poses(pairs["fold"]))  # folds too are numbers or names
    if not has_header and (folds := _laid_out_folds(table, pairs["same"].to_numpy())) is not None:
        return pairs.assign(fold=pd.Categorical.from_codes(folds, pd.Index(np.arange(folds.max() + 1) + 1).astype(str)))
    return pairs.drop(columns="fold", errors="ignore")


def _field_names(cells: list[str], separator: str) -> list[str] | None:
    """A pair's line has an image's name, or LFW's names and numbers, or a label at one end."""
    counts = [to_count(cell) is not None for cell in cells]
    has_label = len(cells) == 3 and not (_label(cells[0]) is None and _label(cells[2]) is None)
    is_lfw = counts[1:] == [True, True] or (len(cells) == 4 and counts[1] and counts[3])
    is_whole = separator != "," or len(cells) > 2 or " " not in cells[0]
    return _FIELDS if is_whole and (has_label or is_lfw or any(map(_IMAGE.search, cells))) else None


def _from_fields(table: TextTable) -> TextTable:
    """The columns `first`, `second` and `same` of a list with no header, whichever form it has."""
    one, two, three, four = (table.cells[name] for name in _FIELDS)
    if (three == "").iloc[0]:
        return _from_two_lines(table)
    is_count = [to_count(field.iloc[0]) is not None for field in (one, two, three, four)]
    # Where all three fields are numbers, as in a list of templates, they are two ids and a label.
    if is_count[1] and ((is_count[2] and not is_count[0]) or _is_count(four).any()):
        return _from_names_and_numbers(table)
    table.refuse(four != "", "field_4", "is one too many; give the list a header that names its columns")
    labelled = [field.map(_label).notna().mean() for field in (one, three)]
    columns = ["same", "first", "second"] if labelled[0] > labelled[1] else ["first", "second", "same"]
    table = replace(table, cells=table.cells[_FIELDS[:3]].set_axis(columns, axis="columns"))
    for column in columns:
        table.refuse_empty(column)
    return table


def _from_names_and_numbers(table: TextTable) -> TextTable:
    """LFW's lines: a name and two numbers, or two names with a number each."""
    one, two, three, four = (table.cells[name].astype(str) for name in _FIELDS)
    same = four == ""
    last = four.mask(same, three)
    if (faulty := ~(_is_count(two) & _is_count(last))).any():
        raise line_error(table.path, faulty.idxmax(), "expected a name and two numbers, or two names with numbers")

    def images(names: pd.Series, numbers: pd.Series) -> pd.Series:
        return names + "/" + names + "_" + numbers.map(to_count).astype(str).str.zfill(4) + ".jpg"

    cells = {"first": images(one, two), "second": images(three.mask(same, one), last), "same": same.astype(str)}
    return replace(table, cells=pd.DataFrame(cells).astype("category"))


def _from_two_lines(table: TextTable) -> TextTable:
    """One image a line. CPLFW and CALFW add a label that is 0 for a mismatch; in SLLFW the folders tell."""
    images, labels = table.cells["field_1"].astype(str), table.cells["field_2"]
    table.refuse(table.cells["field_3"] != "", "field_3", "is one too many, as the list starts with one image a line")
    if (labels != "").any():
        table.refuse(~_is_count(labels), "field_2", "is not a label; each pair needs 1 or 0 for one person or two")
        marks = labels.map(to_count).to_numpy(int) > 0
    else:
        marks = np.array([PureWindowsPath(image).parent.name for image in images.tolist()])
        table.refuse(pd.Series(marks == "", images.index), "field_1", "has neither a label nor a person's folder")
    if len(images) % 2:
        raise line_error(table.path, images.index[-1], "the last pair has only one image")
    same = agree = marks[::2] == marks[1::2]
    if marks.dtype == bool:
        table.refuse(pd.Series(~agree, images.index[1::2]), "field_2", "disagrees with the first line of its pair")
        same = marks[::2]
    cells = {"first": images.iloc[::2], "second": images.to_numpy()[1::2], "same": same.astype(str)}
    return replace(table, cells=pd.DataFrame(cells).astype("category"), numbers=table.numbers.iloc[::2])


def _is_count(cells: pd.Series) -> pd.Series:
    return cells.map(to_count).notna()


def _label(cell: str) -> bool | None:
    return _SAME.get(to_number(cell), _SAME.get(cell.lower()))


def _labels(table: TextTable, column: str) -> pd.Series:
    same = table.cells[column].map(_label)
    table.refuse(same.isna(), column, "is not 1 or 0, true or false, or yes or no")
    return same.astype(bool)


def _laid_out_folds(table: TextTable, same: Bools) -> Ints | None:
    """Those that LFW's first line counts, or ten that are each half matched: in a row, or as tenths of each kind."""
    counts = [to_count(cell) for row in table.layout.above[-1:] for cell in row.cells]
    if len(counts) == 2 and counts[0] and counts[1]:
        if len(same) != counts[0] * 2 * counts[1]:
            promised = f"{counts[0]} folds of {2 * counts[1]}"
            raise InputError(f"{table.path} has {len(same)} pairs, but its line of counts promises {promised}")
        return np.arange(len(same)) // (2 * counts[1])
    if len(same) % (2 * FOLDS):
        return None
    if (same.reshape(FOLDS, -1).mean(axis=1) == 0.5).all():
        return np.arange(FOLDS).repeat(len(same) // FOLDS)
    if same.reshape(2, -1).mean(axis=1).tolist() == [1, 0]:
        return np.tile(np.arange(FOLDS).repeat(len(same) // (2 * FOLDS)), 2)
    return None
