"""IJB-B and IJB-C as insightface ships them: `loose_crop/` and the lists in `meta/`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pifr.arrays import Array, Floats, Ints
from pifr.benchmark.base import BenchmarkSet, Reading, is_stand_in
from pifr.benchmark.crops import Files, SetCrops, Size
from pifr.errors import InputError, one_line, some_of
from pifr.io.clutter import is_clutter
from pifr.io.mapped_arrays import take_rows
from pifr.io.text_tables import read_table
from pifr.metrics.influence import linked_groups
from pifr.parallel import parallel_map, row_blocks
from pifr.tasks.pair_test import PairTest
from pifr.tasks.search_test import SearchTest
from pifr.tasks.set_test import Embeddings, SetTest

_FACES, _POINTS, _PAIRS = "face_tid_mid.txt", "name_5pts_score.txt", "template_pair_label.txt"
_GALLERIES, _PROBES = ("1N_gallery_[GS]1.csv", "1N_gallery_[GS]2.csv"), "1N_probe_mixed.csv"
_LISTED = ["template_id", "subject_id"]
_POOLED_AT_ONCE = 256
_SEARCH_METRICS = {"rank", "map", "open-set"}


@dataclass(kw_only=True, eq=False)
class Ijb(BenchmarkSet):
    """Its items are templates, numbered in the order of `template_ids`. Each image is in one, with a weight."""

    meta: Path
    template_ids: Ints
    templates: Ints
    weights: Floats

    def crops(self, size: Size) -> SetCrops:
        return self._crops

    def tests(self, metric_kinds: Collection[str]) -> list[SetTest]:
        return [self._pair_test(), *([] if _SEARCH_METRICS.isdisjoint(metric_kinds) else [self._search_test()])]

    def items(self, embeddings: Embeddings) -> Embeddings:
        count = len(self.template_ids)
        pooling = csr_array((self.weights, (self.templates, np.arange(len(self.ids)))))

        def pooled(span: slice) -> Floats:
            part = pooling[span]
            members = csr_array((part.data, np.arange(part.nnz), part.indptr))
            return np.asarray(members @ take_rows(embeddings.values, embeddings.rows[part.indices]))

        sums = np.concatenate(list(parallel_map(pooled, row_blocks(count, _POOLED_AT_ONCE))))
        return Embeddings(sums, np.arange(count), np.zeros(count, bool))

    def item_yaws(self, yaws: Floats) -> Floats:
        weights = self.weights * np.isfinite(yaws)
        sums, totals = (np.bincount(self.templates, values) for values in (np.nan_to_num(yaws) * weights, weights))
        return sums / np.where(totals > 0, totals, np.nan)

    def remarks(self, with_images: bool) -> list[str]:
        return [
            "IJB's templates follow insightface: embeddings are weighted by the detector's score, averaged within each "
            "video or photograph, and summed."
        ]

    @cached_property
    def _crops(self) -> Files:
        if not self.root.is_dir():
            raise InputError(f"there is no folder {self.root}; name the images' one with --data {self.name}=FOLDER")
        points = _columns(_list(self.meta, _POINTS), dict.fromkeys(range(1, 11), np.float32))
        return Files(self.files(), np.stack(points, axis=1).reshape(-1, 5, 2))

    @cached_property
    def _template_table(self) -> pd.DataFrame:
        """A template's `id` is that of its first image, by which a report can show it."""
        ids = [self.ids[row] for row in np.unique(self.templates, return_index=True)[1].tolist()]
        columns = {"id": ids, "subject": "", "item": range(len(ids)), "template": self.template_ids}
        return pd.DataFrame({"dataset": self.name, **columns})

    def _pair_test(self) -> PairTest:
        from pifr.benchmark.template_pairs import read_template_pairs  # Numba is slow to import

        one, other, labels = read_template_pairs(path := _list(self.meta, _PAIRS))
        first, second, same = self._numbered(one, path), self._numbered(other, path), labels == 1
        if not 0 < np.count_nonzero(same) == np.count_nonzero(labels) < len(labels):
            raise InputError(f"{path} needs both the labels 1 and 0 in its third column, and no other")
        people = linked_groups(first[same], second[same], len(self.template_ids))
        pairs = pd.DataFrame({"first": first, "second": second, "same": same}, copy=False)
        return PairTest.of(self._template_table.assign(unit=people), pairs)

    def _search_test(self) -> SearchTest:
        galleries = [self._enrolled(name).assign(draw=draw) for draw, name in enumerate(_GALLERIES)]
        return SearchTest.of(pd.concat(galleries, ignore_index=True), self._enrolled(_PROBES))

    def _enrolled(self, ending: str) -> pd.DataFrame:
        path = _list(self.meta, ending)
        listed = read_table(path, _LISTED, lambda _: _LISTED, unheaded=_first_two, wanted="IJB's list of templates")
        listed.refuse(~(listed.numbers >= 0).all(axis=1), _LISTED[0], "needs a number here, and one for its subject")
        templates, subjects = (listed.numbers[column].to_numpy(int) for column in _LISTED)
        distinct, rows = np.unique(templates, return_index=True)
        table = self._template_table.iloc[self._numbered(distinct, path)]
        return table.assign(subject=subjects[rows].astype(str)).reset_index(drop=True)

    def _numbered(self, ids: Ints, path: Path) -> Ints:
        table = np.zeros(max(self.template_ids[-1], ids.max(initial=0)) + 1, np.int32)
        table[self.template_ids] = np.arange(1, len(self.template_ids) + 1)
        places = table[ids]
        places -= 1
        if (places < 0).any():
            raise InputError(f"{path} names templates that have no image: {some_of(np.unique(ids[places < 0]))}")
        return places


def find(path: Path, is_named: bool) -> list[Path]:
    return [path] * any(path.glob(f"meta/*{_FACES}"))


def read(path: Path, name: str, reading: Reading) -> Ijb:
    faces, points = (_list(path / "meta", ending) for ending in (_FACES, _POINTS))
    wanted = [(faces, {0: object, 1: np.uint32, 2: np.int64}), (points, {0: object, 11: np.float32})]
    (ids, templates, media), (scored, quality) = parallel_map(lambda one: _columns(*one), wanted)
    if not np.array_equal(ids, scored):
        raise InputError(f"{faces} and {points} must list the same images in the same order")
    template_ids, numbers = np.unique(templates, return_inverse=True)
    # The frames of one video together count as much as one photograph.
    medium = pd.factorize(pd.factorize(media)[0] * len(template_ids) + numbers)[0]
    return Ijb(
        name=name,
        root=reading.roots.get(name, path / "loose_crop"),
        ids=ids.tolist(),
        stand_in=is_stand_in(path),
        meta=path / "meta",
        template_ids=template_ids,
        templates=numbers,
        weights=quality / np.bincount(medium)[medium].astype(np.float32),
    )


def _list(meta: Path, ending: str) -> Path:
    found = [path for path in sorted(meta.glob(f"*{ending}")) if not is_clutter(path.name)]
    if len(found) != 1:
        raise InputError(f"{meta} needs one file whose name ends in {ending}, and has {len(found)}")
    return found[0]


def _first_two(cells: list[str], separator: str) -> list[str] | None:
    """Whatever a header calls them, the template and its subject come first."""
    is_row = len(cells) > 1 and cells[0].isdecimal() and cells[1].isdecimal()
    return [*_LISTED, *(f"field_{place}" for place in range(2, len(cells)))] if is_row else None


def _columns(path: Path, types: Mapping[Any, Any]) -> list[Array]:
    """These columns of a list that a program wrote. It has many lines, so nothing is guessed about it."""
    try:
        table = pd.read_csv(path, sep=r"\s+", header=None, usecols=list(types), dtype=dict(types), na_filter=False)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path} is truncated, or not as insightface ships it: {one_line(str(error))[:200]}") from None
    return [table[column].to_numpy() for column in types]
