"""Joining users' own points and boxes to a dataset's samples."""

from pathlib import Path

import numpy as np

from pifr.datasets.dataset import Annotation, Dataset
from pifr.datasets.joining import rows_of_samples
from pifr.errors import InputError, some_of
from pifr.landmarks.annotation_files import read_annotation_files
from pifr.landmarks.fitting import check_annotations, fit_template

_ORDER_SAMPLE = 50
_MAX_EYE_SLOPE = 0.4
_MAX_MISFIT = 0.15  # real faces leave about 0.01 of their points' variance unexplained


def read_annotations(source: Path, dataset: Dataset) -> dict[str, Annotation]:
    """The annotations by sample id. Those of other images are left out."""
    names, marks, lines = read_annotation_files(source)
    if not names:
        raise InputError(f"{source} holds no points or boxes")

    def entry(row: int) -> str:
        return f"{source}{f', line {lines[row]}' if lines else ''}: {names[row][:200]}"

    ids = dataset.samples["id"].tolist()
    found = rows_of_samples(dataset.root, ids, names, entry).tolist()
    joined = {sample_id: row for sample_id, row in zip(ids, found, strict=True) if row >= 0}
    if not joined:
        raise InputError(f"{source} names none of the images: it has {some_of(names, 2)}, not {some_of(ids, 2)}")
    rows = list(joined.values())
    used = [marks[row] for row in rows]
    check_annotations(used, lambda place: entry(rows[place]))
    _check_order(used, source)
    return dict(zip(joined, used, strict=True))


def _check_order(marks: list[Annotation], source: Path) -> None:
    """Tools agree on the number of points more often than on their order."""
    for count in {len(mark.points) for mark in marks if mark.points is not None}:
        sets = [mark.points for mark in marks if mark.points is not None and len(mark.points) == count]
        sample = sets[:: 1 + len(sets) // _ORDER_SAMPLE]
        if (
            count == 2
            and np.mean([down > _MAX_EYE_SLOPE * across > 0 for across, down in np.diff(sample, axis=1)[:, 0]]) > 0.9
        ):
            raise InputError(
                f"{source}: two points stand for the eyes, but these lie as a box's corners do; "
                "give a box as left, top, right, bottom"
            )
        fits = [fit_template(points) for points in sample]
        # Left for right, or y for x, can still fit: as a face on its side or upside down.
        downward = [fit.points[8] - fit.points[27] for fit in fits]
        upright = np.mean([down > abs(across) for across, down in downward])
        if np.median([fit.misfit for fit in fits]) > _MAX_MISFIT or upright < 0.5:
            raise InputError(
                f"{source}: the sets of {count} points do not form upright faces; "
                "give x before y, and the points in the order that docs/faces.md lists"
            )
