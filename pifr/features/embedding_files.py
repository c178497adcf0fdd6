"""The files that outside features come in: .npz, MATLAB, or a table of text."""

import re
import zipfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from pifr.arrays import Array
from pifr.errors import InputError, some_of
from pifr.features.store import FeatureSet
from pifr.io import artifacts, npz
from pifr.io.numerals import is_numeric
from pifr.io.text_tables import read_table
from pifr.landmarks.annotation_files import IMAGE_HEADINGS, id_list

_WANTED = (
    "a file of embeddings: an .npz file as from np.savez(FILE, ids=paths, features=matrix), "
    "or a CSV table with an image's path and then its numbers in each row"
)


def read_embeddings(path: Path) -> tuple[list[str], Array]:
    """The ids, and the features as (n, values) or (n, blocks, values per block)."""
    if path.suffix.lower() == ".mat":
        from pifr.datasets.own.matlab import read_mat

        dataset, features = read_mat(path)
        return dataset.samples["id"].tolist(), features
    return _read_npz(path) if path.suffix.lower() == ".npz" or zipfile.is_zipfile(path) else _read_csv(path)


def check_shape(source: object, ids: list[str], values: Array) -> None:
    if values.dtype.kind not in "fiub" or values.ndim not in (2, 3) or len(values) != len(ids) or not values.size:
        raise InputError(
            f"{source}: features must be numbers in {len(ids)} rows, one per id, "
            f"not {values.dtype} of shape {values.shape}"
        )


def _read_npz(path: Path) -> tuple[list[str], Array]:
    arrays = npz.Arrays(path, _WANTED)
    if not {"ids", "features"} <= arrays.keys():
        raise InputError(f"{path} needs the arrays ids and features; it has {some_of(arrays) or 'none'}")
    # pifr's own files must be whole, and its features keep their blocks.
    artifact = artifacts.read(path) if npz.begins_as_ours(path) or {"metadata", "samples"} <= arrays.keys() else None
    given, values = arrays["ids"], arrays["features"]
    ids = id_list(path, given.astype(str) if given.dtype.kind in "iu" else given)  # a pack's images go by their numbers
    check_shape(path, ids, values)
    if artifact and artifact.kind == "features":
        values = values.reshape(len(ids), *FeatureSet.restore(artifact).block_shape)
    return ids, values


def _read_csv(path: Path) -> tuple[list[str], Array]:
    table = read_table(path, [IMAGE_HEADINGS], _numbered_columns, unheaded=_column_names, wanted=_WANTED)
    values = table.numbers.to_numpy()
    if not table.layout.has_header:
        # A subject's number among the features would give the answer away.
        is_whole = ~(values % 1 > 0).any(axis=0)
        labels = is_whole & (np.fmax.reduce(values) > np.fmin.reduce(values))
        if labels.any() and is_whole.mean() < 0.5:
            raise InputError(
                f"column {labels.argmax() + 2} of {path} has only whole numbers, as labels do; remove it, "
                "or give the table a header with path, and f0, f1 and so on for the features"
            )
    return table.cells["path"].tolist(), values


def _numbered_columns(header: list[str]) -> list[str]:
    """The longest series such as f0, f1, f2, in its numbers' order. Other columns, such as labels, are no features."""
    series = defaultdict(list)
    for match in filter(None, (re.fullmatch(r"(.*?)(\d{1,6})(\W?)", heading) for heading in header)):
        series[match[1]].append((int(match[2]), match[0]))
    if not series:
        raise InputError("the features' columns need numbered headings, such as f0, f1 and so on")
    longest, *others = sorted(series.values(), key=len, reverse=True)
    if others and len(others[0]) > 2:
        raise InputError(f"the features could be {longest[0][1]} and so on, or {others[0][0][1]} and so on; keep one")
    return [heading for _, heading in sorted(longest)]


def _column_names(cells: list[str], separator: str) -> list[str] | None:
    if len(cells) < 3 or is_numeric(cells[0]) or not all(map(is_numeric, cells[1:])):
        return None
    return ["path", *(f"f{place}" for place in range(len(cells) - 1))]
