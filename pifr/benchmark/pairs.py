"""What the sets that are pairs of images have in common."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pifr.arrays import Ints
from pifr.benchmark.base import BenchmarkSet
from pifr.errors import InputError
from pifr.metrics.community import FOLDS, consecutive_folds
from pifr.metrics.influence import linked_groups
from pifr.poses import natural_order
from pifr.tasks.pair_test import PairTest
from pifr.tasks.set_test import SetTest


@dataclass(kw_only=True, eq=False)
class PairSet(BenchmarkSet):
    """In `pairs`, `first` and `second` are places among the ids. Without folds, the list is cut into ten in order."""

    pairs: pd.DataFrame
    subjects: list[str] | None = None

    def tests(self, metric_kinds: Collection[str]) -> list[SetTest]:
        pairs = self.folded_pairs()
        return [PairTest.of(self.image_table(self.subjects or "").assign(unit=self._people()), pairs)]

    def folded_pairs(self) -> pd.DataFrame:
        """With folds that are numbered from 1."""
        if self.pairs["same"].nunique() < 2:
            raise InputError(f"{self.name} needs both matched and mismatched pairs")
        return self.pairs.assign(fold=self._folds()).reset_index(drop=True)

    def copies(self) -> Ints:
        """A number for each image, which copies of one file share."""
        return np.arange(len(self.ids))

    def _people(self) -> Ints:
        """Where nobody is named, images are taken for one person's if copies and matched pairs link them."""
        if self.subjects:
            return pd.factorize(np.array(self.subjects, object))[0]
        numbers, matched = self.copies(), self.pairs[self.pairs["same"]]
        return linked_groups(numbers[matched["first"]], numbers[matched["second"]], numbers.max() + 1)[numbers]

    def _folds(self) -> Ints:
        if "fold" in self.pairs and len(names := natural_order(self.pairs["fold"].unique())) > 1:
            return pd.Index(names).get_indexer(pd.Index(self.pairs["fold"].astype(str))) + 1
        if len(self.pairs) < FOLDS:
            raise InputError(f"{self.name} has {len(self.pairs)} pairs, which are too few for {FOLDS} folds")
        return consecutive_folds(len(self.pairs)) + 1
