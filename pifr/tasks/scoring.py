"""What goes into a test, and what comes out."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from pifr.arrays import Bools, Floats, Ints
from pifr.chain.chain import Chain
from pifr.features.lookup import FeatureLookup
from pifr.io.artifacts import Artifact, Writer
from pifr.parallel import parallel_map, row_blocks

MAX_KEPT_SCORES = 25_000_000
BLOCK_ROWS = 1024


@dataclass
class Fit:
    """A fitted chain, and the samples that trained it. One with a `column` serves only that column's probes."""

    experiment: str
    number: int
    chain: Chain
    trained: pd.DataFrame
    column: str | None = None
    chosen: dict[str, Any] = field(default_factory=dict)


@dataclass
class Outcome:
    """How one row did on one split.

    `attempts` has a line for each `probe` (its row in the split) and `draw`, and says whether a face was `missed`.
    Its other columns, and `scores`, are the task's own.
    """

    attempts: pd.DataFrame
    scores: Floats | None = None
    facts: dict[str, Any] = field(default_factory=dict)

    def without(self, cases: Bools) -> Self:
        kept = ~cases[self.attempts["probe"].to_numpy()]
        scores = None if self.scores is None else self.scores[kept]
        return replace(self, attempts=self.attempts[kept].reset_index(drop=True), scores=scores)

    def store(self, writer: Writer, prefix: str) -> None:
        writer.metadata.setdefault("facts", {})[prefix] = self.facts
        writer.add_table(f"{prefix}.attempts", self.attempts)
        if self.scores is not None:
            writer.add(f"{prefix}.scores", self.scores)

    @classmethod
    def restore(cls, artifact: Artifact, prefix: str) -> Self:
        scores = artifact.arrays.get(f"{prefix}.scores")
        return cls(artifact.table(f"{prefix}.attempts"), scores, artifact.metadata["facts"][prefix])


class Comparisons(NamedTuple):
    """Scores, flat, with whether each compared one subject, and the attempt that it belongs to."""

    scores: Floats
    same: Bools
    attempt: Ints


class Sides(NamedTuple):
    """Who each attempt involves, as rows of `images`: its `own` image, and the `other` that it met or came nearest to.

    `values` says what is true of each attempt. Where it meets a whole gallery, `enrolled` are the scores' columns.
    """

    images: pd.DataFrame
    own: Ints
    other: Ints
    values: dict[str, Bools]
    enrolled: Ints | None = None


def beyond(scores: Floats) -> float:
    """Further from zero than any of these scores, for comparisons that could not be made."""
    return 1 + 2 * float(np.abs(scores).max())


def without_blanks(samples: pd.DataFrame, lookup: FeatureLookup) -> pd.DataFrame:
    """Another sample stands in for each that has no features, whose scores never count. No method is handed zeros."""
    blank = lookup.blank(samples)
    return samples.iloc[np.where(blank, blank.argmin(), np.arange(len(blank)))] if blank.any() else samples


def describe(chain: Chain, samples: pd.DataFrame, role: str, lookup: FeatureLookup) -> Floats:
    """The rows that the chain's scorer compares, made a block at a time."""
    blocks = row_blocks(len(samples), BLOCK_ROWS)
    return np.concatenate(
        list(parallel_map(lambda rows: chain.describe(lookup.batch(samples.iloc[rows]), role), blocks))
    )
