"""The files that points and boxes come in. What is read here counts pixels from 0."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pifr.arrays import Array, Floats
from pifr.datasets.boxes import box_columns, read_boxes
from pifr.datasets.dataset import Annotation
from pifr.datasets.listing import Listing
from pifr.datasets.readers.point_files import points_on_lines
from pifr.errors import InputError, some_of
from pifr.io import npz
from pifr.io.numerals import is_numeric
from pifr.io.text_files import read_words
from pifr.io.text_tables import read_table, unguarded

IMAGE_HEADINGS = ("path", "id", "image", "file", "filename", "file_name", "image_id", "image_path", "image_name")
_WANTED = (
    "a list of landmarks: a table with an image's path and then x and y of each point, or a box, in each row; "
    "or an .npz file with the arrays ids, and points or boxes"
)
_CELEBA_BOX = ["x_1", "y_1", "width", "height"]


class Marked(NamedTuple):
    """The images' names as the file has them, their annotations, and in a table their lines."""

    names: list[str]
    marks: list[Annotation]
    lines: Sequence[int] = ()


def read_annotation_files(source: Path) -> Marked:
    if source.is_dir():
        names = sorted(Listing.of(source).ending_in(".pts", ".mat"))
        readers = {".pts": _read_pts, ".mat": _read_mat_points}
        return Marked(names, [Annotation(readers[name[-4:].lower()](source / name)) for name in names])
    suffix = source.suffix.lower()
    if suffix == ".pts":
        return Marked([source.name], [Annotation(_read_pts(source))])
    if suffix == ".npz":
        return _from_arrays(source, npz.Arrays(source, _WANTED), first_pixel=0)
    return _read_mat(source) if suffix == ".mat" else _read_csv(source)


def _read_pts(path: Path) -> Floats:
    """The format of the 300-W sets: a header, then one point a line between braces."""
    lines = read_words(path)
    marks = [place for place, (_, words) in enumerate(lines) if words[-1].endswith(("{", "}"))]
    header = " ".join(word for _, words in lines[: marks[0] + 1] for word in words) if marks else ""
    declared = re.search(r"n_points\W*(\d{1,9})", header, re.IGNORECASE)
    if len(marks) != 2 or not declared:
        raise InputError(f"{path} is not a whole .pts file: it needs n_points, and the points between {{ and }}")
    points = points_on_lines(path, lines[marks[0] + 1 : marks[1]])
    if len(points) != int(declared[1]):
        raise InputError(f"{path} declares {declared[1]} points and has {len(points)}")
    return points - 1


def _read_mat_points(path: Path) -> Floats:
    from pifr.io.mat_files import MAX_POINT_VALUES, load_variables

    found = list(load_variables(path, ["pts", "points"], MAX_POINT_VALUES).values())
    if len(found) != 1:
        raise InputError(f"{path} must have one of the variables 'pts' and 'points'")
    points = found[0].astype(float)
    return (points.T if points.shape[1] != 2 else points) - 1


def _read_mat(path: Path) -> Marked:
    from pifr.io.mat_files import MAX_SAMPLES, load_variables

    ids = load_variables(path, ["ids"], MAX_SAMPLES, text=True).get("ids")
    if ids is None:
        return Marked([path.name], [Annotation(_read_mat_points(path))])
    # MATLAB pads the rows of a character matrix with spaces.
    names = np.array([str(name).rstrip() for name in np.ravel(ids)])
    return _from_arrays(path, load_variables(path, ["points", "boxes"]) | {"ids": names}, first_pixel=1)


def _from_arrays(path: Path, arrays: Mapping[str, Array], first_pixel: int) -> Marked:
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
    return _marked(ids, points.astype(float) - first_pixel, boxes.astype(float) - first_pixel)


def id_list(path: Path, ids: Array) -> list[str]:
    """The array `ids` of a user's .npz file, spelled as sample ids are."""
    if ids.ndim != 1 or ids.dtype.kind not in "US" or not ids.nbytes:
        raise InputError(f"{path}: ids must be a list of text, not {ids.dtype} of shape {ids.shape}")
    texts = np.char.decode(ids, "utf-8", "replace") if ids.dtype.kind == "S" else ids
    names: list[str] = texts.tolist()
    whole = f"/{'/'.join(names)}/"
    if not any(mark in whole for mark in ("\\", "'", "//", "/.")):
        return names
    return [posixpath.normpath(unguarded(name).replace("\\", "/")) for name in names]


def _read_csv(path: Path) -> Marked:
    table = read_table(path, [IMAGE_HEADINGS], _numeric_columns, unheaded=_column_names, wanted=_WANTED)
    if list(table.numbers) == _CELEBA_BOX:
        table = replace(table, numbers=table.numbers.rename(columns={"x_1": "x", "y_1": "y"}))
    if not table.layout.has_header and table.numbers.shape[1] == 4:
        raise InputError(
            f"the four numbers in each row of {path} could be a box or two eyes; add the header "
            "path,left,top,right,bottom or path,x,y,width,height or path,x1,y1,x2,y2"
        )
    count = len(_point_columns(list(table.numbers.columns)))
    points = table.numbers.to_numpy()[:, :count].reshape(len(table.cells), count // 2, 2)
    return _marked(table.cells["path"].tolist(), points, read_boxes(table), table.cells.index.tolist())


def _column_names(cells: list[str], separator: str) -> list[str] | None:
    """An image, and x and y of each point. Five points may be followed by their detector's score, as in IJB's lists."""
    count = len(cells) - 1
    if count < 4 or (count % 2 and count != 11) or not cells[0] or not all(map(is_numeric, cells[1:])):
        return None
    return ["path", *(f"{axis}{point}" for point in range(count // 2) for axis in "xy"), *["score"] * (count % 2)]


def _numeric_columns(header: list[str]) -> list[str]:
    if set(_CELEBA_BOX) <= set(header) and not {"x_2", "x"} & set(header):
        return _CELEBA_BOX
    if columns := _point_columns(header) + box_columns(header):
        return columns
    raise InputError("there are neither the columns x0, y0, x1, y1 ... nor left, top, right, bottom")


def _point_columns(header: list[str]) -> list[str]:
    """x and y of each point in turn. Headings may number the points from 0 or from 1, or name them, as `nose_x`."""
    found: dict[tuple[int, str], str] = {}
    for match in filter(None, (re.fullmatch(r"([xy])_?(\d{1,4})", heading) for heading in header)):
        if (other := found.setdefault((int(match[2]), match[1]), match[0])) != match[0]:
            raise InputError(f"the columns {other} and {match[0]} name one coordinate")
    if not found:
        named = [heading[:-1] for heading in header if heading.endswith("_x") and f"{heading[:-1]}y" in header]
        return [f"{name}{axis}" for name in named for axis in "xy"] if len(named) > 1 else []
    numbers = range(min(1, min(found)[0]), max(found)[0] + 1)
    wanted = [(number, axis) for number in numbers for axis in "xy"]
    if absent := [f"{axis}{number}" for number, axis in wanted if (number, axis) not in found]:
        raise InputError(f"there is no column {some_of(absent)}")
    return [found[key] for key in wanted]


def _marked(names: list[str], points: Floats, boxes: Floats, lines: Sequence[int] = ()) -> Marked:
    """NaN pads the sets that have fewer points, and stands for an absent box."""
    given = ~(np.isnan(points[..., 0]) & np.isnan(points[..., 1]))
    counts = np.logical_or.accumulate(given[:, ::-1], axis=1).sum(axis=1).tolist()
    has_box = (np.isnan(boxes).sum(axis=1) < 4).tolist()
    rows = [row for row in range(len(names)) if counts[row] or has_box[row]]
    marks = [
        Annotation(points[row, : counts[row]] if counts[row] else None, boxes[row] if has_box[row] else None)
        for row in rows
    ]
    return Marked([names[row] for row in rows], marks, [lines[row] for row in rows] if lines else ())
