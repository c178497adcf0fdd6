"""Which sample each name in a user's list of landmarks, embeddings or pairs stands for."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import accumulate, takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from pifr.arrays import Ints
from pifr.datasets.labels import folded
from pifr.datasets.typed_paths import among, sample_ids
from pifr.errors import InputError, some_of
from pifr.io.image_formats import IMAGE_SUFFIX

_ENDING = re.compile(rf"(?:{IMAGE_SUFFIX})?(?:_lm\.mat|\.mat|\.pts)?$")
_MOST_FOLDERS = 32  # that two paths are compared by, from their ends


def rows_of_samples(root: Path, ids: list[str], typed: list[str], entry: Callable[[int], str]) -> Ints:
    """For each id, the row of the one name that fits it best, or -1. `entry` describes a row, for errors.

    A name fits if it is the id, or a longer or shorter path that ends as the id does, apart from letter case and the
    file's type. A name that fits several samples is refused, and so are two that fit one sample equally well.
    """
    root = root.resolve()
    names = sample_ids(root, typed)
    index = pd.Index(names, dtype=object)
    if index.is_unique and ((rows := index.get_indexer(pd.Index(ids, dtype=object))) >= 0).all():
        return rows

    claims: dict[str, list[tuple[tuple[int, int], int, str]]] = defaultdict(list)
    fit = _fitter(root, ids)
    for row, (name, spelled) in enumerate(zip(names, among(ids, names), strict=True)):
        looseness, matches, start = ((0, int(name != spelled)), [spelled], "") if spelled else fit(name)
        if len(matches) > 1:
            raise InputError(f"{entry(row)} could be {some_of(matches, 3)}; give its whole path")
        for sample_id in matches:
            claims[sample_id].append((looseness, row, start))
    # A folder whose image loses to a closer name is another copy of the data, and must not fill this one's gaps.
    other_copies = {
        start for rivals in claims.values() for loose, _, start in rivals if start and loose > min(rivals)[0]
    }
    rows = np.full(len(ids), -1)
    for place, sample_id in enumerate(ids):
        best = sorted(claim for claim in claims.get(sample_id, ()) if claim[2] not in other_copies)
        if len(best) > 1 and best[0][0] == best[1][0]:
            raise InputError(f"{entry(best[1][1])} names {sample_id} twice, as {typed[best[0][1]][:200]} does too")
        rows[place] = best[0][1] if best else -1
    return rows


def _fitter(root: Path, ids: list[str]) -> Callable[[str], tuple[tuple[int, int], list[str], str]]:
    """For a name: how loosely it fits, the ids that it fits so, and the folders that it has before them."""
    by_key, by_tail = defaultdict(list), defaultdict(list)
    for sample_id in ids:
        key, *tails = _tails(sample_id)
        by_key[key].append(sample_id)
        for tail in tails:
            by_tail[tail].append(sample_id)
    above = folded(root.as_posix()).split("/")[::-1]

    def fit(name: str) -> tuple[tuple[int, int], list[str], str]:
        key, *tails = _tails(name)
        if key in by_key or key in by_tail:
            return (1 if key in by_key else 2, 0), by_key.get(key) or by_tail[key], ""
        tail = next((tail for tail in tails if tail in by_key), "")
        start = key.removesuffix(tail)
        shared = takewhile(lambda both: both[0] == both[1], zip(start.split("/")[-2::-1], above, strict=False))
        return (3, -len(list(shared))), by_key.get(tail, []), start

    return fit


def _tails(name: str) -> list[str]:
    """`a/b/c`, `b/c` and `c` for `A/b/c.JPG`."""
    key = _ENDING.sub("", folded(name), count=1)
    tails = accumulate(key.rsplit("/", _MOST_FOLDERS)[:0:-1], lambda tail, folder: f"{folder}/{tail}")
    return [key, *reversed(list(tails))]
