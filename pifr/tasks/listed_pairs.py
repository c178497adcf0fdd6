"""A whole list of pairs, which its folds share. Work that is the same in every fold is done here, once."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pifr.arrays import Bools, Floats, Ints
from pifr.chain.chain import Chain
from pifr.features.lookup import FeatureLookup
from pifr.parallel import holding
from pifr.tasks.scoring import describe, without_blanks
from pifr.tasks.task import seen_columns

SIDES = ["first", "second"]


class Among(NamedTuple):
    """The `pairs` whose two images are both of a set, and the `images` that are in one of those pairs."""

    pairs: Bools
    images: Bools
    has_both_kinds: bool


@dataclass(frozen=True, eq=False)
class ListedPairs:
    """In `pairs`, `first` and `second` are rows of `samples`. `is_tested_whole` says that each pair is in a test."""

    samples: pd.DataFrame = field(default_factory=pd.DataFrame)
    pairs: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=[*SIDES, "same", "fold"]))
    is_tested_whole: bool = False
    _among: dict[bytes, Among] = field(default_factory=dict)
    _scores: dict[tuple[FeatureLookup, str], Floats] = field(default_factory=dict)
    _scoring: Any = field(default_factory=Lock)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.samples, self.pairs, self.is_tested_whole)

    @cached_property
    def sides(self) -> Ints:
        """(2, pairs)"""
        return np.stack([self.pairs[side].to_numpy(np.intp) for side in SIDES])

    @cached_property
    def same(self) -> Bools:
        return self.pairs["same"].to_numpy(bool)

    @cached_property
    def content(self) -> str:
        """Stands for the samples and their pairs."""
        folds = self.pairs["fold"].astype("category").cat
        digest = sha256(json.dumps([seen_columns(self.samples), folds.categories.tolist()]).encode())
        for values in (self.sides, self.same, folds.codes):
            digest.update(np.ascontiguousarray(values).data)
        return digest.hexdigest()

    def among(self, rows: Ints) -> Among:
        if (key := rows.tobytes()) not in self._among:
            inside, images = np.zeros((2, len(self.samples)), bool)
            inside[rows] = True
            pairs = inside.take(self.sides[0]) & inside.take(self.sides[1])
            for side in self.sides:
                images[side[pairs]] = True
            matched = np.count_nonzero(pairs & self.same)
            found = Among(pairs, images, bool(0 < matched < np.count_nonzero(pairs)))
            self._among[key] = self._among[np.flatnonzero(images).tobytes()] = found
        return self._among[key]

    def scores(self, chain: Chain, lookup: FeatureLookup) -> Floats:
        """Each pair's, by a chain that learns nothing. Those of a pair with a blank image mean nothing."""
        key = lookup, json.dumps(chain.specs, default=repr)
        with holding(self._scoring):
            if key not in self._scores:
                self._scores[key] = listed_scores(chain, without_blanks(self.samples, lookup), self.sides.T, lookup)
        return self._scores[key]


def listed_scores(chain: Chain, images: pd.DataFrame, pairs: Ints, lookup: FeatureLookup) -> Floats:
    return chain.compare_listed(pairs, lambda rows, role: describe(chain, images.iloc[rows], role, lookup))
