"""Joining users' own points and boxes to a dataset's samples."""

import posixpath
import re
from collections import defaultdict
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from pifr.datasets.dataset import Annotation, Dataset
from pifr.datasets.manifest import sample_ids
from pifr.errors import InputError, some_of
from pifr.landmarks.annotation_files import read_annotation_files
from pifr.landmarks.fitting import check_annotation, fit_template

_ENDING = re.compile(r"(\.(jpe?g|jp2|png|bmp|p[bgpn]m|gif|tiff?|webp))?(_lm\.mat|\.mat|\.pts)?$")
_ORDER_SAMPLE = 50
_MAX_MISFIT = 0.15  # real faces leave about 0.01 of their points' variance unexplained


def read_annotations(source: Path, dataset: Dataset) -> dict[str, Annotation]:
    """The annotations by sample id. Those of other images are left out."""
    names, marks = read_annotation_files(source)
    if not names:
        raise InputError(f"{source} holds no points or boxes")
    ids = dataset.samples["id"].tolist()
    rows = _join(ids, sample_ids(dataset.root.resolve(), pd.Series(names, dtype=str)).tolist(), source)
    if not rows:
        raise InputError(f"{source} names none of the images: it has {some_of(names, 2)}, not {some_of(ids, 2)}")
    for row in rows.values():
        check_annotation(marks[row], f"{source}: {names[row]}")
    _check_order([marks[row] for row in rows.values()], source)
    return {sample_id: marks[row] for sample_id, row in rows.items()}


def _join(ids: list[str], names: list[str], source: Path) -> dict[str, int]:
    """Each sample's row: the one with its id, else the one whose name ends as its id does, apart from case and type."""
    exact, by_key, by_tail = set(ids), defaultdict(list), defaultdict(list)
    for sample_id in ids:
        tails = _tails(sample_id)
        by_key[tails[0]].append(sample_id)
        for tail in tails[1:]:
            by_tail[tail].append(sample_id)
    claims: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for row, name in enumerate(names):
        tails = _tails(name)
        choices = [[name] if name in exact else [], by_key.get(tails[0]), by_tail.get(tails[0])]
        choices += [by_key.get(tail) for tail in tails[1:]]
        looseness, matches = next(((rank, found) for rank, found in enumerate(choices) if found), (0, []))
        if len(matches) > 1:
            raise InputError(f"{source}: {name} could be {some_of(matches, 3)}; give its whole path")
        for sample_id in matches:
            claims[sample_id].append((looseness, row))
    rows = {}
    for sample_id in filter(claims.__contains__, ids):
        (looseness, rows[sample_id]), *others = sorted(claims[sample_id])
        if others and others[0][0] == looseness:
            raise InputError(f"{source} marks {sample_id} twice: as {names[rows[sample_id]]} and {names[others[0][1]]}")
    return rows


def _tails(name: str) -> list[str]:
    """`a/b/c`, `b/c` and `c` for `A/b/c.JPG`."""
    parts = _ENDING.sub("", normalize("NFC", name).casefold(), count=1).split("/")
    return [posixpath.join(*parts[start:]) for start in range(len(parts))]


def _check_order(marks: list[Annotation], source: Path) -> None:
    """Tools agree on the number of points more often than on their order."""
    for count in {len(mark.points) for mark in marks if mark.points is not None}:
        sets = [mark.points for mark in marks if mark.points is not None and len(mark.points) == count]
        fits = [fit_template(points) for points in sets[:: 1 + len(sets) // _ORDER_SAMPLE]]
        # Left for right, or y for x, can still fit: as a face on its side or upside down.
        downward = [fit.points[8] - fit.points[27] for fit in fits]
        upright = np.mean([down > abs(across) for across, down in downward])
        if np.median([fit.misfit for fit in fits]) > _MAX_MISFIT or upright < 0.5:
            raise InputError(
                f"{source}: the sets of {count} points do not form upright faces; "
                "give x before y, and the points in the order that docs/features.md lists"
            )
