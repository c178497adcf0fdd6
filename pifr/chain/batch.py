"""Samples as a chain sees them. `pifr.chain.step` says what each field holds."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from pifr.arrays import Bools, Floats, Ints, Texts
from pifr.errors import UnsuitedError

if TYPE_CHECKING:
    import pandas as pd

_PER_SAMPLE = ("features", "subjects", "poses", "yaw", "points")
_DRAWN_FOLDS = 5
_DRAWN_MATCHES_PER_FOLD = 600


@dataclass(frozen=True)
class Batch:
    features: Floats
    blocks: int = 1
    frame_size: tuple[int, int] | None = None
    poses: Texts | None = None
    yaw: Floats | None = None
    points: Floats | None = None
    role: str | None = None
    subjects: Texts | None = None
    pairs: Ints | None = None
    same: Bools | None = None
    folds: Texts | None = None
    unlabelled: Batch | None = None
    seed: int = 0
    columns: pd.DataFrame | None = None

    def take(self, rows: Ints) -> Self:
        """These rows, without pairs."""
        taken = {name: values[rows] for name in _PER_SAMPLE if (values := getattr(self, name)) is not None}
        columns = None if self.columns is None else self.columns.iloc[rows]
        return replace(self, **taken, columns=columns, pairs=None, same=None, folds=None)

    def with_drawn_pairs(self) -> Self:
        """Add matched and mismatched pairs in equal numbers, in folds that share no subject."""
        assert self.subjects is not None
        names, index, counts = np.unique(self.subjects, return_inverse=True, return_counts=True)
        fold_count = min(_DRAWN_FOLDS, int(np.sum(counts > 1)) // 2)
        if fold_count < 2:
            raise UnsuitedError("drawing training pairs needs at least four subjects with two or more images each")
        rng = np.random.default_rng(self.seed)
        fold_of_subject = np.empty(len(names), np.intp)
        fold_of_subject[np.lexsort((rng.random(len(names)), counts < 2))] = np.arange(len(names)) % fold_count
        members = np.argsort(index, kind="stable")
        starts = np.cumsum(counts) - counts
        drawn = []
        for fold in range(fold_count):
            subjects = np.flatnonzero(fold_of_subject == fold)
            owner = rng.choice(subjects[counts[subjects] > 1], _DRAWN_MATCHES_PER_FOLD)
            other = subjects[
                (np.searchsorted(subjects, owner) + rng.integers(1, len(subjects), len(owner))) % len(subjects)
            ]
            position = rng.integers(counts[owner])
            first = members[starts[owner] + position]
            mate = members[starts[owner] + (position + rng.integers(1, counts[owner])) % counts[owner]]
            stranger = members[starts[other] + rng.integers(counts[other])]
            drawn.append(np.stack([np.tile(first, 2), np.concatenate([mate, stranger])], axis=1))
        pairs = np.concatenate(drawn)
        folds = np.repeat(np.arange(1, fold_count + 1), 2 * _DRAWN_MATCHES_PER_FOLD).astype(str)
        return replace(self, pairs=pairs, same=index[pairs[:, 0]] == index[pairs[:, 1]], folds=folds)

    def without_last_fold(self) -> tuple[Self, Self]:
        """The batch less one fold's images and subjects, and the whole batch with that fold's pairs alone."""
        assert self.pairs is not None and self.same is not None and self.folds is not None and self.subjects is not None
        held = self.folds == self.folds[-1]
        own_subjects = np.setdiff1d(self.subjects[self.pairs[held]], self.subjects[self.pairs[~held]])
        kept = ~np.isin(self.subjects, own_subjects)
        kept[self.pairs[held]] = False
        usable = kept[self.pairs].all(axis=1)
        if len(np.unique(self.same[usable])) < 2:
            raise UnsuitedError(
                "a method that learns from labels needs three folds with matched and mismatched pairs of their own "
                "images: one to learn from, one to place the threshold and one to test"
            )
        rest = replace(
            self.take(np.flatnonzero(kept)),
            pairs=(np.cumsum(kept) - 1)[self.pairs[usable]],
            same=self.same[usable],
            folds=self.folds[usable],
        )
        return rest, replace(self, pairs=self.pairs[held], same=self.same[held], folds=self.folds[held])
