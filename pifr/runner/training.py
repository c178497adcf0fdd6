"""Fitting rows on a split, after choosing their settings on its training data where they ask for that."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from pifr import memory
from pifr.chain.batch import Batch
from pifr.chain.chain import Chain, Shared
from pifr.errors import InputError, UnsuitedError
from pifr.features.lookup import FeatureLookup
from pifr.parallel import parallel_map
from pifr.protocol.rows import steps_for, with_parameters
from pifr.protocol.schema import FEATURES, Row
from pifr.tasks.scoring import Fit, Outcome
from pifr.tasks.task import Task

type Tried = list[tuple[float, float] | InputError]  # for each combination in a grid

TRAINED_COLUMNS = ["dataset", "id", "subject", "digest", "row_hash"]
_TRAINING_COPIES = 2  # the features, and a step's output or centred copy; a step that needs more says so itself


@dataclass
class Trainer:
    """Fits any number of rows on one split, and fits the leading steps that they have in common only once.

    `lookups` has the features that the rows' grids list.
    """

    split: Task
    lookup: FeatureLookup
    seed: int = 0
    lookups: Mapping[str, FeatureLookup] = field(default_factory=dict)
    _shared: Shared = field(default_factory=dict)

    def fit(self, row: Row) -> list[Fit]:
        """One fit; or, for a row that looks at unlabelled probes, one for each column."""
        chosen = ranked(row, [self._development.try_grid(row)])[0][0] if row.tune and row.grid else {}
        return self._on_features(chosen)._fit(row, chosen)

    def _fit(self, row: Row, chosen: dict[str, Any]) -> list[Fit]:
        specs = steps_for(with_parameters(row, chosen), self.split.train["pose"], self.split.has_training_pairs)
        if not (blank := Chain(specs)).learns:
            return [self._unlearned(blank, chosen)]
        columns: list[str | None] = [None]
        if "unlabelled" in blank.training_inputs:
            if self.split.cases.empty:
                raise UnsuitedError("this method adapts to the unlabelled probe images, and there are none")
            columns = list(self.split.cases["column"].unique())
        trained = self.split.train[TRAINED_COLUMNS]
        fits = [Fit(self.split.name, self.split.number, Chain(specs), trained, one, chosen) for one in columns]
        for fit in fits:
            fit.chain.fit(self._training_batch(fit.column), self._shared)
        return fits

    def test(self, row: Row) -> Outcome:
        fits = self.fit(row)
        return self.split.score(fits, self._on_features(fits[0].chosen).lookup)

    def figures(self, row: Row) -> tuple[float, float]:
        return self.split.tuning_figures(self.test(row))

    def try_grid(self, row: Row) -> Tried:
        """The figures of each combination on this split, or why the method refuses it."""

        def figures(values: dict[str, Any]) -> tuple[float, float] | InputError:
            try:
                candidate = with_parameters(row, values).model_copy(update={"tune": False})
                return self._on_features(values).figures(candidate)
            except memory.TooLargeError:
                raise  # or the choice would depend on the machine
            except InputError as error:
                return error

        return list(parallel_map(figures, _combinations(row), "candidates", remote=True))

    @cached_property
    def _development(self) -> Trainer:
        return Trainer(self.split.development(), self.lookup, self.seed, self.lookups)

    def _on_features(self, values: Mapping[str, Any]) -> Trainer:
        return Trainer(self.split, self.lookups[values[FEATURES]], self.seed) if FEATURES in values else self

    def _unlearned(self, chain: Chain, chosen: dict[str, Any]) -> Fit:
        split = self.split.without_learning()
        if split.has_training_pairs and chain.threshold is None:
            chain.threshold = split.shared_threshold(chain, self.lookup)
            if chain.threshold is None:
                chain.fit(Trainer(split, self.lookup, self.seed)._labelled)
        return Fit(split.name, split.number, chain, split.train[TRAINED_COLUMNS], None, chosen)

    def _training_batch(self, column: str | None) -> Batch:
        if column is None:
            return self._labelled
        samples = self.split.unlabelled(column)
        probes = self.lookup.batch(samples[~self.lookup.blank(samples)])
        return replace(self._labelled, unlabelled=replace(probes, role="probe"))

    @cached_property
    def _labelled(self) -> Batch:
        count, width = len(self.split.train), math.prod(self.lookup.block_shape)
        memory.require(_TRAINING_COPIES * 4 * count * width, f"training on {count:,} x {width:,} values")
        return replace(self.split.training_batch(self.lookup), seed=self.seed)


def ranked(row: Row, by_split: Sequence[Tried]) -> list[tuple[dict[str, Any], float]]:
    """The combinations in the row's grid with their mean figures, best first; of equals, the one listed first.

    A combination that the method refuses on these data is left out, unless it refuses them all.
    """
    usable = [
        (values, tuple(np.mean(np.array(tried), axis=0)))
        for values, *tried in zip(_combinations(row), *by_split, strict=True)
        if not any(isinstance(figures, InputError) for figures in tried)
    ]
    if not usable:
        error = next(tried[0] for tried in by_split if isinstance(tried[0], InputError))
        raise (UnsuitedError if isinstance(error, UnsuitedError) else InputError)(f"on the development data, {error}")
    return [(values, float(scores[0])) for values, scores in sorted(usable, key=lambda pair: pair[1], reverse=True)]


def _combinations(row: Row) -> list[dict[str, Any]]:
    return [dict(zip(row.grid, values, strict=True)) for values in product(*row.grid.values())]
