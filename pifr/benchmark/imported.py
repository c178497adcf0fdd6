"""Embeddings that were made elsewhere, as a benchmark's model."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pifr.arrays import Array, Ints
from pifr.benchmark.base import BenchmarkSet
from pifr.datasets.joining import rows_of_samples
from pifr.errors import InputError, some_of
from pifr.io.mapped_arrays import take_rows
from pifr.tasks.set_test import Embeddings


class Table(NamedTuple):
    source: str  # what errors call it
    ids: list[str]
    values: Array


def imported_items(tables: Mapping[str | None, Table], one: BenchmarkSet, every: Sequence[BenchmarkSet]) -> Embeddings:
    """`tables` are by the name of their set. The one under None serves all other sets."""
    if (table := tables.get(one.name) or tables.get(None)) is None:
        raise InputError(f"there are no embeddings for {one.name}; add them with --model NAME:{one.name}=FILE")
    sharing = [other for other in every if other is not one and other.name not in tables and one.name not in tables]
    rows = _rows(table, one, every)
    if (rows < 0).any():
        absent = some_of(np.array(one.ids, object)[rows < 0], 3)
        raise InputError(f"{table.source} has no row for {absent} of {one.name}; its ids look like {table.ids[0]}")
    for other in sharing:
        if other.root.resolve() != one.root.resolve() and np.isin(rows, _rows(table, other, every)).any():
            raise InputError(
                f"the ids of {table.source} fit both {' and '.join(sorted([one.name, other.name]))}; start each id "
                "with its set's name and a slash, or give each set its own file with --model NAME:SET=FILE"
            )
    return _items(table, one, rows)


def _rows(table: Table, one: BenchmarkSet, every: Sequence[BenchmarkSet]) -> Ints:
    """Each image's row, or -1. Ids that lead through a folder with the set's name are the set's own."""
    if table.ids == one.ids:
        return np.arange(len(one.ids))
    folder = re.compile(rf"(?:.*?[/\\])??{re.escape(one.name)}[/\\]")
    own = {row: name[found.end() :] for row, name in enumerate(table.ids) if (found := folder.match(name))}
    others = tuple(f"{other.name}/" for other in every if other is not one)
    own = own or {row: name for row, name in enumerate(table.ids) if not name.startswith(others)}
    places, names = np.array([*own, -1]), list(own.values())
    # A folder that all names share tells nothing, and exact names are joined far more quickly.
    start = "".join(names[:1]).rpartition("/")[0] + "/"
    if not any("/" in name for name in one.ids) and all(name.startswith(start) for name in names):
        names = [name.removeprefix(start) for name in names]
    return places[rows_of_samples(one.root, one.ids, names, lambda row: f"{table.source}: {names[row][:200]}")]


def _items(table: Table, one: BenchmarkSet, rows: Ints) -> Embeddings:
    """A row of NaN is made one of zeros, as both mean that no face was found."""

    def items_of(values: Array) -> Embeddings:
        items = one.items(Embeddings(values, rows, np.zeros(len(rows), bool)))
        return Embeddings(take_rows(items.values, items.rows), np.arange(len(items.rows)), items.missed)

    values = table.values.reshape(len(table.ids), -1).astype(np.result_type(table.values, np.float32), copy=False)
    if not np.isfinite((items := items_of(values)).values).all():
        values = np.where(np.isnan(values).all(axis=1, keepdims=True), 0, values)
        if len(broken := rows[~np.isfinite(values).all(axis=1)[rows]]):
            names = some_of((table.ids[row] for row in broken), 3)
            raise InputError(f"{table.source}: the features of {names} hold NaN or infinity among numbers")
        items = items_of(values)
    if not items.values.any():
        raise InputError(f"{table.source} has only zeros or NaN for the images of {one.name}")
    return items
