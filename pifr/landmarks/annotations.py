"""Joining users' own points and boxes to a dataset's samples."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import accumulate, chain
from pathlib import Path

import numpy as np

from pifr.datasets.dataset import Annotation, Dataset
from pifr.datasets.labels import folded
from pifr.datasets.typed_paths import sample_ids
from pifr.errors import InputError, some_of
from pifr.landmarks.annotation_files import read_annotation_files
from pifr.landmarks.fitting import check_annotations, fit_template

_ENDING = re.compile(r"\.(jpe?g|jp2|png|bmp|p[bgpn]m|gif|tiff?|webp)(_lm\.mat|\.mat|\.pts)?$|(_lm\.mat|\.mat|\.pts)$")
_MOST_FOLDERS = 32  # that two paths are compared by, from their ends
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
    joined = _join(ids, sample_ids(dataset.root.resolve(), names), entry)
    if not joined:
        raise InputError(f"{source} names none of the images: it has {some_of(names, 2)}, not {some_of(ids, 2)}")
    rows = list(joined.values())
    used = [marks[row] for row in rows]
    check_annotations(used, lambda place: entry(rows[place]))
    _check_order(used, source)
    return dict(zip(joined, used, strict=True))


def _join(ids: list[str], names: list[str], entry: Callable[[int], str]) -> dict[str, int]:
    """Each sample's row: the one with its id, else the one whose name ends as its id does, apart from case and type."""
    exact = set(ids)
    by_key, by_tail = defaultdict(list), defaultdict(list)
    for sample_id in () if exact.issuperset(names) else ids:
        key, *tails = _tails(sample_id)
        by_key[key].append(sample_id)
        for tail in tails:
            by_tail[tail].append(sample_id)

    def candidates(name: str) -> tuple[int, list[str]]:
        """How loosely the name fits, and the samples that it fits so."""
        if name in exact:
            return 0, [name]
        key, *tails = _tails(name)
        choices = chain([by_key.get(key), by_tail.get(key)], map(by_key.get, tails))
        return next(((rank, found) for rank, found in enumerate(choices, 1) if found), (0, []))

    best: dict[str, tuple[int, int]] = {}
    rivals: dict[str, tuple[int, int]] = {}
    for row, (looseness, matches) in enumerate(map(candidates, names)):
        if len(matches) > 1:
            raise InputError(f"{entry(row)} could be {some_of(matches, 3)}; give its whole path")
        for sample_id in matches:
            if sample_id not in best or looseness < best[sample_id][0]:
                best[sample_id] = looseness, row
            elif looseness == best[sample_id][0]:
                rivals[sample_id] = looseness, row
    for sample_id, (looseness, row) in rivals.items():
        if looseness == best[sample_id][0]:
            raise InputError(f"{entry(row)} marks {sample_id} twice, as {names[best[sample_id][1]][:200]} does too")
    return {sample_id: best[sample_id][1] for sample_id in ids if sample_id in best}


def _tails(name: str) -> list[str]:
    """`a/b/c`, `b/c` and `c` for `A/b/c.JPG`."""
    tails = [_ENDING.sub("", folded(name), count=1)]
    tails += accumulate(tails[0].rsplit("/", _MOST_FOLDERS)[:0:-1], lambda tail, folder: f"{folder}/{tail}")
    return [tails[0], *tails[:0:-1]]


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
                "give x before y, and the points in the order that docs/features.md lists"
            )
