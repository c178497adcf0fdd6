"""Fitting rows on a split, after choosing their settings on its training data where they ask for that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from pifr import memory
from pifr.artifacts import column_array
from pifr.errors import InputError
from pifr.experiment.development import development_split
from pifr.experiment.feature_source import FeatureSource
from pifr.experiment.protocol import Row
from pifr.experiment.rows import steps_for, with_parameters
from pifr.experiment.scoring import Fit, score_split
from pifr.experiment.splits import Split
from pifr.methods.batch import Batch
from pifr.methods.chain import Chain, Shared
from pifr.metrics.identification import rank_credit
from pifr.parallel import parallel_map

TRAINED_COLUMNS = ["dataset", "id", "subject", "digest", "row_hash"]
_TRAINING_COPIES = 2  # the features, and a step's output or centred copy; a step that needs more says so itself


@dataclass
class Trainer:
    """Fits any number of rows on one split, and fits the leading steps that they have in common only once."""

    split: Split
    source: FeatureSource
    seed: int = 0
    _shared: Shared = field(default_factory=dict)

    def fit(self, row: Row, column: str | None = None) -> list[Fit]:
        """One fit; or, for a row that looks at unlabelled probes, one for each column or for the given one."""
        chosen = self._best_candidate(row) if row.tune and row.grid else {}
        specs = steps_for(with_parameters(row, chosen), self.split)
        blank = Chain(specs)
        if not blank.learns:
            return [self._unlearned(blank, chosen)]
        columns: list[str | None] = [None]
        if "unlabelled" in blank.training_inputs:
            if self.split.probes.empty:
                raise InputError("this method adapts to the unlabelled probe images, and there are none")
            columns = [column] if column else list(self.split.probes["column"].unique())
        fits = [
            Fit(self.split.name, self.split.number, Chain(specs), self.split.train[TRAINED_COLUMNS], one, chosen)
            for one in columns
        ]
        for fit in fits:
            fit.chain.fit(self._training_batch(fit.column), self._shared)
        return fits

    def figures(self, row: Row) -> tuple[float, float]:
        """The row's share of right answers on this split, and its mean reciprocal rank to break ties."""
        attempts = score_split(self.fit(row), self.split, self.source).attempts
        if "accepted" in attempts:
            return float(np.mean(attempts["accepted"] == self.split.probes["same"].to_numpy()[attempts["probe"]])), 0.0
        better, tied = attempts["better"].to_numpy(), attempts["tied"].to_numpy()
        return float(rank_credit(better, tied, 1).mean()), float(np.mean(1 / (1 + better + tied / 2)))

    @cached_property
    def development(self) -> "Trainer":
        return Trainer(development_split(self.split), self.source, self.seed)

    def _unlearned(self, chain: Chain, chosen: dict[str, Any]) -> Fit:
        split = self.split.without_learning()
        if split.train_pairs is not None:
            chain.fit(replace(self, split=split)._labelled)
        return Fit(split.name, split.number, chain, split.train[TRAINED_COLUMNS], None, chosen)

    def _best_candidate(self, row: Row) -> dict[str, Any]:
        return ranked_candidates(row, [self.development])[0][0]

    def _training_batch(self, column: str | None) -> Batch:
        if column is None:
            return self._labelled
        probes = self.split.probes[self.split.probes["column"] == column]
        return replace(self._labelled, unlabelled=replace(self.source.batch(probes), role="probe"))

    @cached_property
    def _labelled(self) -> Batch:
        train, pairs = self.split.train, self.split.train_pairs
        if train.empty:
            raise InputError("there are no training images")
        width = math.prod(self.source.block_shape)
        memory.require(_TRAINING_COPIES * 4 * len(train) * width, f"training on {len(train):,} x {width:,} values")
        batch = replace(self.source.batch(train), subjects=column_array(train["subject"]), seed=self.seed)
        if pairs is None:
            return batch
        if pairs["same"].nunique() < 2:
            raise InputError("the training folds need matched and mismatched pairs whose images are not under test")
        ids = pd.Index(train["id"])
        rows = np.stack([ids.get_indexer(pd.Index(pairs[side])) for side in ("first", "second")], axis=1)
        return replace(batch, pairs=rows, same=pairs["same"].to_numpy(), folds=column_array(pairs["fold"]))


def ranked_candidates(row: Row, trainers: Sequence[Trainer]) -> list[tuple[dict[str, Any], float]]:
    """The combinations in the row's grid with their mean figures, best first; of equals, the one listed first.

    A combination that the method refuses on these data is left out, unless it refuses them all.
    """

    def figures(values: dict[str, Any]) -> tuple[float, ...] | InputError:
        candidate = with_parameters(row, values).model_copy(update={"tune": False})
        try:
            return tuple(np.mean([trainer.figures(candidate) for trainer in trainers], axis=0))
        except memory.TooLargeError:
            raise  # or the choice would depend on the machine
        except InputError as error:
            return error

    combinations = [dict(zip(row.grid, values, strict=True)) for values in product(*row.grid.values())]
    tried = list(zip(combinations, parallel_map(figures, combinations, "candidates", remote=True), strict=True))
    usable = [(values, scores) for values, scores in tried if isinstance(scores, tuple)]
    if not usable:
        raise InputError(f"on the development data, {tried[0][1]}")
    return [(values, float(scores[0])) for values, scores in sorted(usable, key=lambda pair: pair[1], reverse=True)]
