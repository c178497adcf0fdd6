"""The files that points and boxes come in. What is read here counts pixels from 0."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pifr import artifacts
from pifr.arrays import Array, Floats
from pifr.datasets.dataset import Annotation
from pifr.datasets.listing import Listing
from pifr.datasets.manifest import find_box_columns, read_boxes
from pifr.datasets.marks import numbers_on_line
from pifr.datasets.text_tables import TextTable, read_table, read_text, read_words, unguarded
from pifr.errors import InputError, some_of

Named = tuple[list[str], list[Annotation]]  # the images' names as the file has them, and their annotations


def read_annotation_files(source: Path) -> Named:
    if source.is_dir():
        return _read_folder(source)
    suffix = source.suffix.lower()
    if suffix == ".pts":
        return [source.name], [Annotation(_read_pts(source))]
    if suffix == ".npz":
        return _from_arrays(source, artifacts.read_arrays(source), first_pixel=0)
    return _read_mat(source) if suffix == ".mat" else _read_csv(source)


def _read_folder(folder: Path) -> Named:
    files = [inner + name for inner, names in Listing.of(folder).folders.items() for name in names]
    names = sorted(name for name in files if name.lower().endswith((".pts", ".mat")))
    readers = {".pts": _read_pts, ".mat": _read_mat_points}
    return names, [Annotation(readers[name[-4:].lower()](folder / name)) for name in names]


def _read_pts(path: Path) -> Floats:
    """The format of the 300-W sets: a header, then one point a line between braces."""
    lines = read_words(path)
    marks = [place for place, (_, words) in enumerate(lines) if words[-1].endswith(("{", "}"))]
    declared = re.search(r"n_points\W*(\d{1,9})", read_text(path), re.IGNORECASE)
    if len(marks) != 2 or not declared:
        raise InputError(f"{path} is not a whole .pts file: it needs n_points, and the points between {{ and }}")
    points = [numbers_on_line(path, line, words, 2) for line, words in lines[marks[0] + 1 : marks[1]]]
    if len(points) != int(declared[1]):
        raise InputError(f"{path} declares {declared[1]} points and has {len(points)}")
    return np.reshape(points, (-1, 2)) - 1


def _read_mat_points(path: Path) -> Floats:
    from pifr.datasets.matlab import load_variables

    found = list(load_variables(path, ["pts", "points"]).values())
    if len(found) != 1:
        raise InputError(f"{path} must have one of the variables 'pts' and 'points'")
    points = found[0].astype(float)
    return (points.T if points.shape[1] != 2 else points) - 1


def _read_mat(path: Path) -> Named:
    import scipy.io

    from pifr.datasets.matlab import load_variables

    arrays = load_variables(path, ["points", "boxes"])
    with path.open("rb") as stream:
        ids = scipy.io.loadmat(stream, variable_names=["ids"], squeeze_me=True).get("ids")
    if ids is None:
        return [path.name], [Annotation(_read_mat_points(path))]
    # MATLAB pads the rows of a character matrix with spaces.
    return _from_arrays(path, arrays | {"ids": np.array([str(name).rstrip() for name in np.ravel(ids)])}, first_pixel=1)


def _from_arrays(path: Path, arrays: Mapping[str, Array], first_pixel: int) -> Named:
    if "metadata" in arrays and "origin" in arrays:
        raise InputError(f"{path} is a landmarks artifact already; pass it to `pifr features` as it is")
    if "ids" not in arrays or arrays.keys().isdisjoint(("points", "boxes")):
        raise InputError(f"{path} needs the array ids, and points or boxes; it has {some_of(arrays) or 'none'}")
    ids = id_list(path, arrays["ids"])
    points = arrays.get("points", np.zeros((len(ids), 0, 2)))
    boxes = arrays.get("boxes", np.full((len(ids), 4), np.nan))
    for name, values, dimensions, width in (("points", points, 3, 2), ("boxes", boxes, 2, 4)):
        if (
            values.dtype.kind not in "fiu"
            or values.ndim != dimensions
            or values.shape[:: dimensions - 1] != (len(ids), width)
        ):
            wanted = f"({len(ids)}, {'points, ' * (dimensions - 2)}{width})"
            raise InputError(f"{path}: {name} must be numbers of shape {wanted}, not {values.dtype} of {values.shape}")
    return _named(ids, points.astype(float) - first_pixel, boxes.astype(float) - first_pixel)


def id_list(path: Path, ids: Array) -> list[str]:
    """The array `ids` of a user's .npz file, spelled as sample ids are."""
    if ids.ndim != 1 or ids.dtype.kind not in "US":
        raise InputError(f"{path}: ids must be a list of text, not {ids.dtype} of shape {ids.shape}")
    texts = np.char.decode(ids, "utf-8", "replace") if ids.dtype.kind == "S" else ids
    return [unguarded(text).replace("\\", "/") for text in texts.tolist()]


def _read_csv(path: Path) -> Named:
    table = read_table(path, [("path", "id", "image", "file", "filename")])
    names, box_columns = table.cells["path"], find_box_columns(table)
    lines = table.cells.index.to_series().astype(str)
    given = read_boxes(table, box_columns, lines) if box_columns else {}
    boxes = np.array([given[line].box if line in given else np.full(4, np.nan) for line in lines])
    columns = _point_columns(table)
    if not columns and not box_columns:
        raise InputError(f"{path} has neither the columns x0, y0, x1, y1 ... nor left, top, right, bottom")
    points = np.array([table.numbers(column, allow_empty=True) for column in columns]).T
    return _named(names.tolist(), points.reshape(len(names), len(columns) // 2, 2), boxes)


def _point_columns(table: TextTable) -> list[str]:
    """x and y of each point in turn. Headings may number the points from 0 or from 1."""
    matches = filter(None, (re.fullmatch(r"([xy])_?(\d{1,4})", heading) for heading in table.cells.columns))
    found = {(int(match[2]), match[1]): match[0] for match in matches}
    numbers = range(min(1, min(found)[0]), max(found)[0] + 1) if found else ()
    wanted = [(number, axis) for number in numbers for axis in "xy"]
    if absent := [f"{axis}{number}" for number, axis in wanted if (number, axis) not in found]:
        raise InputError(f"{table.path} lacks the column {some_of(absent)}")
    return [found[key] for key in wanted]


def _named(names: list[str], points: Floats, boxes: Floats) -> Named:
    """NaN pads the sets that have fewer points, and stands for an absent box."""
    named: Named = [], []
    for name, own_points, box in zip(names, points, boxes, strict=True):
        count = np.flatnonzero(~np.isnan(own_points).all(axis=1)).max(initial=-1) + 1
        mark = Annotation(own_points[:count] if count else None, None if np.isnan(box).all() else box)
        if count or mark.box is not None:
            named[0].append(name)
            named[1].append(mark)
    return named
